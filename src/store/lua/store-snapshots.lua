-- Replaces entities' facts with what GMS holds, whatever the versions say.
--
-- input.snapshots        { holder, touched, isWhole, hasPoints, updates }; unless whole, it covers only the slots mirrored everywhere
--                        With `isNewColumns` the updates are only those of the columns in `new_columns`, and nothing is removed.
-- input.indexedWithinMs  for this long after an entity is erased, the index may serve its old points, or lack its successor's
-- input.isResync         then a point that is older than that, and that GMS lacks, was deleted
--
-- An entity that an event or another fetch overtook is left as it was: still doubted, or still not loaded.
--
-- Returns the entities that a resync repaired.

local now = tonumber(input.now)

-- A point that the snapshot lacks goes only if it is old or from before an erasure, since GMS's index lags behind the log.
local function drop_points(snapshot, origin)
  local urn = snapshot.holder
  local is_gone = snapshot.isWhole and #snapshot.updates == 0 and slot_of(urn, 'key')[FACT]
  local erased_at = is_gone and math.huge or entity_of(urn).erased_at or -1
  local indexed_before = snapshot.isWhole and input.isResync and now - input.indexedWithinMs or -1
  local ranks, has_dropped = {}, false
  for _, update in ipairs(snapshot.updates) do
    ranks[update.slot] = math.max(ranks[update.slot] or -1, update.rank or -1)
  end
  for name, slot in pairs(entity_of(urn).slots) do
    local may_be_gone = slot[RANK] and (slot[WRITTEN_AT] < indexed_before or slot[WRITTEN_AT] <= erased_at)
    if may_be_gone and (ranks[name] or -1) < slot[RANK] then
      slot[RANK], slot[WRITTEN_AT] = nil, nil
      has_dropped = set_fact(urn, { slot = name }, origin) or has_dropped
    end
  end
  return has_dropped
end

local function origin_of(urn)
  local origin = redis.call('HGET', prefix .. 'refetch', urn)
  return origin ~= '' and origin
end

local function end_column_wait(urn)
  for _, id in ipairs(redis.call('SMEMBERS', prefix .. 'read-by:' .. urn)) do
    local model = redis.call('HGET', prefix .. 'model-urns', id)
    if tonumber(redis.call('ZSCORE', prefix .. 'due', model) or math.huge) <= now + MAX_COLUMN_WAIT_MS then
      redis.call('ZADD', prefix .. 'due', 'LT', input.now, model)
      announce('gate')
    end
  end
end

local function end_doubt(urn)
  touch(urn)
  edit(urn).new_columns = nil
  if redis.call('HDEL', prefix .. 'refetch', urn) == 1 then
    end_column_wait(urn)
  end
end

local function set_fetched(urn, update, origin)
  edit_slot(urn, update.slot)[VERSION] = update.version or 'unknown'
  return set_fact(urn, update, origin)
end

local function store_new_columns(snapshot)
  local urn = snapshot.holder
  -- Without the mark, the whole table has been asked for since.
  if entity_of(urn).new_columns then
    for _, update in ipairs(snapshot.updates) do
      set_fetched(urn, update, origin_of(urn))
    end
    end_doubt(urn)
  end
end

-- Returns whether the mirror had missed something.
local function store(snapshot)
  local urn, entity = snapshot.holder, edit(snapshot.holder)
  local origin = origin_of(urn)
  local has_changed = drop_points(snapshot, origin)
  -- Meanwhile fetched points count as the erased entity's, so that the next fetch replaces them, at doubling intervals.
  local since_erasure = now - (entity.erased_at or -math.huge)
  local is_settling = snapshot.hasPoints and #snapshot.updates > 0 and since_erasure < input.indexedWithinMs
  if is_settling then
    redis.call('ZADD', prefix .. 'refetch:later', 'LT', string.format('%d', now + math.max(since_erasure, 2000)), urn)
  end
  -- Points that had not been asked for show no missed event.
  local was_partial = slot_of(urn, 'partialPoints')[FACT]
  local fetched = {}
  for _, update in ipairs(snapshot.updates) do
    fetched[update.slot] = true
    if update.rank then
      has_changed = set_point(urn, update, is_settling and entity.erased_at or now, origin) and not was_partial or has_changed
    else
      has_changed = set_fetched(urn, update, origin) or has_changed
    end
  end
  for name, slot in pairs(entity.slots) do
    if slot[VERSION] and not fetched[name] then
      slot[VERSION] = 'gone'
      -- A column that its table's schema lacks is not asked for, so losing its facts shows no missed event.
      has_changed = set_fact(urn, { slot = name }, origin) and not string.find(name, '@') and name ~= 'partialPoints' or has_changed
    end
  end
  if snapshot.isWhole then
    entity.load = 'loaded'
  end
  -- Our write and someone's overwrite may both have happened since the mirror last looked, and left it equal.
  wake_writer_if_target(urn)
  end_doubt(urn)
  redis.call('ZREM', prefix .. 'refetch:failing', urn)
  return has_changed
end

local repaired = {}
for _, snapshot in ipairs(input.snapshots) do
  local urn, entity = snapshot.holder, entity_of(snapshot.holder)
  local was_trusted = input.isResync
    and entity.load ~= 'loading'
    and not slot_of(urn, 'forbidden')[FACT]
    and redis.call('HEXISTS', prefix .. 'refetch', urn) == 0
  if entity.touched ~= snapshot.touched or snapshot.isWhole ~= (entity.load ~= nil) then
    -- The event that came says nothing of one that did not.
    if input.isResync then
      edit(urn).new_columns = nil
      redis.call('HSETNX', prefix .. 'refetch', urn, '')
    end
  elseif snapshot.isNewColumns then
    store_new_columns(snapshot)
  elseif store(snapshot) and was_trusted then
    repaired[#repaired + 1] = urn
    redis.call('HINCRBY', prefix .. 'counters', 'repairs', 1)
  end
end
save_and_wake()
return repaired
