-- Stores the verdicts of a batch, with their causes, reads and timers, and appends their diffs.
--
-- input.policyHash, waiversVersion, now
-- input.began    the revision when the batch began
-- input.checked  the revision up to which the caller has compared the reads with the log of revisions
-- input.force    commit over changed reads and leave the model due, so that a hot key cannot starve it
-- input.commits  each with:
--   model, evaluatedAt, nextAt, isConclusive, newlyWithUpstreams
--   revision       of the stored verdict when the gate began, so that of two gates that overlap only one commits
--   isStale        the caller has seen one of its reads change
--   reads          { list, added, removed }, if they are not those of the stored verdict
--   awaitsWrites   a JSON list
--   lineage        { value, digest }, if it has changed
--   result         { report, plan, verdict, causes, claims, digest }, if it has changed; no report for a model out of scope
--   summary        JSON, if the model is in scope and either of those has changed
--   diff, isWritable
--
-- Returns for each 'committed', 'conflict' (a read changed), 'superseded' (another gate has committed since
-- this one began, and has left the model due if need be), 'policy-changed' or 'refused' (a command failed).

local policy_hash, waivers_version, floor, backlog_counter =
  unpack(redis.call('HMGET', meta, 'policyHash', 'waiversVersion', 'revisionFloor', 'backlogCounter'))
local is_same_policy = policy_hash == input.policyHash and (waivers_version or '0') == input.waiversVersion
local is_log_whole = tonumber(floor or 0) <= tonumber(input.checked)

local has_changed, stale_ids = {}, {}
local stored, ids = {}, {}
for i, commit in ipairs(input.commits) do
  stored[i] = redis.call('HMGET', prefix .. 'verdict:' .. commit.model, 'revision', 'id', 'awaits')
  ids[i] = stored[i][2] or 0
end
for _, urn in ipairs(redis.call('ZRANGEBYSCORE', prefix .. 'revisions', '(' .. input.checked, '+inf')) do
  has_changed[urn] = true
  for i, is_reader in ipairs(redis.call('SMISMEMBER', prefix .. 'read-by:' .. urn, unpack(ids))) do
    stale_ids[ids[i]] = stale_ids[ids[i]] or is_reader == 1
  end
end

local function are_reads_current(commit, id)
  if commit.isStale or stale_ids[id] or not is_log_whole then
    return false
  end
  for _, urn in ipairs(commit.reads and commit.reads.added or {}) do
    if has_changed[urn] then
      return false
    end
  end
  return true
end

local function subscribe(command, audience, urns, id)
  for _, urn in ipairs(urns) do
    redis.call(command, prefix .. audience .. ':' .. urn, id)
  end
end

-- An asset is tagged, and an incident open, for as long as any model claims it.
local function set_claims(model, key, claims)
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

local function store_result(model, key, result)
  if result.report then
    redis.call('HSET', key, 'report', result.report, 'plan', result.plan, 'verdict', result.verdict, 'digest', result.digest)
  else
    redis.call('HDEL', key, 'report', 'plan', 'verdict', 'lineage', 'lineageDigest')
    redis.call('HSET', key, 'digest', result.digest)
  end
  set_hits(model, result.causes.changed)
  redis.call('HSET', key, 'causes', result.causes.ids)
  set_claims(model, key, result.claims)
end

local function store_summary(model, summary)
  if (redis.call('HGET', prefix .. 'summaries', model) or nil) == summary then
    return
  end
  if summary then
    redis.call('HSET', prefix .. 'summaries', model, summary)
  else
    redis.call('HDEL', prefix .. 'summaries', model)
  end
  redis.call('HINCRBY', meta, 'summariesVersion', 1)
end

local function append_diff(commit, key)
  local id =
    redis.call('XADD', prefix .. 'diffs', 'MAXLEN', '~', 100000, '*', 'diff', commit.diff, 'writable', commit.isWritable and 1 or 0)
  redis.call('HSET', key, 'diffId', id, 'changedAt', commit.evaluatedAt, 'changedUnder', input.policyHash)
  if redis.call('RPUSH', prefix .. 'history:' .. commit.model, id) > 1000 then
    redis.call('LTRIM', prefix .. 'history:' .. commit.model, -1000, -1)
  end
end

local committed = {}
local function store(commit, revision, id, awaits)
  local model, key = commit.model, prefix .. 'verdict:' .. commit.model
  if not is_same_policy then
    return 'policy-changed'
  end
  if (revision or '0') ~= commit.revision then
    return 'superseded'
  end
  local next_revision = tonumber(revision or 0) + 1
  local is_current = are_reads_current(commit, id)
  if not is_current and not input.force then
    return 'conflict'
  end

  if not id then
    id = redis.call('HINCRBY', meta, 'modelIds', 1)
    redis.call('HSET', prefix .. 'model-urns', id, model)
  end
  if commit.reads then
    subscribe('SREM', 'read-by', commit.reads.removed, id)
    subscribe('SADD', 'read-by', commit.reads.added, id)
    redis.call('HSET', key, 'reads', commit.reads.list)
  end
  if awaits ~= commit.awaitsWrites then
    subscribe('SREM', 'awaited-by', cjson.decode(awaits or '[]'), id)
    subscribe('SADD', 'awaited-by', cjson.decode(commit.awaitsWrites), id)
  end
  redis.call('HSET', key, 'id', id, 'revision', next_revision, 'evaluatedAt', commit.evaluatedAt,
    'policyHash', input.policyHash, 'waiversVersion', input.waiversVersion, 'awaits', commit.awaitsWrites)
  if commit.isConclusive then
    redis.call('HSET', key, 'wasConclusive', 1)
  end
  if commit.lineage then
    redis.call('HSET', key, 'lineage', commit.lineage.value, 'lineageDigest', commit.lineage.digest)
  end
  if commit.result then
    if redis.call('HGET', key, 'verdict') ~= commit.result.verdict then
      redis.call('HSET', key, 'verdictSince', commit.evaluatedAt)
    end
    store_result(model, key, commit.result)
  end
  -- A model that is out of scope from the start may still carry our tags from before a wipe.
  if commit.result or commit.lineage then
    store_summary(model, commit.summary)
    redis.call('ZADD', prefix .. 'slack:due', 'LT', input.now, model)
    wake_writer(model)
  end
  if commit.diff then
    append_diff(commit, key)
  end
  committed[#committed + 1] = model
  if is_current or tonumber(input.began) >= tonumber(backlog_counter or 0) then
    redis.call('SREM', prefix .. 'backlog', model)
  end

  if not is_current then
    redis.call('ZADD', prefix .. 'due', input.now, model)
    announce('gate')
    return 'committed'
  end
  for _, urn in ipairs(commit.newlyWithUpstreams) do
    if redis.call('SADD', prefix .. 'had-upstreams', urn) == 1 then
      log_revision('~' .. urn, redis.call('HINCRBY', meta, 'counter', 1))
    end
  end
  redis.call('DEL', prefix .. 'woken-by:' .. model)
  redis.call('HSET', key, 'timerAt', commit.nextAt or '')
  if commit.nextAt then
    redis.call('ZADD', prefix .. 'due', commit.nextAt, model)
  else
    redis.call('ZREM', prefix .. 'due', model)
  end
  return 'committed'
end

local outcomes = {}
for i, commit in ipairs(input.commits) do
  -- One model's damaged record must not hold up the rest of its batch.
  local is_stored, outcome = pcall(store, commit, unpack(stored[i]))
  outcomes[i] = is_stored and outcome or 'refused'
end
if #committed > 0 then
  redis.call('SREM', prefix .. 'unchecked', unpack(committed))
  redis.call('ZREM', prefix .. 'failing', unpack(committed))
end
return outcomes
