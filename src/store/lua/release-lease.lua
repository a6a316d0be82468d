-- Gives up a lease, unless it lapsed and went to someone else.
--
-- input.name, holder

local key = prefix .. 'lock:' .. input.name
if redis.call('GET', key) == input.holder then
  redis.call('DEL', key)
end
return 'released'
