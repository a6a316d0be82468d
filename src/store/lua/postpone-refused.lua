-- Takes entities that GMS refused out of the way of the others, until it is time to ask again.
--
-- input.refused     { holder, mark }; the mark is a fact that its readers report, and the next good fetch removes
-- input.askAgainAt

for _, each in ipairs(input.refused) do
  local entity = edit(each.holder)
  entity.new_columns = nil
  redis.call('HDEL', prefix .. 'refetch', each.holder)
  redis.call('ZADD', prefix .. 'refetch:later', input.askAgainAt, each.holder)
  if each.mark then
    redis.call('ZREM', prefix .. 'refetch:failing', each.holder)
  else
    redis.call('ZADD', prefix .. 'refetch:failing', 'NX', input.now, each.holder)
  end
  if each.mark and entity.load then
    entity.load = 'loaded'
    edit_slot(each.holder, each.mark.slot)[VERSION] = 'unknown'
    set_fact(each.holder, each.mark)
  end
end
save_and_wake()
return 'postponed'
