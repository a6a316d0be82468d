-- Stands before the scripts that write facts. Each ends with `save_and_wake`.
--
-- `read-by:<urn>` and `awaited-by:<urn>` hold the numbers that `model-urns` gives the models, which Redis packs tightly.
local MAX_ORIGINS = 10
-- A new column's labels have to be fetched. Its table's readers wait for that, but no longer than this, in case GMS is down.
local MAX_COLUMN_WAIT_MS = 5000
local woken, waits_for_columns = {}, {}

local function is_model(urn)
  return string.find(urn, '^urn:li:mlModel:') ~= nil
end

-- No gate holds an entity that is not loaded.
local function restamp(urn)
  local entity = edit(urn)
  entity.stamp = redis.call('HINCRBY', meta, 'counter', 1)
  if entity.load == 'loaded' then
    log_revision(urn, entity.stamp)
  end
end

-- `origin` names the change in DataHub, for the diffs.
local function wake(audience, urn, origin)
  restamp(urn)
  local key = prefix .. audience .. ':' .. urn
  local origins = woken[key] or {}
  if origin and origins[#origins] ~= origin and #origins < MAX_ORIGINS then
    origins[#origins + 1] = origin
  end
  woken[key] = origins
end

local function save_and_wake()
  save_entities()
  for key, origins in pairs(woken) do
    local due = waits_for_columns[key] and string.format('%d', input.now + MAX_COLUMN_WAIT_MS) or input.now
    for _, id in ipairs(redis.call('SMEMBERS', key)) do
      local model = redis.call('HGET', prefix .. 'model-urns', id)
      announce('gate')
      redis.call('ZADD', prefix .. 'due', 'LT', due, model)
      if #origins > 0 and redis.call('RPUSH', prefix .. 'woken-by:' .. model, unpack(origins)) > MAX_ORIGINS then
        redis.call('LTRIM', prefix .. 'woken-by:' .. model, -MAX_ORIGINS, -1)
      end
    end
  end
end

-- Compared with the stored edges, never with an event's previous value, which rollbacks get wrong.
local function set_edges(urn, name, edges, origin)
  local obsolete = {}
  for _, edge in ipairs(slot_of(urn, name)[EDGES] or {}) do
    obsolete[edge[1] .. ' ' .. edge[2]] = edge
  end
  for _, edge in ipairs(edges) do
    obsolete[edge[1] .. ' ' .. edge[2]] = nil
    if redis.call('HSET', entity_key(edge[2]), 'i:' .. edge[1] .. ' ' .. urn, 1) == 1 then
      wake('read-by', edge[2], origin)
    end
  end
  edit_slot(urn, name)[EDGES] = #edges > 0 and edges or nil
  -- A link that was assumed while the entity was forbidden may be a real one too.
  for _, slot in pairs(next(obsolete) and entity_of(urn).slots or {}) do
    for _, edge in ipairs(slot[EDGES] or {}) do
      obsolete[edge[1] .. ' ' .. edge[2]] = nil
    end
  end
  for _, edge in pairs(obsolete) do
    redis.call('HDEL', entity_key(edge[2]), 'i:' .. edge[1] .. ' ' .. urn)
    wake('read-by', edge[2], origin)
  end
end

local function is_stored(urn, update)
  return slot_of(urn, update.slot)[FACT] == update.fact
end

local function wake_writer_if_target(urn)
  if redis.call('SISMEMBER', prefix .. 'writes:targets', urn) == 1 then
    wake_writer(urn)
  end
end

-- Returns whether the fact changed.
local function set_fact(urn, update, origin)
  local slot = edit_slot(urn, update.slot)
  local before = slot[FACT]
  slot[FACT], slot[RECORDED_AT] = update.fact, update.fact and update.recordedAt
  if before == update.fact then
    return false
  end
  set_edges(urn, update.slot, update.edges or {}, origin)
  -- Only an entity that exists and is not deleted may be written to, and the claims on it need not change with that.
  if update.slot == 'key' or update.slot == 'status' then
    wake_writer_if_target(urn)
  end
  if string.sub(update.slot, 1, 4) == 'own.' then
    wake_writer(urn)
  elseif update.slot == 'operation' and update.fact and before then
    -- A later write cannot fail a model that passes, and that model has a timer at the old deadline.
    wake('awaited-by', urn, origin)
  else
    wake('read-by', urn, origin)
  end
  return true
end

-- Returns whether the point is the newest.
local function set_point(urn, update, written_at, origin)
  if update.rank <= (slot_of(urn, update.slot)[RANK] or -math.huge) then
    return false
  end
  local slot = edit_slot(urn, update.slot)
  slot[RANK], slot[WRITTEN_AT] = update.rank, tonumber(written_at)
  -- A later run with the same result matters only to a model that found the last one too old.
  if not set_fact(urn, update, origin) then
    wake('awaited-by', urn, origin)
  end
  return true
end

