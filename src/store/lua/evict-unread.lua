-- Forgets what was loaded of entities that no model reads any more. The next reader loads it again.
--
-- input.entities       { holder, everywhere }; the slots that are mirrored for the whole catalog stay
-- input.forgetBefore   a deleted entity's marks guard against replays of its events, and go once the log has dropped those
-- input.namesSeenSince the index of names forgets a dataset that no event or listing has shown since
--
-- Returns the entities that still have facts to compare with GMS.

-- A model that was erased, once its history has aged out and no output still deals with it.
local function retire_if_over(model)
  local verdict = prefix .. 'verdict:' .. model
  local revision, report, reads, id = unpack(redis.call('HMGET', verdict, 'revision', 'report', 'reads', 'id'))
  local diff_id = redis.call('LINDEX', prefix .. 'history:' .. model, -1)
  local load, exists = unpack(redis.call('HMGET', entity_key(model), '#load', 'f:key'))
  if
    not revision
    or report
    or exists
    or load ~= 'loaded'
    or (diff_id and #redis.call('XRANGE', prefix .. 'diffs', diff_id, diff_id) > 0)
    or redis.call('EXISTS', prefix .. 'slack:model:' .. model) == 1
    or redis.call('ZSCORE', prefix .. 'due', model)
  then
    return
  end
  for _, urn in ipairs(cjson.decode(reads or '[]')) do
    redis.call('SREM', prefix .. 'read-by:' .. urn, id)
  end
  redis.call('HDEL', prefix .. 'model-urns', id or '')
  redis.call('DEL', verdict, prefix .. 'history:' .. model, prefix .. 'causes:' .. model, prefix .. 'deployments:' .. model)
  for _, set in ipairs({ 'models', 'slack:conclusive', 'writes:targets' }) do
    redis.call('SREM', prefix .. set, model)
  end
  redis.call('ZREM', prefix .. 'slack:due', model)
  redis.call('ZREM', prefix .. 'writes:due', model)
end

local function is_needed(urn)
  return redis.call('SISMEMBER', prefix .. 'models', urn) == 1
    or redis.call('EXISTS', prefix .. 'read-by:' .. urn, prefix .. 'claims:' .. urn) > 0
    or redis.call('HEXISTS', entity_key(urn), 'o:forbidden') == 1
end

local function evict(urn, is_kept)
  local key = entity_key(urn)
  for _, field in ipairs(redis.call('HKEYS', key)) do
    local slot = string.match(field, '^[fvs]:(.*)')
    if slot and not is_kept[slot] and redis.call('HEXISTS', key, 'r:' .. slot) == 0 then
      redis.call('HDEL', key, field)
    end
  end
  redis.call('ZREM', prefix .. 'refetch:failing', urn)
  -- A gate that has just read it must not commit, and a fetch in flight must not store.
  restamp(urn)
  redis.call('HDEL', key, '#load')
  redis.call('HINCRBY', key, '#touched', 1)
end

local function holds(urn, pattern)
  for _, field in ipairs(redis.call('HKEYS', entity_key(urn))) do
    if string.match(field, pattern) then
      return true
    end
  end
  return false
end

local function forget_old_names(lookup)
  local fields = redis.call('HGETALL', entity_key(lookup))
  for i = 1, #fields, 2 do
    if string.find(fields[i], '^i:namesakes ') and tonumber(fields[i + 1]) < tonumber(input.namesSeenSince) then
      redis.call('HDEL', entity_key(lookup), fields[i])
      wake('read-by', lookup)
    end
  end
end

local remaining = {}
for _, each in ipairs(input.entities) do
  local urn, key = each.holder, entity_key(each.holder)
  local is_kept, has_fact = {}, false
  for _, slot in ipairs(each.everywhere) do
    is_kept[slot] = true
    has_fact = has_fact or redis.call('HEXISTS', key, 'f:' .. slot) == 1
  end
  local load, doubted_at = unpack(redis.call('HMGET', key, '#load', '#doubt'))
  if is_model(urn) then
    retire_if_over(urn)
  elseif string.find(urn, '^urn:regate:table%-name:') then
    forget_old_names(urn)
  end
  if is_needed(urn) then
    remaining[#remaining + 1] = urn
  else
    if load then
      evict(urn, is_kept)
    end
    if has_fact then
      remaining[#remaining + 1] = urn
    elseif not load and tonumber(doubted_at or 0) < tonumber(input.forgetBefore) and not holds(urn, '^[fi]:') then
      redis.call('DEL', key)
    end
  end
end
mark_woken_models_due()
return remaining
