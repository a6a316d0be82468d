-- Takes what is due from a sorted set, leaving it there under a lease: if the taker dies, it comes due again.
--
-- input.key, now, leasedUntil, most
--
-- Returns [members, the next due time or ''].

local members = redis.call('ZRANGEBYSCORE', input.key, '-inf', input.now, 'LIMIT', 0, input.most)
for _, member in ipairs(members) do
  redis.call('ZADD', input.key, input.leasedUntil, member)
end
return { members, redis.call('ZRANGE', input.key, 0, 0, 'WITHSCORES')[2] or '' }
