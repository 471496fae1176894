"""A deployment's keys: four that scripts change together, and immutable blobs.

The four share a hash tag. Blobs have none, so Redis Cluster spreads them over its shards.
"""

import secrets
import time
from collections.abc import Collection, Sequence
from typing import Any

from redis.cluster import RedisCluster
from redis.exceptions import OutOfMemoryError, ResponseError

from stream_miner.serialization.arrays import NewerFormatError
from stream_miner.store import scripts
from stream_miner.store.connection import Client
from stream_miner.store.records import FORMAT_VERSION, LostError, StaleError, damaged

BLOB_KINDS = ("bin", "history", "checkpoint")  # A journal batch, a part of the history, a cache.

_KEYS_PER_CALL = 500
_REPLICA_WAIT_MS = 1000


def random_word() -> str:
    """As long as a digest, so that it can begin a chain."""
    return secrets.token_hex(20)


def new_blob_name(kind: str) -> str:
    return f"{kind}:{secrets.token_hex(12)}"


class Keyspace:
    """Safe to share between threads. Any call can raise RedisError, and may have been applied even so."""

    def __init__(self, client: Client, name: str) -> None:
        self.client: Any = client
        self.prefix = f"{name}:"
        self._name = name
        self.tagged_prefix = f"{name}:{{{name}}}:"
        self._shared = [self.tagged_prefix + key for key in ("state", "journal", "manifest", "lease")]

    def run(self, script: str, *arguments: object, blobs: Sequence[str] = ()) -> Any:
        keys = self._shared + [self.prefix + blob for blob in blobs]
        try:
            return self.client.eval(script, len(keys), *keys, *arguments)
        except ResponseError as error:
            raise self._explain(error) from None

    def put(self, kind: str, data: bytes | memoryview, when_full: bool = False) -> str:
        """Store a blob under a new name. `when_full` lets a write that makes room pass `maxmemory`."""
        blob = new_blob_name(kind)
        try:
            self.put_as(blob, data)
        except OutOfMemoryError:
            if not when_full:
                raise
            self.client.eval(scripts.PUT_WHEN_FULL, 1, self.prefix + blob, data)
        return blob

    def put_as(self, blob: str, data: bytes | memoryview) -> None:
        self.client.set(self.prefix + blob, data)

    def get(self, blob: str) -> bytes:
        try:
            data: bytes | None = self.client.get(self.prefix + blob)
        except ResponseError as error:
            raise self._explain(error) from None
        if data is None:
            raise LostError(f"Redis does not hold {self.prefix}{blob}")
        return data

    def all_exist(self, blobs: Sequence[str]) -> bool:
        return all(self.client.exists(*keys) == len(keys) for keys in self._key_batches(blobs))

    def blobs(self) -> set[str]:
        """The blobs in Redis, whether the state names them or not. This scans the whole database."""
        return {name for name in self.names() if name.partition(":")[0] in BLOB_KINDS}

    def names(self) -> set[str]:
        """Every key of the deployment, without the prefix. No name of a deployment holds a colon."""
        keys = self.client.scan_iter(match=f"{self.prefix}*", count=1000)
        return {key.decode().removeprefix(self.prefix) for key in keys}

    def delete(self, names: Sequence[str]) -> None:
        for keys in self._key_batches(names):
            self.client.unlink(*keys)

    def discard(self, blobs: Sequence[str], gc_token: str) -> None:
        """Delete blobs that the state dropped under this GC token, unless Redis has gone back since."""
        if isinstance(self.client, RedisCluster):
            # No script reaches across shards. Instead, make sure that a failover cannot undo the token.
            self.await_replicas([self._name])
            self.delete(blobs)
            return
        for at in range(0, len(blobs), _KEYS_PER_CALL):
            self.run(scripts.DISCARD, gc_token, blobs=blobs[at : at + _KEYS_PER_CALL])

    def await_replicas(self, tags: Collection[str]) -> None:
        """On a cluster, give the replicas of these keys' shards time to get all that was written so far."""
        if not isinstance(self.client, RedisCluster):
            return  # One server loses its writes from the latest backwards, which the state is made for.
        client: Any = self.client
        for tag in {client.get_node_from_key(tag).name: tag for tag in tags}.values():
            master = client.get_redis_connection(client.get_node_from_key(tag))
            try:
                # WAIT covers only what its own connection wrote, and all before that.
                pipeline = master.pipeline(transaction=False).set(f"{self.prefix}{{{tag}}}:sync", 1, px=1)
                pipeline.wait(len(master.role()[2]), _REPLICA_WAIT_MS).execute()
            except ResponseError:
                # Managed services often lack WAIT or ROLE. Waiting out WAIT's time-out is just as safe.
                time.sleep(_REPLICA_WAIT_MS / 1000)
                return

    def _key_batches(self, names: Sequence[str]) -> list[list[str]]:
        keys = [self.prefix + name for name in names]
        return [keys[at : at + _KEYS_PER_CALL] for at in range(0, len(keys), _KEYS_PER_CALL)]

    def _explain(self, error: ResponseError) -> Exception:
        code, _, detail = str(error).partition(" ")
        if code == "STALE":
            return StaleError("the lease has passed on, or Redis has gone back")
        if code == "FORMAT" and detail.isdigit() and int(detail) > FORMAT_VERSION:
            return NewerFormatError(
                f"The state in {self._shared[0]} has format {detail}, and this version of Stream Miner "
                f"reads up to format {FORMAT_VERSION}. It was left as it is: upgrade Stream Miner."
            )
        if code in ("FORMAT", "WRONGTYPE") or code.startswith("user_script"):
            return damaged(f"the keys {self.prefix}*", error)
        return error
