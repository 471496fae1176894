"""Checkpoints: the miner's state as named parts, each in blobs of bounded size."""

import logging
from collections import UserDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from redis.exceptions import RedisError

from stream_miner.mining.history.parts import Arrays, Part
from stream_miner.serialization.arrays import DamagedError, NewerFormatError, pack, unpack
from stream_miner.store.connection import UNAVAILABLE
from stream_miner.store.keyspace import Keyspace
from stream_miner.store.records import (
    CACHE_PARTS,
    LostError,
    Manifest,
    Position,
    StaleError,
    StoredPart,
    damaged,
    digest_of,
)
from stream_miner.store.store import Store

CHUNK_BYTES = 2**20

log = logging.getLogger(__name__)


def unpack_blobs(keys: Keyspace, blobs: Sequence[str]) -> Arrays:
    """The arrays in these blobs. Errors name the keys."""
    data = b"".join(map(keys.get, blobs))
    where = keys.prefix + blobs[0] + " and the blobs after it" * (len(blobs) > 1)
    try:
        return unpack(data)
    except NewerFormatError as error:
        raise NewerFormatError(f"{where} was left as it is: {error}. Upgrade Stream Miner.") from None
    except DamagedError as error:
        raise damaged(where, error) from None


class StoredParts(UserDict[str, Any]):
    """A checkpoint's parts, read from Redis when asked for. A cache that cannot be read is left out."""

    def __init__(self, keys: Keyspace, manifest: Manifest) -> None:
        super().__init__(manifest.parts)
        self._keys = keys
        self._fetched: dict[str, Arrays] = {}
        for name in sorted(manifest.parts.keys() & CACHE_PARTS):
            try:
                self._fetched[name] = self[name]
            except (DamagedError, LostError):
                log.warning("The checkpoint's %s are damaged: they will be rebuilt from history.", name)
                del self[name]

    def __getitem__(self, name: str) -> Arrays:
        return self._fetched.pop(name, None) or unpack_blobs(self._keys, self.data[name].blobs)


class CheckpointWriter:
    """Writes the checkpoints of one engine, and of each only the parts that changed.

    It is also the engine's spill store: history that leaves memory is written in a checkpoint's form.
    """

    def __init__(self, store: Store, token: str, last: Manifest) -> None:
        self._blobs: set[str] = set()  # All that it has written or taken over, and not deleted.
        self._store, self._token = store, token
        self._parts = dict(last.parts)
        self._spilled: WeakKeyDictionary[Callable[[], Arrays], StoredPart] = WeakKeyDictionary()

    @property
    def spilled_blobs(self) -> set[str]:
        """The engine may still read these, whether a checkpoint names them or not."""
        return {blob for part in self._spilled.values() for blob in part.blobs}

    def adopt(self, restored: Mapping[str, Part]) -> bool:
        """Keep the last checkpoint's parts that restoring left unchanged. False if it changed history."""
        tokens = {name: _token_of(part) for name, part in restored.items()}
        stored, self._parts = (
            self._parts,
            {name: part for name, part in self._parts.items() if tokens.get(name) == part.token},
        )
        return stored.keys() - CACHE_PARTS <= self._parts.keys()

    def put(self, name: str, part: Part) -> Callable[[], Arrays]:
        """Spill a part. It stays in Redis while the engine keeps the function that reads it."""
        with _engine_is_lost_in_an_outage():
            stored, keys = self._write(name, part), self._store.keys

        def read() -> Arrays:
            with _engine_is_lost_in_an_outage():
                return unpack_blobs(keys, stored.blobs)

        self._spilled[read] = stored
        return read

    def save(self, parts: Mapping[str, Part], position: Position, covered_batches: Sequence[str]) -> None:
        """The last checkpoint stands until this one is whole. Then it is deleted, with its batches."""
        keys = self._store.keys
        while True:
            self._parts = {name: self._write(name, part) for name, part in parts.items()}
            manifest = Manifest(position, self._parts)
            keys.await_replicas([keys.prefix + blob for blob in manifest.blobs])
            # Redis may roll back during a checkpoint. The GC token is written after the blobs, so if it
            # survives until the switch, they did too.
            gc_token = self._store.new_gc_token(self._token)
            if keys.all_exist(manifest.blobs):
                break
            self._parts = {name: part for name, part in self._parts.items() if keys.all_exist(part.blobs)}
        gc_token, old_blobs = self._store.switch_checkpoint(self._token, gc_token, manifest)
        self._blobs.update(old_blobs)
        unused = self._blobs.difference(manifest.blobs, self.spilled_blobs)
        keys.discard([*sorted(unused), *covered_batches], gc_token)
        self._blobs -= unused

    def _write(self, name: str, part: Part) -> StoredPart:
        if name not in self._parts or self._parts[name].token != _token_of(part):
            self._parts[name] = store_part(name, part, partial(self._store.keys.put, when_full=True))
        self._blobs.update(self._parts[name].blobs)
        return self._parts[name]


def store_part(name: str, part: Part, put: Callable[[str, memoryview], str]) -> StoredPart:
    """`put` stores a blob of a kind, and returns its name."""
    data, kind = memoryview(pack(part.arrays())), "checkpoint" if name in CACHE_PARTS else "history"
    blobs = tuple(put(kind, data[at : at + CHUNK_BYTES]) for at in range(0, len(data), CHUNK_BYTES))
    return StoredPart(_token_of(part), blobs, len(data))


def _token_of(part: Part) -> str:
    return digest_of(repr(part.token))


@contextmanager
def _engine_is_lost_in_an_outage() -> Iterator[None]:
    """The engine spills history in the middle of a change, so a step that failed cannot be repeated."""
    try:
        yield
    except (RedisError, *UNAVAILABLE) as error:
        raise StaleError(f"Redis failed while history was moved to or from memory: {error}") from error
