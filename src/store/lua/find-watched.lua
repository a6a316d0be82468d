-- input  a list of URNs
--
-- Returns a string with a 1 for each that some model has asked for, and a 0 for each other.

local answers = {}
for i, urn in ipairs(input) do
  local packed = redis.call('HGET', entity_key(urn), '#')
  answers[i] = packed and select(2, cmsgpack.unpack_one(packed)) and '1' or '0'
end
return table.concat(answers)
