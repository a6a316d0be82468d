-- Stores a model's verdict, reads and timer, and appends its diff, if nothing that it read has changed.
--
-- input.model, policyHash, evaluatedAt
-- input.revision      of the stored verdict when the gate began, so that of two gates that overlap only one commits
-- input.counter       the stamp counter when the evaluation began
-- input.stamps        of every entity read, in the order of the reads
-- input.force         commit over changed reads and leave the model due, so that a hot key cannot starve it
-- input.reads, awaitsWrites   JSON lists; no reads if they are those of the stored verdict
-- input.report, diff          JSON; no report for a model out of scope, no diff for an equal verdict
-- input.plan, claims          JSON: what may be written to DataHub, and its claims as JSON by target
-- input.waiversVersion        of the stored waivers that it was gated with
-- input.isWritable, isConclusive, newlyWithUpstreams, nextAt
--
-- Returns 'committed', 'conflict' (a read changed), 'superseded' (another worker is ahead) or 'policy-changed'.

local model = input.model
local key = prefix .. 'verdict:' .. model
local revision, counter, report, plan = unpack(redis.call('HMGET', key, 'revision', 'counter', 'report', 'plan'))

if
  redis.call('HGET', meta, 'policyHash') ~= input.policyHash
  or (redis.call('HGET', meta, 'waiversVersion') or '0') ~= input.waiversVersion
then
  return 'policy-changed'
end
if (revision or '0') ~= input.revision then
  return 'superseded'
end

local function are_reads_current()
  if (redis.call('HGET', meta, 'counter') or '0') == input.counter then
    return true
  end
  for i, urn in ipairs(cjson.decode(input.reads or redis.call('HGET', key, 'readers'))) do
    local marks = redis.call('HMGET', prefix .. 'entity:' .. urn, '#stamp', '#load')
    if (marks[1] or '0') ~= input.stamps[i] or not marks[2] then
      return false
    end
  end
  return true
end
local is_current = are_reads_current()
if not is_current and not input.force then
  return 'conflict'
end
if not is_current and tonumber(counter or 0) > tonumber(input.counter) then
  return 'superseded'
end

local function subscribe(audience, urns)
  local stored = redis.call('HGET', key, audience)
  if stored == urns then
    return
  end
  local obsolete = {}
  for _, urn in ipairs(cjson.decode(stored or '[]')) do
    obsolete[urn] = true
  end
  for _, urn in ipairs(cjson.decode(urns)) do
    if not obsolete[urn] then
      redis.call('SADD', prefix .. audience .. ':' .. urn, model)
    end
    obsolete[urn] = nil
  end
  for urn in pairs(obsolete) do
    redis.call('SREM', prefix .. audience .. ':' .. urn, model)
  end
  redis.call('HSET', key, audience, urns)
end
if input.reads then
  subscribe('readers', input.reads)
end
subscribe('awaiting-write', input.awaitsWrites)

redis.call('HINCRBY', key, 'revision', 1)
redis.call('HSET', key, 'evaluatedAt', input.evaluatedAt, 'counter', input.counter, 'policyHash', input.policyHash)
if input.isConclusive then
  redis.call('HSET', key, 'wasConclusive', 1)
end
redis.call('HSET', key, 'waiversVersion', input.waiversVersion)

-- An asset is tagged, and an incident open, for as long as any model claims it.
local function set_claims(claims)
  for _, target in ipairs(cjson.decode(redis.call('HGET', key, 'claimed') or '[]')) do
    if not claims[target] then
      redis.call('HDEL', prefix .. 'claims:' .. target, model)
      wake_writer(target)
    end
  end
  local targets = {}
  for target, json in pairs(claims) do
    targets[#targets + 1] = target
    if redis.call('HGET', prefix .. 'claims:' .. target, model) ~= json then
      redis.call('HSET', prefix .. 'claims:' .. target, model, json)
      wake_writer(target)
    end
  end
  redis.call('HSET', key, 'claimed', cjson.encode(targets))
end

-- A model that is out of scope from the start may still carry our tags from before a wipe.
if not revision or report ~= (input.report or false) or plan ~= (input.plan or false) then
  if input.report then
    redis.call('HSET', key, 'report', input.report, 'plan', input.plan, 'verdict', input.verdict)
  else
    redis.call('HDEL', key, 'report', 'plan', 'verdict')
  end
  set_claims(input.claims)
  redis.call('ZADD', prefix .. 'slack:due', 'LT', input.now, model)
  wake_writer(model)
end
if input.diff then
  local id =
    redis.call('XADD', prefix .. 'diffs', 'MAXLEN', '~', 100000, '*', 'diff', input.diff, 'writable', input.isWritable and 1 or 0)
  redis.call('HSET', key, 'diffId', id, 'changedAt', input.evaluatedAt, 'changedUnder', input.policyHash)
  redis.call('RPUSH', prefix .. 'history:' .. model, id)
  redis.call('LTRIM', prefix .. 'history:' .. model, -1000, -1)
end
redis.call('SREM', prefix .. 'unchecked', model)
redis.call('ZREM', prefix .. 'failing', model)
if is_current or tonumber(input.counter) >= tonumber(redis.call('HGET', meta, 'backlogCounter') or 0) then
  redis.call('SREM', prefix .. 'backlog', model)
end

if not is_current then
  redis.call('ZADD', prefix .. 'due', input.now, model)
  announce('gate')
  return 'committed'
end
for _, urn in ipairs(input.newlyWithUpstreams) do
  redis.call('SADD', prefix .. 'had-upstreams', urn)
end
redis.call('DEL', prefix .. 'causes:' .. model)
redis.call('HSET', key, 'timerAt', input.nextAt or '')
if input.nextAt then
  redis.call('ZADD', prefix .. 'due', input.nextAt, model)
else
  redis.call('ZREM', prefix .. 'due', model)
end
return 'committed'
