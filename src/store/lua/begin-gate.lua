-- Reads, at one instant, all that gating a model starts from.
--
-- input.model
-- input.meta, verdict  the fields wanted of the two hashes
--
-- Returns [those of meta, those of the verdict, its causes, the JSON list of what it last read, their editions with commas].

local key = prefix .. 'verdict:' .. input.model
local reads = redis.call('HGET', key, 'readers') or '[]'
return {
  redis.call('HMGET', meta, unpack(input.meta)),
  redis.call('HMGET', key, unpack(input.verdict)),
  redis.call('LRANGE', prefix .. 'causes:' .. input.model, 0, -1),
  reads,
  table.concat(editions_of(cjson.decode(reads)), ','),
}
