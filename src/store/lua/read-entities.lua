-- Reads entities, without their bookkeeping.
--
-- input  a list of URNs
--
-- Returns the revision now, and then for each entity the abbreviated JSON of [stamp, whether it has had upstreams,
-- [slot, fact, recordedAt]..., reverse edges, [from, until, since, columns]...], or nothing if it is not loaded. The last
-- are its schema baselines, with null for columns that are those of its schema now.
local function baselines_of(urn, schema)
  local fields, baselines = redis.call('HGETALL', prefix .. 'schemas:' .. urn), {}
  for i = 1, #fields, 2 do
    local columns = redis.call('HGET', prefix .. 'schema-columns', fields[i + 1])
    baselines[#baselines + 1] = '[' .. string.gsub(fields[i], ' ', ',') .. ',' .. (columns == schema and 'null' or columns) .. ']'
  end
  return baselines
end

local function read(urn)
  local entity = entity_of(urn)
  if entity.load ~= 'loaded' then
    return false
  end
  local facts, incoming = {}, {}
  for name, slot in pairs(entity.slots) do
    if slot[FACT] then
      local time = slot[RECORDED_AT] and string.format(',%.17g]', slot[RECORDED_AT]) or ']'
      facts[#facts + 1] = '[' .. cjson.encode(name) .. ',' .. slot[FACT] .. time
    end
  end
  for _, field in ipairs(redis.call('HKEYS', entity_key(urn))) do
    if field ~= '#' then
      incoming[#incoming + 1] = cjson.encode(string.sub(field, 3))
    end
  end
  local schema = slot_of(urn, 'schemaMetadata')[FACT]
  return string.format('[%d,%d,[', entity.stamp, redis.call('SISMEMBER', prefix .. 'had-upstreams', urn))
    .. table.concat(facts, ',')
    .. '],['
    .. table.concat(incoming, ',')
    .. '],['
    .. table.concat(schema and baselines_of(urn, schema) or {}, ',')
    .. ']]'
end

local reply = { redis.call('HGET', meta, 'counter') or '0' }
for i, urn in ipairs(input) do
  reply[i + 1] = read(urn)
end
return reply
