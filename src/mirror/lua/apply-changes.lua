-- Applies a batch of changes, marks the models that read them due, and moves the cursor.
--
-- input.changes   { holder, everywhere, doubtful, erases, version, time, cause, updates }
-- input.setAside  records that could not be decoded, as JSON
-- input.cursor    { field, from, to }, absent for changes that did not come from the log
--
-- Returns 'applied', or 'cursor-moved' if another consumer or a rewound Redis got there first.

local cursor = input.cursor
if cursor and (redis.call('HGET', prefix .. 'cursor', cursor.field) or '0') ~= cursor.from then
  return 'cursor-moved'
end

local function queue_refetch(change)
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
    else
      redis.call('HINCRBY', key, '#touched', 1)
      if is_newer(change, update.slot, doubted_until) then
        redis.call('HSET', key, 'v:' .. update.slot, change.version)
        -- A new column may have a schemaField entity that was labelled before we looked.
        if set_fact(urn, update, change.cause) and update.slot == 'schemaMetadata' and is_watched then
          queue_refetch(change)
        end
      elseif not is_stored(urn, update) then
        doubt(change, doubted_until)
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
  local load, doubted_until, erased_at = unpack(redis.call('HMGET', entity_key(change.holder), '#load', '#doubt', '#erased'))
  if load or change.everywhere then
    apply(change, load ~= false, tonumber(doubted_until) or -1, tonumber(erased_at) or -1)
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
