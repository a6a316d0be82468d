-- Merges the ids of imported diffs into their models' histories.
--
-- input.histories  [model, ids]

local MAX_KEPT = 1000

for _, history in ipairs(input.histories) do
  local model, key = history[1], prefix .. 'history:' .. history[1]
  local ids, known = redis.call('LRANGE', key, 0, -1), {}
  for _, id in ipairs(ids) do
    known[id] = true
  end
  for i = math.max(1, #history[2] - MAX_KEPT + 1), #history[2] do
    if not known[history[2][i]] then
      ids[#ids + 1] = history[2][i]
    end
  end
  table.sort(ids, is_before)
  redis.call('DEL', key)
  redis.call('RPUSH', key, unpack(ids, math.max(1, #ids - MAX_KEPT + 1)))

  -- `history` finds a model among these. One that DataHub no longer has is gated once, to no verdict.
  if redis.call('SADD', prefix .. 'models', model) == 1 then
    redis.call('SADD', prefix .. 'unchecked', model)
    redis.call('ZADD', prefix .. 'due', 'LT', input.now, model)
    announce('gate')
  end
end
return 'merged'
