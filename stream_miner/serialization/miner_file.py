"""A saved `Miner`: a zip archive of its settings and the packed parts of its state."""

import json
import time
from collections import UserDict
from collections.abc import Mapping
from os import PathLike, fsync
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile, ZipFile

from stream_miner.errors import InputError
from stream_miner.mining.counting.counter import Workers
from stream_miner.mining.engine import Engine
from stream_miner.mining.history.parts import Arrays, SpillStore
from stream_miner.mining.settings import split_settings
from stream_miner.serialization.arrays import pack, unpack

_SETTINGS = "settings.json"


def write_engine(engine: Engine, path: str | PathLike[str]) -> None:
    settings = engine.mining.model_dump(exclude_unset=True) | engine.wave.model_dump(exclude_unset=True)
    engine.purge()
    with TemporaryDirectory(dir=Path(path).parent) as folder:
        draft = Path(folder) / "miner"
        with draft.open("wb") as file:
            with ZipFile(file, "w") as archive:
                archive.writestr(_SETTINGS, json.dumps(settings))
                for name, part in engine.checkpoint().items():
                    archive.writestr(name, pack(part.arrays()))
            file.flush()
            fsync(file.fileno())
        draft.replace(path)


def read_engine(
    path: str | PathLike[str], overrides: Mapping[str, Any], spill_store: SpillStore, workers: Workers | None
) -> Engine:
    try:
        with ZipFile(path) as archive:
            parts = _Parts(archive)
            settings = split_settings(**json.loads(parts.read(_SETTINGS)) | overrides)
            return Engine.restore(parts, *settings, spill_store, workers, time.time_ns() // 1_000_000)
    except (BadZipFile, json.JSONDecodeError) as error:
        raise InputError(f"{path} is not a saved miner, or is damaged: {error}") from None


class _Parts(UserDict[str, Any]):
    """Unpacked one at a time, as they are asked for."""

    def __init__(self, archive: ZipFile) -> None:
        super().__init__(dict.fromkeys(archive.namelist()))
        self._archive = archive

    def read(self, name: str) -> bytes:
        try:
            return self._archive.read(name)
        except KeyError:
            raise BadZipFile(f"{name} is missing") from None

    def __getitem__(self, name: str) -> Arrays:
        return unpack(self.read(name))
