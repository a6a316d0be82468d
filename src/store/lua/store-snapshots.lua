-- Replaces entities' facts with what GMS holds, whatever the versions say.
--
-- input.snapshots        { holder, touched, isWhole, hasPoints, updates }; unless whole, it covers only the slots mirrored everywhere
--                        With `isNewColumns` the updates are only those of the columns in `#new-columns`, and nothing is removed.
-- input.indexedWithinMs  for this long after an entity is erased, the index may serve its old points, or lack its successor's
-- input.isResync         then a point that is older than that, and that GMS lacks, was deleted
--
-- An entity that an event or another fetch overtook is left as it was: still doubted, or still not loaded.
--
-- Returns the entities that a resync repaired.

-- A point that the snapshot lacks goes only if it is old or from before an erasure, since GMS's index lags behind the log.
local function drop_points(snapshot, fields, cause)
  local urn, key = snapshot.holder, entity_key(snapshot.holder)
  local is_gone = snapshot.isWhole and #snapshot.updates == 0 and redis.call('HEXISTS', key, 'f:key') == 1
  local erased_at = is_gone and math.huge or tonumber(redis.call('HGET', key, '#erased')) or -1
  local indexed_before = snapshot.isWhole and input.isResync and tonumber(input.now) - input.indexedWithinMs or -1
  local ranks, has_dropped = {}, false
  for _, update in ipairs(snapshot.updates) do
    ranks[update.slot] = math.max(ranks[update.slot] or -1, tonumber(update.rank) or -1)
  end
  for _, field in ipairs(fields) do
    local slot = string.match(field, '^t:(.*)')
    if slot then
      local written_at, rank = unpack(redis.call('HMGET', key, field, 'r:' .. slot))
      local may_be_gone = tonumber(written_at) < indexed_before or tonumber(written_at) <= erased_at
      if may_be_gone and (ranks[slot] or -1) < tonumber(rank) then
        redis.call('HDEL', key, field, 'r:' .. slot)
        has_dropped = set_fact(urn, { slot = slot }, cause) or has_dropped
      end
    end
  end
  return has_dropped
end

local function cause_of(urn)
  local cause = redis.call('HGET', prefix .. 'refetch', urn)
  return cause ~= '' and cause
end

local function end_doubt(urn)
  redis.call('HINCRBY', entity_key(urn), '#touched', 1)
  redis.call('HDEL', entity_key(urn), '#new-columns')
  redis.call('HDEL', prefix .. 'refetch', urn)
end

local function set_fetched(urn, update, cause)
  redis.call('HSET', entity_key(urn), 'v:' .. update.slot, update.version or 'unknown')
  return set_fact(urn, update, cause)
end

local function store_new_columns(snapshot)
  local urn = snapshot.holder
  -- Without the mark, the whole table has been asked for since.
  if redis.call('HEXISTS', entity_key(urn), '#new-columns') == 1 then
    for _, update in ipairs(snapshot.updates) do
      set_fetched(urn, update, cause_of(urn))
    end
    end_doubt(urn)
  end
end

-- Returns whether the mirror had missed something.
local function store(snapshot)
  local urn, key = snapshot.holder, entity_key(snapshot.holder)
  local cause = cause_of(urn)
  local fields = redis.call('HKEYS', key)
  local has_changed = drop_points(snapshot, fields, cause)

  -- Meanwhile fetched points count as the erased entity's, so that the next fetch replaces them, at doubling intervals.
  local erased_at = redis.call('HGET', key, '#erased')
  local since_erasure = tonumber(input.now) - (tonumber(erased_at) or -math.huge)
  local is_settling = snapshot.hasPoints and #snapshot.updates > 0 and since_erasure < input.indexedWithinMs
  if is_settling then
    local again_at = string.format('%d', tonumber(input.now) + math.max(since_erasure, 2000))
    redis.call('ZADD', prefix .. 'refetch:later', 'LT', again_at, urn)
  end

  -- Points that had not been asked for show no missed event.
  local was_partial = redis.call('HEXISTS', key, 'f:partialPoints') == 1
  local fetched = {}
  for _, update in ipairs(snapshot.updates) do
    fetched[update.slot] = true
    if update.rank then
      has_changed = set_point(urn, update, is_settling and erased_at or input.now, cause) and not was_partial or has_changed
    else
      has_changed = set_fetched(urn, update, cause) or has_changed
    end
  end

  for _, field in ipairs(fields) do
    local slot = string.match(field, '^v:(.*)')
    if slot and not fetched[slot] then
      redis.call('HSET', key, field, 'gone')
      -- A column that its table's schema lacks is not asked for, so losing its facts shows no missed event.
      has_changed = set_fact(urn, { slot = slot }, cause) and not string.find(slot, '@') and slot ~= 'partialPoints' or has_changed
    end
  end

  if snapshot.isWhole then
    redis.call('HSET', key, '#load', 'loaded')
  end
  -- Our write and someone's overwrite may both have happened since the mirror last looked, and left it equal.
  if redis.call('SISMEMBER', prefix .. 'writes:targets', urn) == 1 then
    wake_writer(urn)
  end
  end_doubt(urn)
  redis.call('ZREM', prefix .. 'refetch:failing', urn)
  return has_changed
end

local repaired = {}
for _, snapshot in ipairs(input.snapshots) do
  local urn = snapshot.holder
  local touched, load, forbidden = unpack(redis.call('HMGET', entity_key(urn), '#touched', '#load', 'f:forbidden'))
  local was_trusted = input.isResync
    and load ~= 'loading'
    and not forbidden
    and redis.call('HEXISTS', prefix .. 'refetch', urn) == 0
  if (touched or '0') ~= snapshot.touched or snapshot.isWhole ~= (load ~= false) then
    -- The event that came says nothing of one that did not.
    if input.isResync then
      redis.call('HDEL', entity_key(urn), '#new-columns')
      redis.call('HSETNX', prefix .. 'refetch', urn, '')
    end
  elseif snapshot.isNewColumns then
    store_new_columns(snapshot)
  elseif store(snapshot) and was_trusted then
    repaired[#repaired + 1] = urn
    redis.call('HINCRBY', prefix .. 'counters', 'repairs', 1)
  end
end
mark_woken_models_due()
return repaired
