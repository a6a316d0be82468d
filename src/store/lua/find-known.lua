-- input  a list of { holder, everywhere }, the latter being the slots that are mirrored for the whole catalog
--
-- Returns 1 for each that is a known model or has a fact in such a slot, else 0.
local answers = {}
for i, each in ipairs(input) do
  answers[i] = redis.call('SISMEMBER', prefix .. 'models', each.holder)
  for _, name in ipairs(string.find(each.holder, '^urn:li:mlModel:') and {} or each.everywhere) do
    answers[i] = slot_of(each.holder, name)[FACT] and 1 or answers[i]
  end
end
return answers
