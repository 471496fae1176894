"""The Lua scripts through which the state is read and changed.

Lua does not roll back, so each script checks all it needs before its first write. A full Redis refuses a
script whole unless it has `allow-oom`, which those have that keep the lease or make room.
"""

from stream_miner.store.records import FORMAT_VERSION

# Every script begins with this. ARGV[1] is the caller's lease token, where the script needs one.
# The state's field 'seal' holds the GC token.
_PRELUDE = f"""
local state, journal, manifest, lease = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local function field(name) return redis.call('HGET', state, name) end
local started = redis.call('EXISTS', state) == 1
local format = tonumber(field('format') or '') or 0
if started and (format < 1 or format > {FORMAT_VERSION}) then
  return redis.error_reply('FORMAT ' .. tostring(field('format')))
end
local STALE = redis.error_reply('STALE')
local function holds_lease() return redis.call('GET', lease) == ARGV[1] end
-- How many of the journal's entries lie before this position; nil if the journal does not pass through it.
local function entries_before(sequence, digest)
  if not started then return nil end
  local count = tonumber(sequence) - tonumber(field('base_sequence'))
  if count < 0 then return nil end
  local found = count == 0 and field('base_digest') or redis.call('LINDEX', journal, count - 1)
  if found and string.sub(found, 1, 40) == digest then return count end
end
"""


def _script(flags: str, body: str) -> str:
    return f"#!lua flags={flags}{_PRELUDE}{body}"


STATE = _script("no-writes", "return {redis.call('HGETALL', state), redis.call('GET', lease) or ''}")

SNAPSHOT = _script(
    "no-writes",
    """
local lines = redis.call('LRANGE', journal, 0, -1)
return {redis.call('HGETALL', state), redis.call('GET', manifest) or '', lines}
""",
)

# token (empty: only if there is no state), fields as JSON, manifest, journal lines…
INSTALL = _script(
    "",
    """
if ARGV[1] == '' and started then return 0 end
if ARGV[1] ~= '' and not holds_lease() then return STALE end
redis.call('DEL', state, journal)
for name, value in pairs(cjson.decode(ARGV[2])) do redis.call('HSET', state, name, value) end
redis.call('SET', manifest, ARGV[3])
for line = 4, #ARGV do redis.call('RPUSH', journal, ARGV[line]) end
return 1
""",
)

# epoch, entry. An entry's blob is written first, and a full Redis refuses that.
APPEND = _script(
    "allow-oom",
    """
if field('epoch') ~= ARGV[1] then return 0 end
local entry = cjson.decode(ARGV[2])
for _, move in ipairs(entry.moves) do
  if (field(move[1]) or '') ~= move[2] then return 0 end
end
if entry.bin ~= '' then
  local digest = redis.sha1hex(field('digest') .. ARGV[2])
  redis.call('RPUSH', journal, digest .. ' ' .. ARGV[2])
  redis.call('HSET', state, 'digest', digest)
  redis.call('HINCRBY', state, 'sequence', 1)
  redis.call('HINCRBY', state, 'baskets', entry.baskets)
  redis.call('HINCRBY', state, 'size_bytes', entry.size_bytes)
end
for _, move in ipairs(entry.moves) do redis.call('HSET', state, move[1], move[3]) end
return 1
""",
)

# token, sequence, digest, most lines
READ = _script(
    "no-writes",
    """
local count = entries_before(ARGV[2], ARGV[3])
if not (holds_lease() and count) then return STALE end
return {field('sequence'), redis.call('LRANGE', journal, count, count + ARGV[4] - 1)}
""",
)

# token, sequence, digest, baskets, bytes
REWIND = _script(
    "allow-oom",
    """
local count = entries_before(ARGV[2], ARGV[3])
if not (holds_lease() and count) then return STALE end
for _ = count + 1, redis.call('LLEN', journal) do
  for _, move in ipairs(cjson.decode(string.sub(redis.call('RPOP', journal), 42)).moves) do
    redis.call('HSET', state, move[1], move[2])
  end
end
redis.call('HSET', state, 'sequence', ARGV[2], 'digest', ARGV[3], 'baskets', ARGV[4], 'size_bytes', ARGV[5])
""",
)

# token, sequence, digest, GC token, manifest, then fields and values. Returns the manifest that it replaced.
CHECKPOINT = _script(
    "allow-oom",
    """
local count = entries_before(ARGV[2], ARGV[3])
if not (holds_lease() and count and field('seal') == ARGV[4]) then return STALE end
redis.call('HSET', state, unpack(ARGV, 6))
redis.call('LTRIM', journal, count, -1)
return redis.call('SET', manifest, ARGV[5], 'GET') or ''
""",
)

# token, then fields and values
SET_FIELDS = _script(
    "allow-oom",
    """
if not (holds_lease() and started) then return STALE end
redis.call('HSET', state, unpack(ARGV, 2))
""",
)

# GC token; the blobs are the keys after the usual four
DISCARD = _script("allow-oom", "if field('seal') == ARGV[1] then redis.call('UNLINK', unpack(KEYS, 5)) end")

# request
REQUEST_PURGE = _script(
    "allow-oom", "if started then redis.call('HSET', state, 'purge_request', ARGV[1]) end"
)

# data; the blob is the only key. It has no prelude, as blobs lie on any shard.
PUT_WHEN_FULL = "#!lua flags=allow-oom\nredis.call('SET', KEYS[1], ARGV[1])"

# token, milliseconds
ACQUIRE = _script(
    "allow-oom",
    """
redis.call('PEXPIRE', lease, ARGV[2], 'NX')  -- One restored from a backup may have lost its time to live.
return (redis.call('SET', lease, ARGV[1], 'NX', 'PX', ARGV[2]) or holds_lease()) and 1 or 0
""",
)
RENEW = _script("allow-oom", "return holds_lease() and redis.call('PEXPIRE', lease, ARGV[2]) or 0")

# token
CHECK_LEASE = _script("no-writes", "if not holds_lease() then return STALE end")
RELEASE = _script("allow-oom", "if holds_lease() then redis.call('DEL', lease) end")
