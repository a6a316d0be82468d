-- Gives verdicts from before there were stored causes their hits. One that has some is left alone.
--
-- input  a list of { model, ids, changed }
for _, each in ipairs(input) do
  local key = prefix .. 'verdict:' .. each.model
  if redis.call('HEXISTS', key, 'causes') == 0 then
    set_hits(each.model, each.changed)
    redis.call('HSET', key, 'causes', each.ids)
  end
end
return 'added'
