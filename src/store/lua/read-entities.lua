-- Reads entities, without the bookkeeping in their hashes.
--
-- input  a list of URNs
--
-- Returns the revision now, and then for each entity the JSON of [stamp, whether it has had upstreams,
-- [slot, fact, recordedAt]..., reverse edges, the hash of its schema baselines], or nothing if it is not loaded.

local FACT, RECORDED, INCOMING, MARK = string.byte('fsi#', 1, 4)

local function read(urn)
  local fields = redis.call('HGETALL', prefix .. 'entity:' .. urn)
  local fact_positions, times, incoming, marks = {}, {}, {}, {}
  for i = 1, #fields, 2 do
    local kind = string.byte(fields[i])
    if kind == FACT then
      fact_positions[#fact_positions + 1] = i
    elseif kind == RECORDED then
      times[string.sub(fields[i], 3)] = fields[i + 1]
    elseif kind == INCOMING then
      incoming[#incoming + 1] = cjson.encode(string.sub(fields[i], 3))
    elseif kind == MARK then
      marks[fields[i]] = fields[i + 1]
    end
  end
  if marks['#load'] ~= 'loaded' then
    return false
  end
  local facts, schemas = {}, {}
  for i, position in ipairs(fact_positions) do
    local slot = string.sub(fields[position], 3)
    facts[i] = '[' .. cjson.encode(slot) .. ',' .. fields[position + 1] .. (times[slot] and ',' .. times[slot] or '') .. ']'
    if slot == 'schemaMetadata' then
      schemas = redis.call('HGETALL', prefix .. 'schemas:' .. urn)
    end
  end
  return '[' .. table.concat({
    marks['#stamp'] or 0,
    redis.call('SISMEMBER', prefix .. 'had-upstreams', urn),
    '[' .. table.concat(facts, ',') .. ']',
    '[' .. table.concat(incoming, ',') .. ']',
    #schemas > 0 and cjson.encode(schemas) or '[]',
  }, ',') .. ']'
end

local reply = { redis.call('HGET', meta, 'counter') or '0' }
for i, urn in ipairs(input) do
  reply[i + 1] = read(urn)
end
return reply
