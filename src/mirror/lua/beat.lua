-- A process's heartbeat. Its beats are counted, so one that Redis has forgotten shows that Redis went back in time.
--
-- input.id, beats, description
--
-- Returns [the new count, toldAt, tellingAt, toldBeforeLoss], or 'rewound'.

if tonumber(redis.call('HGET', prefix .. 'beats', input.id) or 0) < input.beats then
  return 'rewound'
end
redis.call('HSET', prefix .. 'processes', input.id, input.description)
return {
  redis.call('HINCRBY', prefix .. 'beats', input.id, 1),
  unpack(redis.call('HMGET', meta, 'toldAt', 'tellingAt', 'toldBeforeLoss')),
}
