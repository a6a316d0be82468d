-- Reads entities, without the bookkeeping in their hashes.
--
-- input  a list of URNs
--
-- Returns for each the JSON of [edition, [slot, fact, recordedAt]..., reverse edges, the hash of its schema baselines],
-- or nothing if it is not loaded.

local FACT, STAMP, INCOMING = string.byte('fsi', 1, 3)

local function read(urn, edition)
  local fields = redis.call('HGETALL', prefix .. 'entity:' .. urn)
  local fact_positions, stamps, incoming = {}, {}, {}
  for i = 1, #fields, 2 do
    local kind = string.byte(fields[i])
    if kind == FACT then
      fact_positions[#fact_positions + 1] = i
    elseif kind == STAMP then
      stamps[string.sub(fields[i], 3)] = fields[i + 1]
    elseif kind == INCOMING then
      incoming[#incoming + 1] = cjson.encode(string.sub(fields[i], 3))
    end
  end
  local facts, schemas = {}, {}
  for i, position in ipairs(fact_positions) do
    local slot = string.sub(fields[position], 3)
    facts[i] = '[' .. cjson.encode(slot) .. ',' .. fields[position + 1] .. (stamps[slot] and ',' .. stamps[slot] or '') .. ']'
    if slot == 'schemaMetadata' then
      schemas = redis.call('HGETALL', prefix .. 'schemas:' .. urn)
    end
  end
  local baselines = #schemas > 0 and cjson.encode(schemas) or '[]'
  return '["' .. edition .. '",[' .. table.concat(facts, ',') .. '],[' .. table.concat(incoming, ',') .. '],' .. baselines .. ']'
end

local entities = {}
for i, edition in ipairs(editions_of(input)) do
  entities[i] = edition ~= '' and read(input[i], edition)
end
return entities
