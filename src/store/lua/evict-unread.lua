-- Forgets what was loaded of entities that no model reads any more. The next reader loads it again.
--
-- input.entities       { holder, everywhere }; the slots that are mirrored for the whole catalog stay
-- input.forgetBefore   a deleted entity's marks guard against replays of its events, and go once the log has dropped those
-- input.namesSeenSince the index of names forgets a dataset that no event or listing has shown since
--
-- Returns the entities that still have facts to compare with GMS.

-- Once the history of a model that is out of scope has aged out, it leaves its causes. One that was erased goes
-- altogether, unless an output still deals with it.
local function retire_if_over(model)
  local verdict = prefix .. 'verdict:' .. model
  local revision, report, reads, id, causes = unpack(redis.call('HMGET', verdict, 'revision', 'report', 'reads', 'id', 'causes'))
  local diff_id = redis.call('LINDEX', prefix .. 'history:' .. model, -1)
  if not revision or report or (diff_id and #redis.call('XRANGE', prefix .. 'diffs', diff_id, diff_id) > 0) then
    return
  end
  for _, cause in ipairs(cjson.decode(causes or '[]')) do
    set_hits(model, { [cause] = '' })
  end
  redis.call('HDEL', verdict, 'causes')
  local is_erased = entity_of(model).load == 'loaded' and not slot_of(model, 'key')[FACT]
  if not is_erased or redis.call('EXISTS', prefix .. 'slack:model:' .. model) == 1 or redis.call('ZSCORE', prefix .. 'due', model) then
    return
  end
  for _, urn in ipairs(cjson.decode(reads or '[]')) do
    redis.call('SREM', prefix .. 'read-by:' .. urn, id)
  end
  redis.call('HDEL', prefix .. 'model-urns', id or '')
  redis.call('DEL', verdict, prefix .. 'history:' .. model, prefix .. 'woken-by:' .. model, prefix .. 'deployments:' .. model)
  for _, set in ipairs({ 'models', 'slack:conclusive', 'writes:targets' }) do
    redis.call('SREM', prefix .. set, model)
  end
  redis.call('ZREM', prefix .. 'slack:due', model)
  redis.call('ZREM', prefix .. 'writes:due', model)
end

local function is_needed(urn)
  return redis.call('SISMEMBER', prefix .. 'models', urn) == 1
    or redis.call('EXISTS', prefix .. 'read-by:' .. urn, prefix .. 'claims:' .. urn) > 0
    or slot_of(urn, 'forbidden')[EDGES]
end

local function evict(urn, is_kept)
  for name, slot in pairs(edit(urn).slots) do
    if not is_kept[name] and not slot[RANK] then
      slot[FACT], slot[VERSION], slot[RECORDED_AT] = nil, nil, nil
    end
  end
  redis.call('ZREM', prefix .. 'refetch:failing', urn)
  -- A gate that has just read it must not commit, and a fetch in flight must not store.
  restamp(urn)
  edit(urn).load = nil
  touch(urn)
end

local function is_empty(urn)
  for _, slot in pairs(entity_of(urn).slots) do
    if slot[FACT] then
      return false
    end
  end
  return redis.call('HLEN', entity_key(urn)) == redis.call('HEXISTS', entity_key(urn), '#')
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
    has_fact = has_fact or slot_of(urn, slot)[FACT]
  end
  local load, doubted_at = entity_of(urn).load, entity_of(urn).doubted_at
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
    elseif not load and (doubted_at or 0) < tonumber(input.forgetBefore) and is_empty(urn) then
      entities[urn], edited[urn] = nil, nil
      redis.call('DEL', key)
    end
  end
end
save_and_wake()
return remaining
