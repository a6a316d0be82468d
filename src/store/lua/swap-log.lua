-- Puts a merged copy in the place of a stream, and moves the stream's followers past what was imported.
--
-- input.key, copy, length   the stream, its copy, and how many entries that should hold
-- input.copiedUpTo          the last of the stream's own entries in the copy; later ones are added here
-- input.newest              the last imported entry
-- input.followers           the names of the outputs that may follow the stream
--
-- Returns { 'swapped' }, { 'overtaken' } if the copy cannot be completed, or { 'owed', output } while an output
-- that is switched on has yet to deliver an entry that its cursor would be moved past.

local function entries_after(id, ...)
  return redis.call('XRANGE', input.key, id and '(' .. id or '-', '+', ...)
end

local latest = entries_after(input.copiedUpTo)
if redis.call('XLEN', input.copy) ~= input.length or (latest[1] and not is_before(input.newest, latest[1][1])) then
  return { 'overtaken' }
end

local is_on = {}
for _, name in ipairs(cjson.decode(redis.call('HGET', meta, 'outputs') or '["diffs"]')) do
  is_on[name] = true
end
local behind = {}
for _, name in ipairs(input.followers) do
  local cursor = redis.call('HGET', prefix .. 'diff-cursors', name)
  if not cursor or is_before(cursor, input.newest) then
    local owed = is_on[name] and entries_after(cursor, 'COUNT', 1)[1]
    -- In the middle of a round, it has read its cursor and may be about to read the stream.
    if (owed and is_before(owed[1], input.newest)) or redis.call('EXISTS', prefix .. 'lock:' .. name) == 1 then
      return { 'owed', name }
    end
    behind[#behind + 1] = name
  end
end

for _, entry in ipairs(latest) do
  redis.call('XADD', input.copy, entry[1], unpack(entry[2]))
end
for _, name in ipairs(behind) do
  redis.call('HSET', prefix .. 'diff-cursors', name, input.newest)
  -- Fences out a holder that was paused for longer than its lease.
  redis.call('HDEL', prefix .. 'lease-holders', name)
end
redis.call('UNLINK', input.key)
redis.call('RENAME', input.copy, input.key)
redis.call('PERSIST', input.key)
return { 'swapped' }
