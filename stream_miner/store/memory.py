"""How much memory Redis has left, and whether it would evict to make room."""

from dataclasses import dataclass
from typing import Any

from redis.exceptions import ResponseError

from stream_miner.store.connection import Client, masters
from stream_miner.store.records import State

_MAX_REWRITTEN_BYTES = 256 * 2**20
_SPARE_BYTES = 2**20


@dataclass(frozen=True)
class Memory:
    used_bytes: int  # Over all shards.
    free_bytes: int | None  # On the fullest shard. None without a `maxmemory`.
    evicting_policy: str | None  # One that can drop any key.

    def is_tight(self, state: State) -> bool:
        """Whether just enough is left for a checkpoint: the journal as history, and the parts it rewrites."""
        needed = 2 * state.backlog_bytes + min(state.checkpoint_bytes, _MAX_REWRITTEN_BYTES) + _SPARE_BYTES
        return self.free_bytes is not None and self.free_bytes < needed


def read_memory(client: Client) -> Memory | None:
    """None if this user may not ask, or a managed service has taken the command away."""
    try:
        infos: list[Any] = [master.info("memory") for master in masters(client)]
    except ResponseError:
        return None
    free = [info["maxmemory"] - info.get("used_memory", 0) for info in infos if info.get("maxmemory")]
    policies = (info.get("maxmemory_policy", "") for info in infos)
    return Memory(
        sum(info.get("used_memory", 0) for info in infos),
        min(free, default=None),
        next((policy for policy in policies if policy.startswith("allkeys")), None),
    )
