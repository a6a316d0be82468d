-- Stands before the scripts that read entities for rules.

-- For each entity, a word that changes whenever anything that rules read of it does: its stamp, with a plus once it has
-- been seen with upstreams. Empty while it is not loaded.
local function editions_of(urns)
  local editions = {}
  for first = 1, #urns, 1000 do
    local had_upstreams = redis.call('SMISMEMBER', prefix .. 'had-upstreams', unpack(urns, first, math.min(first + 999, #urns)))
    for i, had in ipairs(had_upstreams) do
      local marks = redis.call('HMGET', prefix .. 'entity:' .. urns[first + i - 1], '#stamp', '#load')
      editions[#editions + 1] = marks[2] ~= 'loaded' and '' or (marks[1] or '0') .. (had == 1 and '+' or '')
    end
  end
  return editions
end

