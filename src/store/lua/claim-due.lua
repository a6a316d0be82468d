-- Takes what is due from a sorted set, leaving it there under a lease: if the taker dies, it comes due again.
--
-- input.key, now, leasedUntil, most
-- input.window  of so many that are due, those nearest in name to the first go with it
--
-- Returns [members, the next due time or ''].
local function due(count)
  return redis.call('ZRANGEBYSCORE', input.key, '-inf', input.now, 'LIMIT', 0, count)
end

local function with_neighbours(first)
  local all, at = due(input.window), 1
  table.sort(all)
  while all[at] ~= first do
    at = at + 1
  end
  local from = math.max(1, math.min(at - math.floor(input.most / 2), #all - input.most + 1))
  return { unpack(all, from, from + input.most - 1) }
end

local members = due(input.most)
-- Redis has already sorted those of one time by name.
if
  input.window
  and #members == tonumber(input.most)
  and redis.call('ZSCORE', input.key, members[1]) ~= redis.call('ZSCORE', input.key, members[#members])
then
  members = with_neighbours(members[1])
end
for _, member in ipairs(members) do
  redis.call('ZADD', input.key, input.leasedUntil, member)
end
return { members, redis.call('ZRANGE', input.key, 0, 0, 'WITHSCORES')[2] or '' }
