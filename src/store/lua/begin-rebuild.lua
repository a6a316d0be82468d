-- Notes that Redis has lost state. Each process that notices calls it, and the first begins the rebuild.
--
-- input.now, newEpoch
-- input.since      when the caller last saw the state whole; a rebuild begun after that is for the same loss
-- input.isRewound  the caller knows that it is
-- input.isWitness  the caller has been running since before the loss
-- input.toldAt     the last time that the caller knows Slack to have been told something
--
-- Returns ['wiped' or 'rewound', whether this call began it].

local rebuilt_at, phase, ready_at = unpack(redis.call('HMGET', meta, 'rebuiltAt', 'phase', 'readyAt'))
local is_first = input.isRewound or tonumber(rebuilt_at or -1) < tonumber(input.since)
if is_first then
  local is_rewound = input.isRewound or (phase == 'ready' and tonumber(ready_at) < tonumber(input.since))
  redis.call('HSET', meta, 'rebuiltAt', input.now, 'rebuiltBecause', is_rewound and 'rewound' or 'wiped', 'rebuildOwed', 1)
  redis.call('HDEL', meta, 'summaryAt')
  -- A process that started after the loss knows only what the earlier state told it.
  redis.call('HSET', meta, 'witnessed', input.isWitness and 1 or 0)
  redis.call('HINCRBY', prefix .. 'counters', 'rebuilds', 1)
  if is_rewound then
    -- As after a start: nothing is gated until the log has been read again, and nothing goes out until all is gated.
    redis.call('HSET', meta, 'epoch', input.newEpoch, 'resyncWanted', input.now)
    redis.call('HDEL', meta, 'restoredUpTo', 'recordFound')
    if phase == 'ready' then
      redis.call('HSET', meta, 'phase', 'catching-up')
    end
    redis.call('SUNIONSTORE', prefix .. 'unchecked', prefix .. 'models')
    redis.call('ZUNIONSTORE', prefix .. 'due', 2, prefix .. 'due', prefix .. 'models', 'AGGREGATE', 'MIN')
    -- Their holders are of the old epoch.
    for _, name in ipairs(redis.call('HKEYS', prefix .. 'lease-holders')) do
      redis.call('DEL', prefix .. 'lock:' .. name)
    end
  end
end

local known, restored, summary_at = unpack(redis.call('HMGET', meta, 'toldBeforeLoss', 'restoredUpTo', 'summaryAt'))
if input.toldAt and tonumber(input.toldAt) > tonumber(known or -1) then
  redis.call('HSET', meta, 'toldBeforeLoss', input.toldAt)
  if restored and tonumber(input.toldAt) > tonumber(restored) and not summary_at then
    redis.call('HSET', meta, 'rebuildOwed', 1)
  end
end
return { redis.call('HGET', meta, 'rebuiltBecause'), is_first and 1 or 0 }
