"""A deployment's whole state as a ZIP file: one snapshot, and the blobs that it names."""

import os
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import msgspec

from stream_miner.errors import RefusedError
from stream_miner.mining.history.parts import Arrays
from stream_miner.operations.dead_letters import resent_key
from stream_miner.serialization.arrays import NewerFormatError, unpack
from stream_miner.store.records import FORMAT_VERSION, LostError, Position, Snapshot
from stream_miner.store.store import Store

Progress = Callable[[int, int], None]

_INDEX = "snapshot.json"


class _Index(msgspec.Struct):
    format: int
    snapshot: msgspec.Raw  # Decoded only once the format is known.
    resent: list[bytes] = []


class Backup:
    """An export, open for reading."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        index = msgspec.json.decode(self.blob(_INDEX), type=_Index)
        if index.format > FORMAT_VERSION:
            raise NewerFormatError(
                f"it has format {index.format}, and this version of Stream Miner reads up to {FORMAT_VERSION}"
            )
        self.snapshot = msgspec.json.decode(index.snapshot, type=Snapshot)
        self.resent = index.resent
        entries = self.snapshot.entries
        self.head: Position = entries[-1][1] if entries else self.snapshot.manifest.position

    def blob(self, name: str) -> bytes:
        try:
            return self._archive.read(name)
        except KeyError:
            raise RefusedError(f"{name} is missing") from None

    def arrays(self, blobs: Sequence[str]) -> Arrays:
        data = b"".join(map(self.blob, blobs))
        try:
            return unpack(data)
        except ValueError as error:
            raise RefusedError(f"{blobs[0]} is unusable: {error}") from None

    def check_whole(self) -> None:
        bins = [[entry.batch] for entry, _ in self.snapshot.entries]
        for blobs in [*(part.blobs for part in self.snapshot.manifest.parts.values()), *bins]:
            self.arrays(blobs)


@contextmanager
def open_backup(file: Path | IO[bytes], source: object) -> Iterator[Backup]:
    """Checks every checksum first. Raises ValueError naming `source` and what is wrong with it."""
    try:
        archive = zipfile.ZipFile(file)
        backup = Backup(archive)
        backup.check_whole()
    except (ValueError, msgspec.DecodeError, zipfile.BadZipFile, EOFError, RuntimeError) as error:
        raise RefusedError(f"{source} cannot be used: {error}.") from None
    with archive:
        yield backup


def copy_state(store: Store, file: IO[bytes], progress: Progress) -> None:
    """Write the state as of one moment, while the service may go on changing it.

    A checkpoint may delete a blob before it is copied. Blobs never change, so the next try, on a newer
    snapshot, needs only those that are new, and soon wins the race.
    """
    with zipfile.ZipFile(file, "w") as archive:
        failed = None
        while snapshot := store.snapshot():
            blobs = set(snapshot.blobs)
            wanted = sorted(blobs - set(archive.namelist()))  # Bins and caches, which go first, come first.
            try:
                for done, blob in enumerate(wanted, len(blobs) - len(wanted)):
                    progress(done, len(blobs))
                    archive.writestr(blob, store.keys.get(blob))
            except LostError:
                if failed == blob:
                    raise
                failed = blob
            else:
                resent = list(store.keys.client.smembers(resent_key(store)))
                index = _Index(FORMAT_VERSION, msgspec.Raw(msgspec.json.encode(snapshot)), resent)
                archive.writestr(_INDEX, msgspec.json.encode(index))
                return
    raise RefusedError(f"Redis holds nothing under {store.keys.prefix}*.")


def export_state(store: Store, path: Path, progress: Progress) -> Position:
    """The file appears only when it is whole and checked, and only its owner can read it."""
    with tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        with draft.open("r+b") as file:
            copy_state(store, file, progress)
            file.flush()
            os.fsync(file.fileno())
        with open_backup(draft, "The state in Redis") as backup:
            draft.replace(path)
            return backup.head


def import_state(store: Store, backup: Backup, progress: Progress) -> None:
    """The state appears in one step, after its blobs, so an import that is cut short can be run again."""
    taken = RefusedError(
        f"Redis already holds a state under {store.keys.prefix}*. Pass --replace to drop it."
    )
    if store.state():
        raise taken
    blobs = backup.snapshot.blobs
    for done, blob in enumerate(blobs):
        progress(done, len(blobs))
        store.keys.put_as(blob, backup.blob(blob))
    if backup.resent:
        store.keys.client.sadd(resent_key(store), *backup.resent)
    if not store.install(backup.snapshot):
        raise taken
