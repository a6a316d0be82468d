-- Releases a lock unless it expired and went to someone else.
--
-- input.key, holder

if redis.call('GET', input.key) == input.holder then
  redis.call('DEL', input.key)
end
return 'released'
