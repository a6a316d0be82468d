-- Creates the state, or begins its migration. It alone runs without the prelude, having no epoch yet.
--
-- KEYS[1]  the meta hash
-- ARGV[1]  a new epoch
-- ARGV[2]  this release's format
--
-- Returns [epoch, format, the format that a migration starts from].

local meta = KEYS[1]
local format = redis.call('HGET', meta, 'format')
if not format then
  redis.call('HSET', meta, 'epoch', ARGV[1], 'format', ARGV[2])
elseif (tonumber(format) or math.huge) < tonumber(ARGV[2]) then
  -- The new epoch stops the older release's processes, and the new format keeps them out.
  redis.call('HSETNX', meta, 'migratingFrom', format)
  redis.call('HSET', meta, 'epoch', ARGV[1], 'format', ARGV[2])
end
return redis.call('HMGET', meta, 'epoch', 'format', 'migratingFrom')
