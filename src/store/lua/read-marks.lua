-- input  a list of URNs
--
-- Returns for each [load or '', stamp, touched, new_columns].
local marks = {}
for i, urn in ipairs(input) do
  local entity = entity_of(urn)
  marks[i] = { entity.load or '', entity.stamp, entity.touched, entity.new_columns or {} }
end
return marks
