"""Checkpoints: the miner's state as named parts, each in blobs of bounded size."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from stream_miner.formats.arrays import DamagedError, NewerFormatError, pack, unpack
from stream_miner.store.keyspace import Keyspace
from stream_miner.store.records import CACHE_PARTS, LostError, Manifest, Position, damaged
from stream_miner.store.store import Store

CHUNK_BYTES = 2**20

Arrays = dict[str, NDArray[Any]]

log = logging.getLogger(__name__)


class Part(Protocol):
    @property
    def token(self) -> object:
        """While it stays equal, so do the arrays."""

    @property
    def arrays(self) -> Callable[[], Arrays]: ...


def unpack_blobs(keys: Keyspace, blobs: Sequence[str]) -> tuple[Arrays, int]:
    """The arrays in these blobs, and their stored size. Errors name the keys."""
    data = b"".join(map(keys.get, blobs))
    where = keys.prefix + blobs[0] + " and the blobs after it" * (len(blobs) > 1)
    try:
        return unpack(data), len(data)
    except NewerFormatError as error:
        raise NewerFormatError(f"{where} was left as it is: {error}. Upgrade Stream Miner.") from None
    except DamagedError as error:
        raise damaged(where, error) from None


class StoredParts(Mapping[str, Arrays]):
    """A checkpoint's parts, read from Redis when asked for. A cache that cannot be read is left out."""

    def __init__(self, keys: Keyspace, manifest: Manifest) -> None:
        self.blobs = dict(manifest.parts)
        self.sizes: dict[str, int] = {}
        self._keys = keys
        self._fetched: dict[str, Arrays] = {}
        for name in sorted(self.blobs.keys() & CACHE_PARTS):
            try:
                self._fetched[name] = self[name]
            except (DamagedError, LostError):
                log.warning("The checkpoint's %s are damaged: they will be rebuilt from history.", name)
                del self.blobs[name]

    def __getitem__(self, name: str) -> Arrays:
        if name in self._fetched:
            return self._fetched.pop(name)
        arrays, self.sizes[name] = unpack_blobs(self._keys, self.blobs[name])
        return arrays

    def __contains__(self, name: object) -> bool:
        return name in self.blobs

    def __iter__(self) -> Iterator[str]:
        return iter(self.blobs)

    def __len__(self) -> int:
        return len(self.blobs)


class _Written(NamedTuple):
    token: object
    blobs: list[str]
    size_bytes: int


class CheckpointWriter:
    """Writes the checkpoints of one tenure, and of each only the parts that changed."""

    def __init__(self, store: Store, token: str) -> None:
        self._store, self._token = store, token
        self._written: dict[str, _Written] = {}

    def adopt(self, stored: StoredParts, restored: Mapping[str, Part]) -> None:
        """Note that the parts of a miner that was just restored are in Redis already."""
        for name in stored.blobs.keys() & restored.keys():
            self._written[name] = _Written(
                restored[name].token, stored.blobs[name], stored.sizes.get(name, 0)
            )

    def save(self, parts: Mapping[str, Part], position: Position, covered_bins: Sequence[str]) -> None:
        """The last checkpoint stands until this one is whole. Then it is deleted, with the bins covered."""
        keys = self._store.keys
        while True:
            self._written = {name: self._write(name, part) for name, part in parts.items()}
            size_bytes = sum(part.size_bytes for part in self._written.values())
            manifest = Manifest(
                position, {name: part.blobs for name, part in self._written.items()}, size_bytes
            )
            keys.await_replicas([keys.prefix + blob for blob in manifest.blobs])
            # What exists after the seal was set still exists if the seal does when the switch is made.
            seal = self._store.seal(self._token)
            if keys.all_exist(manifest.blobs):
                break
            self._written = {name: part for name, part in self._written.items() if keys.all_exist(part.blobs)}
        seal, old_blobs = self._store.switch_checkpoint(self._token, seal, manifest)
        keys.discard([*sorted(set(old_blobs) - set(manifest.blobs)), *covered_bins], seal)

    def _write(self, name: str, part: Part) -> _Written:
        known = self._written.get(name)
        if known and known.token == part.token:
            return known
        data = memoryview(pack(part.arrays()))
        kind, blobs = "checkpoint" if name in CACHE_PARTS else "history", []
        for at in range(0, len(data), CHUNK_BYTES):
            blobs.append(self._store.keys.put(kind, data[at : at + CHUNK_BYTES]))
        self._written[name] = _Written(part.token, blobs, len(data))
        return self._written[name]
