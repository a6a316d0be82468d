-- Stands before every script.
--
-- KEYS[1]  the meta hash; all other keys share its prefix, and so its hash tag
-- ARGV[1]  the epoch that the caller opened
-- ARGV[2]  the script's input, as JSON
-- ARGV[3], ARGV[4]  a lease and its holder, if the caller works under one; fails with LEASELOST after a takeover
--
-- Fails with STATELOST if Redis was wiped or replaced: over an empty mirror everything would read as absent.

local meta = KEYS[1]
local prefix = string.sub(meta, 1, -#'meta' - 1)
if redis.call('HGET', meta, 'epoch') ~= ARGV[1] then
  return redis.error_reply('STATELOST')
end
if ARGV[3] and redis.call('HGET', prefix .. 'lease-holders', ARGV[3]) ~= ARGV[4] then
  return redis.error_reply('LEASELOST')
end
local input = cjson.decode(ARGV[2])

local function announce(topic)
  redis.call('PUBLISH', prefix .. 'wake', topic)
end

local function wake_writer(target)
  redis.call('SADD', prefix .. 'writes:targets', target)
  redis.call('ZADD', prefix .. 'writes:due', 'LT', input.now, target)
  announce('sinks')
end

