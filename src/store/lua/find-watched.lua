-- input  a list of URNs
--
-- Returns a string with a 1 for each that some model has asked for, and a 0 for each other.

local answers = {}
for i, urn in ipairs(input) do
  answers[i] = redis.call('HEXISTS', prefix .. 'entity:' .. urn, '#load') == 1 and '1' or '0'
end
return table.concat(answers)
