-- A process's heartbeat. Its beats are counted, so one that Redis has forgotten shows that Redis went back in time.
--
-- input.id, beats, description
-- input.keptForMs  a process that was paused for longer than this takes its missing count for a rewind
--
-- Returns [the new count, toldAt, tellingAt, toldBeforeLoss], or 'rewound'.

local key = prefix .. 'beats:' .. input.id
local beats = tonumber(redis.call('GET', key) or 0)
if beats < input.beats then
  return 'rewound'
end
redis.call('HSET', prefix .. 'processes', input.id, input.description)
redis.call('HSET', meta, 'beatAt', string.format('%d', redis_time()))
redis.call('SET', key, beats + 1, 'PX', input.keptForMs)
return { beats + 1, unpack(redis.call('HMGET', meta, 'toldAt', 'tellingAt', 'toldBeforeLoss')) }
