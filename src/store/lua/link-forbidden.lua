-- Stores links that the graph index says forbidden entities have, so that the readers of their targets get a gap.
--
-- input.targets     the entities that the graph was asked about; links to them that it no longer names are dropped
-- input.links       { holder, edge, isForbidden }
-- input.askAgainAt  the first good fetch of the holder replaces them with what it really asserts

local function links_but_to(holder, target)
  local edges = {}
  for _, edge in ipairs(slot_of(holder, 'forbidden')[EDGES] or {}) do
    if edge[2] ~= target then
      edges[#edges + 1] = edge
    end
  end
  return edges
end

local function assume(link)
  local edges = links_but_to(link.holder, link.edge[2])
  edges[#edges + 1] = link.edge
  edit(link.holder).load = 'loaded'
  edit_slot(link.holder, 'forbidden')[VERSION] = 'unknown'
  set_fact(link.holder, { slot = 'forbidden', fact = 'true' })
  set_edges(link.holder, 'forbidden', edges)
  redis.call('ZADD', prefix .. 'refetch:later', 'NX', input.askAgainAt, link.holder)
end

local is_named = {}
for _, link in ipairs(input.links) do
  is_named[link.holder .. ' ' .. link.edge[2]] = true
  if link.isForbidden then
    assume(link)
  end
end

for _, target in ipairs(input.targets) do
  for _, field in ipairs(redis.call('HKEYS', entity_key(target))) do
    local holder = string.match(field, '^i:%S+ (.*)')
    if holder and not is_named[holder .. ' ' .. target] and slot_of(holder, 'forbidden')[EDGES] then
      set_edges(holder, 'forbidden', links_but_to(holder, target))
    end
  end
end
save_and_wake()
return 'linked'
