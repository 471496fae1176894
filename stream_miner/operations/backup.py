"""Export and import of a deployment's state, as a ZIP file of one snapshot and the blobs that it names.

Redis keeps removed baskets for a while, in the journal and in segments. An export must not, so it applies
the journal, purges the engine, and writes the result as one checkpoint. Exports of format 1 have a journal.
"""

import os
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from pathlib import Path
from typing import IO

import msgspec
from msgspec.structs import replace

from stream_miner.errors import RefusedError
from stream_miner.operations.dead_letters import resent_key
from stream_miner.serialization.arrays import NewerFormatError, unpack
from stream_miner.service.applier import JournalApplier, replay
from stream_miner.settings import Settings
from stream_miner.store.checkpoints import store_part
from stream_miner.store.keyspace import Keyspace, new_blob_name
from stream_miner.store.records import FORMAT_VERSION, LostError, Manifest, Position, StateSnapshot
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
        self.snapshot = msgspec.json.decode(index.snapshot, type=StateSnapshot)
        self.resent = index.resent
        entries = self.snapshot.entries
        self.head: Position = entries[-1][1] if entries else self.snapshot.manifest.position

    def blob(self, name: str) -> bytes:
        try:
            return self._archive.read(name)
        except KeyError:
            raise RefusedError(f"{name} is missing") from None

    def check_whole(self) -> None:
        batches = [[entry.batch] for entry, _ in self.snapshot.entries]
        for blobs in [*(part.blobs for part in self.snapshot.manifest.parts.values()), *batches]:
            data = b"".join(map(self.blob, blobs))
            try:
                unpack(data)
            except RefusedError as error:
                raise RefusedError(f"{blobs[0]} is unusable: {error}") from None


@contextmanager
def open_backup(file: Path | IO[bytes], source: object) -> Iterator[Backup]:
    """Checks every checksum first. Raises RefusedError naming `source` and what is wrong with it."""
    try:
        archive = zipfile.ZipFile(file)
        backup = Backup(archive)
        backup.check_whole()
    except (RefusedError, msgspec.DecodeError, zipfile.BadZipFile, EOFError, RuntimeError) as error:
        raise RefusedError(f"{source} cannot be used: {error}.") from None
    with archive:
        yield backup


class _CopiedKeys(Keyspace):
    """Reads blobs from a copy, where no checkpoint deletes them."""

    def __init__(self, keys: Keyspace, copies: zipfile.ZipFile) -> None:
        super().__init__(keys.client, keys.prefix.removesuffix(":"))
        self._copies = copies

    def get(self, blob: str) -> bytes:
        return self._copies.read(blob)


def _copy_blobs(store: Store, copies: zipfile.ZipFile, progress: Progress) -> StateSnapshot:
    """Copy the state as of one moment, while the service may go on changing it.

    A checkpoint may delete a blob before it is copied. Blobs never change, so the next try, on a newer
    snapshot, needs only those that are new, and soon wins the race.
    """
    failed = None
    while snapshot := store.snapshot():
        blobs = set(snapshot.blobs)
        wanted = sorted(blobs - set(copies.namelist()))  # Batches and caches, deleted first, sort first.
        try:
            for done, blob in enumerate(wanted, len(blobs) - len(wanted)):
                progress(done, len(blobs))
                copies.writestr(blob, store.keys.get(blob))
        except LostError:
            if failed == blob:
                raise
            failed = blob
        else:
            return snapshot
    raise RefusedError(f"Redis holds nothing under {store.keys.prefix}*.")


def _applied(
    store: Store, settings: Settings, folder: str, progress: Progress
) -> tuple[JournalApplier, StateSnapshot]:
    with tempfile.TemporaryFile(dir=folder) as file, zipfile.ZipFile(file, "w") as copies:
        snapshot, offline = _copy_blobs(store, copies, progress), copy(store)
        offline.keys = _CopiedKeys(store.keys, copies)
        return replay(offline, settings, snapshot), snapshot


def _put(archive: zipfile.ZipFile, kind: str, data: memoryview) -> str:
    archive.writestr(blob := new_blob_name(kind), data)
    return blob


def export_state(store: Store, path: Path, progress: Progress, settings: Settings) -> Position:
    """The file appears only when it is whole and checked, and only its owner can read it."""
    with tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as folder:
        applier, stored = _applied(store, settings, folder, progress)
        applier.engine.purge()
        resent = list(store.keys.client.smembers(resent_key(store)))
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        with draft.open("r+b") as file:
            with zipfile.ZipFile(file, "w") as archive:
                parts = {
                    name: store_part(name, part, partial(_put, archive))
                    for name, part in applier.checkpoint().items()
                }
                snapshot = replace(stored, manifest=Manifest(applier.position, parts), journal=[])
                index = _Index(FORMAT_VERSION, msgspec.Raw(msgspec.json.encode(snapshot)), resent)
                archive.writestr(_INDEX, msgspec.json.encode(index))
            file.flush()
            os.fsync(file.fileno())
        with open_backup(draft, "The export") as backup:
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
