-- Notes up to when the mirror is complete, and ends the catching up once no doubt is left.
--
-- input.at, now

local phase, caught_up_at = unpack(redis.call('HMGET', meta, 'phase', 'caughtUpAt'))
-- Another consumer has begun a scan, and what this one saw is of the cursors before it.
if phase ~= 'ready' and phase ~= 'catching-up' then
  return 'scanning'
end
if tonumber(input.at) > tonumber(caught_up_at or 0) then
  redis.call('HSET', meta, 'caughtUpAt', input.at)
end
if phase == 'catching-up' and redis.call('HLEN', prefix .. 'refetch') == 0 then
  redis.call('HSET', meta, 'phase', 'ready', 'readyAt', input.now)
  announce('gate')
end
return 'noted'
