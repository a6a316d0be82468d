-- Notes up to when the mirror is complete, and ends the catching up once no doubt is left.
--
-- After a start or a long lag, `levelWanted` says from when on the mirror must be complete. Once it is, the models
-- that wait to be gated become the `backlog`, and the watcher is current when their commits have emptied it.
--
-- input.at, now, maxLagMs

local phase, caught_up_at, wanted, mlflow, polled_at =
  unpack(redis.call('HMGET', meta, 'phase', 'caughtUpAt', 'levelWanted', 'mlflow', 'mlflowPolledAt'))
-- Another consumer has begun a scan, and what this one saw is of the cursors before it.
if phase ~= 'ready' and phase ~= 'catching-up' then
  return 'scanning'
end
local at = tonumber(input.at)
if at > tonumber(caught_up_at or 0) then
  redis.call('HSET', meta, 'caughtUpAt', input.at)
end
local has_lagged = caught_up_at and at > tonumber(caught_up_at) + input.maxLagMs
if not wanted and (has_lagged or phase == 'catching-up') then
  wanted = '0'
  redis.call('HSET', meta, 'levelWanted', wanted)
end
if redis.call('HLEN', prefix .. 'refetch') > 0 then
  return 'noted'
end
if phase == 'catching-up' then
  redis.call('HSET', meta, 'phase', 'ready', 'readyAt', input.now)
  announce('gate')
end

local is_polled = (mlflow or 'off') == 'off' or tonumber(polled_at or 0) >= tonumber(wanted or 0)
if wanted and at >= tonumber(wanted) and is_polled then
  local due = redis.call('ZRANGE', prefix .. 'due', 0, -1, 'WITHSCORES')
  for i = 1, #due, 2 do
    local model, due_at = due[i], tonumber(due[i + 1])
    -- A time ahead that is not the model's own timer is the lease of a queued job.
    local is_waiting = due_at <= tonumber(input.now)
      or due_at ~= tonumber(redis.call('HGET', prefix .. 'verdict:' .. model, 'timerAt') or '')
    if is_waiting and not redis.call('ZSCORE', prefix .. 'failing', model) then
      redis.call('SADD', prefix .. 'backlog', model)
    end
  end
  redis.call('HSET', meta, 'backlogCounter', redis.call('HGET', meta, 'counter') or '0')
  redis.call('HDEL', meta, 'levelWanted')
end
return 'noted'
