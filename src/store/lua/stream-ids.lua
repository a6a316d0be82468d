-- Stands before the scripts that compare the ids of stream entries.

local function is_before(a, b)
  local time_a, number_a = string.match(a, '(%d+)-(%d+)')
  local time_b, number_b = string.match(b, '(%d+)-(%d+)')
  if time_a ~= time_b then
    return tonumber(time_a) < tonumber(time_b)
  end
  return tonumber(number_a) < tonumber(number_b)
end

