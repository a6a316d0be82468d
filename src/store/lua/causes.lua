-- Stands before the scripts that change causes. `src/store/causes.ts` describes their keys.
local causes_version

-- `changed` gives, by id, the model's hits as JSON, or '' where it has none left.
local function set_hits(model, changed)
  for id, json in pairs(changed) do
    local key = prefix .. 'cause:' .. id
    causes_version = causes_version or redis.call('HINCRBY', meta, 'causesVersion', 1)
    if json == '' then
      redis.call('HDEL', key, model)
    else
      redis.call('HSET', key, model, json)
    end
    if json ~= '' or redis.call('EXISTS', key) == 1 then
      redis.call('ZADD', prefix .. 'causes', causes_version, id)
    else
      redis.call('ZREM', prefix .. 'causes', id)
    end
  end
end

