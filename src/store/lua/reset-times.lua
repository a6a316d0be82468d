-- If Redis's clock has been put back, voids the times that were stored under the fast one.
--
-- input.now
--
-- Returns by how many milliseconds it was put back at least, or 0.

local beat_at, caught_up_at, phase = unpack(redis.call('HMGET', meta, 'beatAt', 'caughtUpAt', 'phase'))
local step = math.max(tonumber(beat_at or 0), tonumber(caught_up_at or 0)) - redis_time()
if step <= MAX_STEP_BACK_MS then
  return 0
end

for _, name in ipairs({ 'due', 'failing', 'refetch:later', 'refetch:failing', 'mlflow:due', 'writes:due', 'slack:due', 'slack:pending', 'slack:unsaved' }) do
  for _, member in ipairs(redis.call('ZRANGEBYSCORE', prefix .. name, '(' .. input.now, '+inf')) do
    redis.call('ZADD', prefix .. name, input.now, member)
  end
end
-- Under the fast clock, tables looked stale and waivers expired.
for _, model in ipairs(redis.call('SMEMBERS', prefix .. 'models')) do
  redis.call('ZADD', prefix .. 'due', 'LT', input.now, model)
end
for _, field in ipairs({ 'readyAt', 'rebuiltAt', 'resyncedAt', 'resyncWanted', 'unreadAt', 'mlflowWantedAt', 'levelWanted' }) do
  if tonumber(redis.call('HGET', meta, field) or 0) > tonumber(input.now) then
    redis.call('HSET', meta, field, input.now)
  end
end
-- Nothing is gated until the consumer has said anew up to when the mirror is complete.
redis.call('HDEL', meta, 'beatAt', 'caughtUpAt', 'mlflowPolledAt')
if phase == 'ready' then
  redis.call('HSET', meta, 'phase', 'catching-up')
end

-- Redis expires keys by the same clock, so a dead process would keep its locks for as long as the step.
for _, name in ipairs(redis.call('HKEYS', prefix .. 'lease-holders')) do
  redis.call('DEL', prefix .. 'lock:' .. name)
end
local queue = prefix .. 'queue:batches:'
for _, job in ipairs(redis.call('LRANGE', queue .. 'active', 0, -1)) do
  redis.call('DEL', queue .. job .. ':lock')
end
local policy = prefix .. 'policy-held:' .. (redis.call('HGET', meta, 'policyHash') or '')
redis.call('DEL', queue .. 'stalled-check', policy, prefix .. 'processes', prefix .. 'slack:pace')
return step
