-- Runs plain commands as one step, behind the epoch check.
--
-- input  a list of commands, each a list of strings
--
-- Returns their replies.

local replies = {}
for i, command in ipairs(input) do
  replies[i] = redis.call(unpack(command))
end
return replies
