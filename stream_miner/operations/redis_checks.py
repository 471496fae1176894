"""Whether Redis can keep a deployment's state. Nothing is written."""

from collections.abc import Iterator
from typing import Any

from redis import Redis
from redis.exceptions import NoPermissionError, ResponseError

from stream_miner.operations.findings import Finding
from stream_miner.operations.servers import Servers
from stream_miner.store.connection import describe, masters

OLDEST_VERSION = 7  # The first whose scripts declare flags.
LEAST_FREE_SHARE = 0.2

# Each command that the service and its tools need, with arguments of the right number. K stands for a key.
COMMANDS = (
    *("DEL K", "EXISTS K", "GET K", "SET K 0", "UNLINK K", "PEXPIRE K 0", "SCAN 0", "PEXPIRETIME K"),
    *("HGET K 0", "HMGET K 0", "HGETALL K", "HSET K 0 0", "HDEL K 0", "HINCRBY K 0 0"),
    *("LINDEX K 0", "LLEN K", "LRANGE K 0 0", "LTRIM K 0 0", "RPOP K", "RPUSH K 0"),
    *("BLPOP K 0", "LREM K 0 0", "SADD K 0", "SMEMBERS K"),
)

_NEEDED_INFO = {"role", "used_memory", "maxmemory_policy", "aof_enabled"}
_MAY_RUN = "#!lua flags=no-writes\nreturn redis.acl_check_cmd(unpack(ARGV)) and 1 or 0"


def check_redis(servers: Servers) -> Iterator[Finding]:
    settings = servers.settings
    all_masters = masters(servers.store.keys.client)
    for number, master in enumerate(all_masters, 1):
        shard = f" (shard {number} of {len(all_masters)})" * (len(all_masters) > 1)
        where = f"Redis at {describe(settings.redis)}{shard}"
        try:
            info: Any = master.info()
        except ResponseError:
            info = {}
        version = str(info.get("redis_version", ""))
        if version and int(version.partition(".")[0]) < OLDEST_VERSION:
            yield Finding("fault", f"{where} is version {version}.", "Use 7.0 or later.")
            continue
        if version and info.keys() >= _NEEDED_INFO:
            yield Finding("ok", f"{where} answers, and is version {version}.")
            yield from _check_server(info)
        else:
            remedy = "Allow INFO, or make sure that it persists its data and has maxmemory-policy noeviction."
            yield Finding("warning", f"{where} hides its memory, eviction and persistence.", remedy)
        yield _check_permissions(master, servers.store.keys.prefix)


def _check_server(info: dict[str, Any]) -> Iterator[Finding]:
    if info["role"] != "master":
        yield Finding("fault", "It is a replica.", "Point redis.url at the master, or set redis.sentinels.")
    if "err" in (info.get("aof_last_write_status"), info.get("rdb_last_bgsave_status")):
        yield Finding("fault", "Its last write to disk failed.", "Look at its log and its free disk space.")
    elif info.get("aof_enabled"):
        yield Finding("ok", "It keeps an append-only file.")
    else:
        fact = "It keeps no append-only file, so a restart loses history that Kafka may no longer hold."
        yield Finding("warning", fact, "Set appendonly yes.")
    policy = info.get("maxmemory_policy", "")
    if policy.startswith("allkeys"):
        yield Finding("fault", f"Its maxmemory-policy {policy} would evict history.", "Set noeviction.")
    else:
        yield Finding("ok", f"Its maxmemory-policy {policy} evicts no history.")
    if (limit := info.get("maxmemory")) and info["used_memory"] > (1 - LEAST_FREE_SHARE) * limit:
        yield Finding(
            "fault" if info["used_memory"] >= limit else "warning",
            f"It uses {info['used_memory'] / limit:.0%} of its maxmemory, and ingest pauses when it is full.",
            "Raise maxmemory, or set a mining window.",
        )


def _check_permissions(master: Redis, prefix: str) -> Finding:
    remedy = f"Allow them on the keys ~{prefix}*."
    commands = [command.split() for command in COMMANDS]
    try:
        denied = [
            name
            for name, *arguments in commands
            if not master.eval(_MAY_RUN, 0, name, *(word.replace("K", f"{prefix}key") for word in arguments))
        ]
    except NoPermissionError:
        denied = ["EVAL"]
    if denied:
        return Finding("fault", f"This user may not run these commands: {', '.join(denied)}.", remedy)
    return Finding("ok", "This user may run every command needed.")
