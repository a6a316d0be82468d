-- Replaces entities' facts with what GMS holds, whatever the versions say.
--
-- input.snapshots  { holder, touched, isWhole, updates }; unless whole, it covers only the slots mirrored everywhere
--
-- Returns the URNs that an event or another fetch overtook. Those are left as they were.

local function store(snapshot)
  local urn, key = snapshot.holder, entity_key(snapshot.holder)
  local cause = redis.call('HGET', prefix .. 'refetch', urn)
  cause = cause ~= '' and cause
  local was_erased = snapshot.isWhole and #snapshot.updates == 0 and redis.call('HEXISTS', key, 'f:key') == 1

  local fetched = {}
  for _, update in ipairs(snapshot.updates) do
    fetched[update.slot] = true
    if update.rank then
      set_point(urn, update, cause)
    else
      redis.call('HSET', key, 'v:' .. update.slot, update.version or 'unknown')
      set_fact(urn, update, cause)
    end
  end

  for _, field in ipairs(redis.call('HKEYS', key)) do
    local kind, slot = string.sub(field, 1, 2), string.sub(field, 3)
    if kind == 'v:' and not fetched[slot] then
      redis.call('HSET', key, field, 'gone')
      set_fact(urn, { slot = slot }, cause)
    elseif kind == 'r:' and was_erased then
      -- Otherwise points stay: GMS serves them from an index that lags behind the log.
      redis.call('HDEL', key, field)
      set_fact(urn, { slot = slot }, cause)
    end
  end

  if snapshot.isWhole then
    redis.call('HSET', key, '#load', 'loaded')
  end
  redis.call('HINCRBY', key, '#touched', 1)
  redis.call('HDEL', prefix .. 'refetch', urn)
end

local overtaken = {}
for _, snapshot in ipairs(input.snapshots) do
  local touched, load = unpack(redis.call('HMGET', entity_key(snapshot.holder), '#touched', '#load'))
  if (touched or '0') == snapshot.touched and (snapshot.isWhole or not load) then
    store(snapshot)
  else
    overtaken[#overtaken + 1] = snapshot.holder
  end
end
mark_woken_models_due()
return overtaken
