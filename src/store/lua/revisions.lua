-- Stands before the scripts that change what gates have read.
--
-- `revisions` is a sorted set of the loaded entities that changed last, by the value of the counter in `meta` at which
-- each did. Workers evict their caches by it, and commits check it. Up to `revisionFloor` it is no longer complete.

local MAX_REVISIONS = 20000

-- An entry that starts with '~' makes workers read the entity again, and voids no commit.
local function log_revision(entry, revision)
  redis.call('ZADD', prefix .. 'revisions', revision, entry)
  if redis.call('ZCARD', prefix .. 'revisions') > MAX_REVISIONS + 1000 then
    local last_dropped = redis.call('ZRANGE', prefix .. 'revisions', -MAX_REVISIONS - 1, -MAX_REVISIONS - 1, 'WITHSCORES')[2]
    redis.call('ZREMRANGEBYSCORE', prefix .. 'revisions', '-inf', last_dropped)
    redis.call('HSET', meta, 'revisionFloor', last_dropped)
  end
end

