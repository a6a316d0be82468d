-- Merges exported baselines and waivers, and has the models that they concern gated again.
--
-- input.records  { type = 'schema', urn, digest, columns, times }
--                { type = 'deployment', urn, deployment, settings, seenAtField, seenAt }
--                { type = 'had-upstreams', urn }
--                { type = 'waiver', field, json, models }
--
-- Returns 1 for each record that changed something, else 0.

-- A new stamp also voids the commit of a gate that has read the baseline from before.
local function regate_readers(urn)
  if redis.call('EXISTS', entity_key(urn)) == 1 then
    wake('read-by', urn)
  end
end

local merge = {}

function merge.schema(record)
  local key = prefix .. 'schemas:' .. record.urn
  if redis.call('HEXISTS', key, record.times) == 1 then
    return false
  end
  redis.call('HSET', prefix .. 'schema-columns', record.digest, record.columns)
  redis.call('HSET', key, record.times, record.digest)
  regate_readers(record.urn)
  return true
end

function merge.deployment(record)
  local key = prefix .. 'deployments:' .. record.urn
  local settings, seen_at = unpack(redis.call('HMGET', key, record.deployment, record.seenAtField))
  if seen_at and tonumber(seen_at) <= tonumber(record.seenAt) then
    return false
  end
  redis.call('HSET', key, record.deployment, record.settings, record.seenAtField, record.seenAt)
  if settings == record.settings then
    return false
  end
  regate_readers(record.urn)
  return true
end

merge['had-upstreams'] = function(record)
  if redis.call('SADD', prefix .. 'had-upstreams', record.urn) == 0 then
    return false
  end
  regate_readers(record.urn)
  return true
end

function merge.waiver(record)
  if redis.call('HSETNX', prefix .. 'waivers', record.field, record.json) == 0 then
    return false
  end
  redis.call('HINCRBY', meta, 'waiversVersion', 1)
  for _, model in ipairs(record.models) do
    if redis.call('SISMEMBER', prefix .. 'models', model) == 1 then
      redis.call('ZADD', prefix .. 'due', 'LT', input.now, model)
    end
  end
  announce('gate')
  return true
end

local changed = {}
for i, record in ipairs(input.records) do
  changed[i] = merge[record.type](record) and 1 or 0
end
save_and_wake()
return changed
