"""Keeps the history past `memory_limit` in a private temporary folder, which goes when nothing needs it."""

import shutil
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from weakref import finalize

import numpy as np

from stream_miner.mining.history.parts import Arrays, Part


class SpillFolder:
    def __init__(self) -> None:
        self._numbers = count()

    @cached_property
    def _folder(self) -> Path:
        folder = Path(mkdtemp(prefix="stream-miner-"))
        finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    def put(self, name: str, part: Part) -> "_File":
        path = self._folder / f"{next(self._numbers)}.npz"
        np.savez(path, allow_pickle=False, **part.arrays())
        return _File(path, self)


class _File:
    def __init__(self, path: Path, spill_store: SpillFolder) -> None:
        self._path = path
        self._folder_owner = spill_store  # keeps the folder
        finalize(self, path.unlink, missing_ok=True)

    def __call__(self) -> Arrays:
        with np.load(self._path) as arrays:
            return dict(arrays)
