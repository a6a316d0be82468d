-- Makes a policy the one that all workers use, and has every model gated again if it is new.
--
-- input.hash, document, now

if redis.call('HGET', meta, 'policyHash') == input.hash then
  return 'unchanged'
end
for _, model in ipairs(redis.call('SMEMBERS', prefix .. 'models')) do
  redis.call('ZADD', prefix .. 'due', 'LT', input.now, model)
end
redis.call('HSET', meta, 'policyHash', input.hash, 'policy', input.document)
announce('gate')
return 'published'
