-- Stands before every script.
--
-- KEYS[1]  the meta hash; all other keys share its prefix, and so its hash tag
-- ARGV[1]  the epoch that the caller opened
-- ARGV[2]  the script's input, as JSON
-- ARGV[3]  Redis's time as the caller reckons it, or ''; fails with CLOCKPUTBACK if that is ahead, as its times are too
-- ARGV[4], ARGV[5]  a lease and its holder, if the caller works under one; fails with LEASELOST after a takeover
--
-- Fails with STATELOST if Redis was wiped or replaced: over an empty mirror everything would read as absent.

local meta = KEYS[1]
local prefix = string.sub(meta, 1, -#'meta' - 1)
if redis.call('HGET', meta, 'epoch') ~= ARGV[1] then
  return redis.error_reply('STATELOST')
end

local MAX_STEP_BACK_MS = 2000
local function redis_time()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end
if ARGV[3] ~= '' and tonumber(ARGV[3]) > redis_time() + MAX_STEP_BACK_MS then
  return redis.error_reply('CLOCKPUTBACK')
end
if ARGV[4] and redis.call('HGET', prefix .. 'lease-holders', ARGV[4]) ~= ARGV[5] then
  return redis.error_reply('LEASELOST')
end
local input = cjson.decode(ARGV[2])

local is_announced = {}
local function announce(topic)
  if not is_announced[topic] then
    is_announced[topic] = true
    redis.call('PUBLISH', prefix .. 'wake', topic)
  end
end

local function wake_writer(target)
  redis.call('SADD', prefix .. 'writes:targets', target)
  redis.call('ZADD', prefix .. 'writes:due', 'LT', input.now, target)
  announce('sinks')
end

