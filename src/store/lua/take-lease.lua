-- Takes or renews a lease. The last taker stays on record, so a lease that lapsed with no rival still fences nobody out.
--
-- input.name, holder, lapsesAfterMs
--
-- Returns 'taken' or 'busy'.

local key = prefix .. 'lock:' .. input.name
if (redis.call('GET', key) or input.holder) ~= input.holder then
  return 'busy'
end
redis.call('SET', key, input.holder, 'PX', input.lapsesAfterMs)
redis.call('HSET', prefix .. 'lease-holders', input.name, input.holder)
return 'taken'
