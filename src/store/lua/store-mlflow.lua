-- Stores what MLflow says, and marks the models that read it due.
--
-- input.mode      'load' for lookups that a model has just asked for, 'refresh' for loaded ones, 'forget' to unload them
-- input.lookups   { urn, updates, name, isOutage, refreshAt }; `name` is that of the registered model that it follows
-- input.address   of the MLflow that was asked, or 'off'
-- input.token     for a load: marks its registered models, so that the next poll looks at all of them again
-- input.model     for a refresh: { name, from, to }, the record that the poll compared with, and the one to leave
-- input.origin
--
-- Returns 'stored', or 'overtaken' if a load or another poll has changed that record.

local models = prefix .. 'mlflow:models'
if input.model and redis.call('HGET', models, input.model.name) ~= input.model.from then
  return 'overtaken'
end

local function store(lookup)
  for _, update in ipairs(lookup.updates) do
    set_fact(lookup.urn, update, input.origin)
  end
  if lookup.isOutage then
    redis.call('SADD', prefix .. 'mlflow:failed', lookup.urn)
  elseif lookup.refreshAt then
    redis.call('ZADD', prefix .. 'mlflow:due', lookup.refreshAt, lookup.urn)
  end
end

for _, lookup in ipairs(input.lookups) do
  local is_loaded = entity_of(lookup.urn).load
  if input.mode == 'forget' then
    redis.call('SREM', prefix .. 'mlflow:failed', lookup.urn)
    wake('read-by', lookup.urn)
    edit(lookup.urn).load = nil
  elseif input.mode == 'load' and not is_loaded then
    store(lookup)
    edit(lookup.urn).load = 'loaded'
    if lookup.name then
      redis.call('SADD', prefix .. 'mlflow:lookups:' .. lookup.name, lookup.urn)
      redis.call('HSET', models, lookup.name, input.token)
    end
  elseif input.mode == 'refresh' and is_loaded then
    store(lookup)
  elseif input.mode == 'refresh' then
    -- A resync has evicted it, since no model reads it any more.
    redis.call('ZREM', prefix .. 'mlflow:due', lookup.urn)
    if lookup.name then
      redis.call('SREM', prefix .. 'mlflow:lookups:' .. lookup.name, lookup.urn)
    end
  end
end

-- A process with other settings has stored its answers, so the poller starts afresh.
if input.mode == 'load' and redis.call('HSETNX', meta, 'mlflow', input.address) == 0 then
  if redis.call('HGET', meta, 'mlflow') ~= input.address then
    redis.call('HSET', meta, 'mlflow', 'mixed')
  end
end
if input.model and redis.call('EXISTS', prefix .. 'mlflow:lookups:' .. input.model.name) == 1 then
  redis.call('HSET', models, input.model.name, input.model.to)
elseif input.model then
  redis.call('HDEL', models, input.model.name)
end
save_and_wake()
return 'stored'
