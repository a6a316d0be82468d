-- Applies a batch of changes, marks the models that read them due, and moves the cursor.
--
-- input.changes   { holder, everywhere, nameEdges, build, doubtful, erases, lineage, version, restates, time, origin, updates }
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
  edit(change.holder).new_columns = new_columns
  redis.call('HSETNX', prefix .. 'refetch', change.holder, change.origin or '')
  announce('refetch')
end

local function doubt(change, doubted_until)
  if change.time and change.time > doubted_until then
    edit(change.holder).doubted_at = change.time
  end
  queue_refetch(change)
end

-- Rollbacks and re-created entities lower the version, so after one a replayed event would look new by version alone.
local function is_newer(change, name, doubted_until)
  local stored = slot_of(change.holder, name)[VERSION]
  local version = tonumber(change.version)
  return version ~= nil and (not stored or version > (tonumber(stored) or math.huge)) and (change.time or 0) > doubted_until
end

-- It says nothing new to a mirror that has the version which it repeats, or one that was written since.
local function restate(change, update, doubted_until)
  local slot = slot_of(change.holder, update.slot)
  if slot[VERSION] ~= change.restates then
    local is_overtaken = (tonumber(slot[VERSION]) or -1) > tonumber(change.restates)
      and (slot[RECORDED_AT] or -1) >= (change.time or math.huge)
    if not is_overtaken then
      touch(change.holder)
      doubt(change, doubted_until)
    end
  elseif change.version ~= slot[VERSION] and (change.time or 0) > doubted_until then
    touch(change.holder)
    slot[VERSION] = change.version
    slot[RECORDED_AT] = slot[RECORDED_AT] and (update.recordedAt or slot[RECORDED_AT])
  end
end

-- In an abbreviated schema, each path follows the first control character.
local function paths_in(schema)
  return string.gmatch(schema or '', '\1([^"]*)')
end

-- Nothing if the table had no columns, has lost one, or has a path that would need unescaping.
local function added_paths(before, after)
  if string.find((before or '') .. (after or ''), '\\', 1, true) then
    return nil
  end
  local is_kept, added = {}, {}
  for path in paths_in(before) do
    is_kept[path] = false
  end
  for path in paths_in(after) do
    if is_kept[path] == nil then
      added[#added + 1] = path
    else
      is_kept[path] = true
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
  local before, waiting = slot_of(urn, update.slot)[FACT], entity_of(urn).new_columns
  if not set_fact(urn, update, change.origin) then
    return
  end
  local added = added_paths(before, update.fact)
  waits_for_columns[prefix .. 'read-by:' .. urn] = not added or #added > 0 or waiting ~= nil
  if not added then
    queue_refetch(change)
  elseif #added > 0 and (waiting or redis.call('HEXISTS', prefix .. 'refetch', urn) == 0) then
    for _, path in ipairs(waiting or {}) do
      added[#added + 1] = path
    end
    queue_refetch(change, added)
  end
end

local function apply(change, entity)
  local urn, time = change.holder, change.time or tonumber(input.now)
  local doubted_until, erased_at = entity.doubted_at or -1, entity.erased_at or -1
  if change.erases and time > erased_at then
    edit(urn).erased_at = time
  end
  if change.doubtful then
    touch(urn)
    return doubt(change, doubted_until)
  end
  for _, update in ipairs(change.updates) do
    if update.rank then
      if time > erased_at then
        set_point(urn, update, time, change.origin)
      end
    elseif change.restates then
      restate(change, update, doubted_until)
    else
      touch(urn)
      if is_newer(change, update.slot, doubted_until) then
        edit_slot(urn, update.slot)[VERSION] = change.version
        if update.slot == 'schemaMetadata' and entity.load then
          set_schema(change, update)
        else
          set_fact(urn, update, change.origin)
        end
        -- Only GMS can say what an emptied lineage used to name, and only a fetch takes that fact away again.
        if change.lineage == 'emptied' or (change.lineage and slot_of(urn, 'formerUpstreams')[FACT]) then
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
    local write = { slot = 'operation', fact = succeeded_at, rank = tonumber(succeeded_at), recordedAt = tonumber(succeeded_at) }
    local time = change.time or tonumber(input.now)
    for _, node in ipairs(cjson.decode(nodes)) do
      if time > (entity_of(node).erased_at or -1) then
        set_point(node, write, time, change.origin)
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
      wake('read-by', edge[2], change.origin)
    end
  end
  if change.build then
    note_build(change)
  end
  local entity = entity_of(change.holder)
  if entity.load or change.everywhere then
    apply(change, entity)
  else
    -- No model reads it, so none claims our tag on it.
    for _, update in ipairs(change.updates) do
      if update.slot == 'own.globalTags' and update.fact then
        wake_writer(change.holder)
      end
    end
  end
end
save_and_wake()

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
