-- Applies a batch of changes, marks the models that read them due, and moves the cursor.
--
-- input.changes   { holder, everywhere, nameEdges, build, doubtful, erases, lineage, version, restates, time, cause, updates }
-- input.setAside  records that could not be decoded, as JSON
-- input.cursor    { field, from, to }, absent for changes that did not come from the log
--
-- Returns 'applied', or 'cursor-moved' if another consumer or a rewound Redis got there first.

local BUILD_PART_SECONDS = 24 * 3600

local cursor = input.cursor
if cursor and (redis.call('HGET', prefix .. 'cursor', cursor.field) or '0') ~= cursor.from then
  return 'cursor-moved'
end

local function queue_refetch(change, new_columns)
  if new_columns then
    redis.call('HSET', entity_key(change.holder), '#new-columns', cjson.encode(new_columns))
  else
    redis.call('HDEL', entity_key(change.holder), '#new-columns')
  end
  redis.call('HSETNX', prefix .. 'refetch', change.holder, change.cause or '')
  announce('refetch')
end

local function doubt(change, doubted_until)
  if change.time and tonumber(change.time) > doubted_until then
    redis.call('HSET', entity_key(change.holder), '#doubt', change.time)
  end
  queue_refetch(change)
end

-- Rollbacks and re-created entities lower the version, so after one a replayed event would look new by version alone.
local function is_newer(change, slot, doubted_until)
  local stored = redis.call('HGET', entity_key(change.holder), 'v:' .. slot)
  local version = tonumber(change.version)
  return version ~= nil
    and (not stored or version > (tonumber(stored) or math.huge))
    and (tonumber(change.time) or 0) > doubted_until
end

-- It says nothing new to a mirror that has the version which it repeats, or one that was written since.
local function restate(change, update, doubted_until)
  local key = entity_key(change.holder)
  local stored, recorded_at = unpack(redis.call('HMGET', key, 'v:' .. update.slot, 's:' .. update.slot))
  if stored ~= change.restates then
    local is_overtaken = (tonumber(stored) or -1) > tonumber(change.restates)
      and (tonumber(recorded_at) or -1) >= (tonumber(change.time) or math.huge)
    if not is_overtaken then
      redis.call('HINCRBY', key, '#touched', 1)
      doubt(change, doubted_until)
    end
  elseif change.version ~= stored and (tonumber(change.time) or 0) > doubted_until then
    redis.call('HINCRBY', key, '#touched', 1)
    redis.call('HSET', key, 'v:' .. update.slot, change.version)
    if recorded_at and update.recordedAt then
      redis.call('HSET', key, 's:' .. update.slot, update.recordedAt)
    end
  end
end

-- Nothing if the table had no columns, or has lost one.
local function added_paths(before, after)
  local is_kept, added = {}, {}
  for _, column in ipairs(cjson.decode(before or '[]')) do
    is_kept[column.path] = false
  end
  for _, column in ipairs(cjson.decode(after or '[]')) do
    if is_kept[column.path] == nil then
      added[#added + 1] = column.path
    else
      is_kept[column.path] = true
    end
  end
  for _, kept in pairs(is_kept) do
    if not kept then
      return nil
    end
  end
  return next(is_kept) and added
end

-- A new column may have a schemaField entity that was labelled before we looked.
local function set_schema(change, update)
  local urn = change.holder
  local before, waiting = unpack(redis.call('HMGET', entity_key(urn), 'f:schemaMetadata', '#new-columns'))
  if not set_fact(urn, update, change.cause) then
    return
  end
  -- Lua's JSON parser refuses half a surrogate pair, which a fact can hold.
  local is_parsed, added = pcall(added_paths, before, update.fact)
  if not is_parsed or not added then
    queue_refetch(change)
  elseif #added > 0 and (waiting or redis.call('HEXISTS', prefix .. 'refetch', urn) == 0) then
    for _, path in ipairs(cjson.decode(waiting or '[]')) do
      added[#added + 1] = path
    end
    queue_refetch(change, added)
  end
end

local function apply(change, is_watched, doubted_until, erased_at)
  local urn, key = change.holder, entity_key(change.holder)
  local time = change.time or input.now
  if change.erases and tonumber(time) > erased_at then
    redis.call('HSET', key, '#erased', time)
  end
  if change.doubtful then
    redis.call('HINCRBY', key, '#touched', 1)
    return doubt(change, doubted_until)
  end
  for _, update in ipairs(change.updates) do
    if update.rank then
      if tonumber(time) > erased_at then
        set_point(urn, update, time, change.cause)
      end
    elseif change.restates then
      restate(change, update, doubted_until)
    else
      redis.call('HINCRBY', key, '#touched', 1)
      if is_newer(change, update.slot, doubted_until) then
        redis.call('HSET', key, 'v:' .. update.slot, change.version)
        if update.slot == 'schemaMetadata' and is_watched then
          set_schema(change, update)
        else
          set_fact(urn, update, change.cause)
        end
        -- Only GMS can say what an emptied lineage used to name, and only a fetch takes that fact away again.
        if change.lineage == 'emptied' or (change.lineage and redis.call('HEXISTS', key, 'f:formerUpstreams') == 1) then
          queue_refetch(change)
        end
      elseif not is_stored(urn, update) then
        doubt(change, doubted_until)
      end
    end
  end
end

-- A run's nodes and its success come on two topics, in either order. Whichever is second makes the write.
local function note_build(change)
  local key = prefix .. 'build:' .. change.holder
  redis.call('HSET', key, unpack(change.build))
  redis.call('EXPIRE', key, BUILD_PART_SECONDS)
  local nodes, succeeded_at = unpack(redis.call('HMGET', key, 'nodes', 'succeededAt'))
  if nodes and succeeded_at then
    local write = { slot = 'operation', fact = succeeded_at, rank = succeeded_at, recordedAt = succeeded_at }
    local time = change.time or input.now
    for _, node in ipairs(cjson.decode(nodes)) do
      if tonumber(time) > (tonumber(redis.call('HGET', entity_key(node), '#erased')) or -1) then
        set_point(node, write, time, change.cause)
      end
    end
  end
end

for _, change in ipairs(input.changes) do
  -- A new model has read nothing yet, so nothing else would wake it.
  if is_model(change.holder) and redis.call('SADD', prefix .. 'models', change.holder) == 1 then
    redis.call('SADD', prefix .. 'unchecked', change.holder)
    redis.call('ZADD', prefix .. 'due', 'LT', input.now, change.holder)
    announce('gate')
  end
  -- The field holds when the dataset was last seen, so that a resync can drop the names of erased ones.
  for _, edge in ipairs(change.nameEdges or {}) do
    if redis.call('HSET', entity_key(edge[2]), 'i:' .. edge[1] .. ' ' .. change.holder, input.now) == 1 then
      wake('read-by', edge[2], change.cause)
    end
  end
  if change.build then
    note_build(change)
  end
  local load, doubted_until, erased_at = unpack(redis.call('HMGET', entity_key(change.holder), '#load', '#doubt', '#erased'))
  if load or change.everywhere then
    apply(change, load ~= false, tonumber(doubted_until) or -1, tonumber(erased_at) or -1)
  else
    -- No model reads it, so none claims our tag on it.
    for _, update in ipairs(change.updates) do
      if update.slot == 'own.globalTags' and update.fact then
        wake_writer(change.holder)
      end
    end
  end
end
mark_woken_models_due()

for _, record in ipairs(input.setAside or {}) do
  redis.call('XADD', prefix .. 'set-aside', 'MAXLEN', '~', 10000, '*', 'record', record)
  redis.call('HINCRBY', prefix .. 'counters', 'setAside', 1)
  redis.call('HSET', meta, 'resyncWanted', input.now)
end

-- Last, because Lua does not roll back: after an error above, the batch is read again.
if cursor then
  redis.call('HSET', prefix .. 'cursor', cursor.field, cursor.to)
end
return 'applied'
