-- Stores links that the graph index says forbidden entities have, so that the readers of their targets get a gap.
--
-- input.links       { holder, edge }
-- input.askAgainAt  the first good fetch of the holder replaces them with what it really asserts

for _, link in ipairs(input.links) do
  local key = entity_key(link.holder)
  local edges = { link.edge }
  for _, edge in ipairs(cjson.decode(redis.call('HGET', key, 'o:forbidden') or '[]')) do
    if edge[2] ~= link.edge[2] then
      edges[#edges + 1] = edge
    end
  end
  redis.call('HSET', key, '#load', 'loaded', 'v:forbidden', 'unknown')
  set_fact(link.holder, { slot = 'forbidden', fact = 'true' })
  set_edges(link.holder, 'forbidden', edges)
  redis.call('ZADD', prefix .. 'refetch:later', 'NX', input.askAgainAt, link.holder)
end
mark_woken_models_due()
return 'linked'
