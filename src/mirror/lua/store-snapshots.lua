-- Replaces entities' facts with what GMS holds, whatever the versions say.
--
-- input.snapshots  { holder, touched, isWhole, updates }; unless whole, it covers only the slots mirrored everywhere
--
-- An entity that an event or another fetch overtook is left as it was: still doubted, or still not loaded.

local function store(snapshot)
  local urn, key = snapshot.holder, entity_key(snapshot.holder)
  local cause = redis.call('HGET', prefix .. 'refetch', urn)
  cause = cause ~= '' and cause
  -- Otherwise points stay, even if the snapshot lacks them: GMS serves them from an index that lags behind the log.
  local is_gone = snapshot.isWhole and #snapshot.updates == 0 and redis.call('HEXISTS', key, 'f:key') == 1
  local erased_at = is_gone and math.huge or tonumber(redis.call('HGET', key, '#erased')) or -1
  local fields = redis.call('HKEYS', key)
  for _, field in ipairs(fields) do
    local slot = string.match(field, '^t:(.*)')
    if slot and tonumber(redis.call('HGET', key, field)) <= erased_at then
      redis.call('HDEL', key, field, 'r:' .. slot)
      set_fact(urn, { slot = slot }, cause)
    end
  end

  local fetched = {}
  for _, update in ipairs(snapshot.updates) do
    fetched[update.slot] = true
    if update.rank then
      set_point(urn, update, input.now, cause)
    else
      redis.call('HSET', key, 'v:' .. update.slot, update.version or 'unknown')
      set_fact(urn, update, cause)
    end
  end

  for _, field in ipairs(fields) do
    local slot = string.match(field, '^v:(.*)')
    if slot and not fetched[slot] then
      redis.call('HSET', key, field, 'gone')
      set_fact(urn, { slot = slot }, cause)
    end
  end

  if snapshot.isWhole then
    redis.call('HSET', key, '#load', 'loaded')
  end
  -- Our write and someone's overwrite may both have happened since the mirror last looked, and left it equal.
  if redis.call('SISMEMBER', prefix .. 'writes:targets', urn) == 1 then
    wake_writer(urn)
  end
  redis.call('HINCRBY', key, '#touched', 1)
  redis.call('HDEL', prefix .. 'refetch', urn)
end

for _, snapshot in ipairs(input.snapshots) do
  local touched, load = unpack(redis.call('HMGET', entity_key(snapshot.holder), '#touched', '#load'))
  if (touched or '0') == snapshot.touched and (snapshot.isWhole or not load) then
    store(snapshot)
  end
end
mark_woken_models_due()
return 'stored'
