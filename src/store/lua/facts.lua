-- Stands before the scripts that write facts. An entity's hash holds:
--
--   f:<slot>            the fact, as JSON
--   v:<slot>            its aspect's version, or 'gone' once a fetch found it missing
--   s:<slot>            when DataHub recorded it; no change of this alone wakes a reader
--   r:<slot>, t:<slot>  a timeseries point's rank, and when it was written or fetched
--   o:<slot>            the reverse edges that the fact asserts
--   i:<kind> <source>   a reverse edge that another entity asserts
--   #stamp              the revision at which anything that rules read last changed
--   #touched            moves on every event and fetch; a fetch that it overtook is dropped
--   #load               'loading' or 'loaded', once some model has asked for the entity
--   #doubt              the time of the latest event that could not be trusted
--   #new-columns        a JSON list of paths, while these are all that its entry in `refetch` asks for
--   #erased             the time of the latest hard delete; points from before it belong to another entity

-- `read-by:<urn>` and `awaited-by:<urn>` hold the numbers that `model-urns` gives the models, which Redis packs tightly.

local MAX_CAUSES = 10
local woken = {}

local function entity_key(urn)
  return prefix .. 'entity:' .. urn
end

local function is_model(urn)
  return string.find(urn, '^urn:li:mlModel:') ~= nil
end

-- No gate holds an entity that is not loaded.
local function restamp(urn)
  local revision = redis.call('HINCRBY', meta, 'counter', 1)
  redis.call('HSET', entity_key(urn), '#stamp', revision)
  if redis.call('HGET', entity_key(urn), '#load') == 'loaded' then
    log_revision(urn, revision)
  end
end

local function wake(audience, urn, cause)
  restamp(urn)
  local key = prefix .. audience .. ':' .. urn
  local causes = woken[key] or {}
  if cause and causes[#causes] ~= cause and #causes < MAX_CAUSES then
    causes[#causes + 1] = cause
  end
  woken[key] = causes
end

local function mark_woken_models_due()
  for key, causes in pairs(woken) do
    for _, id in ipairs(redis.call('SMEMBERS', key)) do
      local model = redis.call('HGET', prefix .. 'model-urns', id)
      announce('gate')
      redis.call('ZADD', prefix .. 'due', 'LT', input.now, model)
      if #causes > 0 then
        redis.call('RPUSH', prefix .. 'causes:' .. model, unpack(causes))
        redis.call('LTRIM', prefix .. 'causes:' .. model, -MAX_CAUSES, -1)
      end
    end
  end
end

-- Compared with the stored edges, never with an event's previous value, which rollbacks get wrong.
local function set_edges(urn, slot, edges, cause)
  local stored = redis.call('HGET', entity_key(urn), 'o:' .. slot)
  local obsolete = {}
  for _, edge in ipairs(stored and cjson.decode(stored) or {}) do
    obsolete[edge[1] .. ' ' .. edge[2]] = edge
  end
  for _, edge in ipairs(edges) do
    obsolete[edge[1] .. ' ' .. edge[2]] = nil
    if redis.call('HSET', entity_key(edge[2]), 'i:' .. edge[1] .. ' ' .. urn, 1) == 1 then
      wake('read-by', edge[2], cause)
    end
  end
  -- A link that was assumed while the entity was forbidden may be a real one too.
  if next(obsolete) and redis.call('HEXISTS', entity_key(urn), 'o:forbidden') == 1 then
    for _, field in ipairs(redis.call('HKEYS', entity_key(urn))) do
      if string.sub(field, 1, 2) == 'o:' and field ~= 'o:' .. slot then
        for _, edge in ipairs(cjson.decode(redis.call('HGET', entity_key(urn), field))) do
          obsolete[edge[1] .. ' ' .. edge[2]] = nil
        end
      end
    end
  end
  for _, edge in pairs(obsolete) do
    redis.call('HDEL', entity_key(edge[2]), 'i:' .. edge[1] .. ' ' .. urn)
    wake('read-by', edge[2], cause)
  end
  if #edges > 0 then
    redis.call('HSET', entity_key(urn), 'o:' .. slot, cjson.encode(edges))
  elseif stored then
    redis.call('HDEL', entity_key(urn), 'o:' .. slot)
  end
end

local function is_stored(urn, update)
  return redis.call('HGET', entity_key(urn), 'f:' .. update.slot) == (update.fact or false)
end

-- Returns whether the fact changed.
local function set_fact(urn, update, cause)
  if update.fact and update.recordedAt then
    redis.call('HSET', entity_key(urn), 's:' .. update.slot, update.recordedAt)
  else
    redis.call('HDEL', entity_key(urn), 's:' .. update.slot)
  end
  if is_stored(urn, update) then
    return false
  end
  local is_first = false
  if update.fact then
    is_first = redis.call('HSET', entity_key(urn), 'f:' .. update.slot, update.fact) == 1
  else
    redis.call('HDEL', entity_key(urn), 'f:' .. update.slot)
  end
  set_edges(urn, update.slot, update.edges or {}, cause)

  if string.sub(update.slot, 1, 4) == 'own.' then
    wake_writer(urn)
  elseif update.slot == 'operation' and update.fact and not is_first then
    -- A later write cannot fail a model that passes, and that model has a timer at the old deadline.
    wake('awaited-by', urn, cause)
  else
    wake('read-by', urn, cause)
  end
  return true
end

-- Returns whether the point is the newest.
local function set_point(urn, update, written_at, cause)
  local stored = redis.call('HGET', entity_key(urn), 'r:' .. update.slot)
  if not stored or tonumber(update.rank) > tonumber(stored) then
    redis.call('HSET', entity_key(urn), 'r:' .. update.slot, update.rank, 't:' .. update.slot, written_at)
    -- A later run with the same result matters only to a model that found the last one too old.
    if not set_fact(urn, update, cause) then
      wake('awaited-by', urn, cause)
    end
    return true
  end
  return false
end

