-- Ends leases. A member that was marked due again in the meantime stays due.
--
-- input.key, leasedUntil
-- input.members  { member, nextAt }; without nextAt it leaves the set

for _, each in ipairs(input.members) do
  if tonumber(redis.call('ZSCORE', input.key, each.member)) == tonumber(input.leasedUntil) then
    if each.nextAt then
      redis.call('ZADD', input.key, each.nextAt, each.member)
    else
      redis.call('ZREM', input.key, each.member)
    end
  end
end
return 'settled'
