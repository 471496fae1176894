"""Keeps the history past `memory_limit` in a private temporary folder, which goes when nothing needs it."""

import shutil
from collections.abc import Callable
from functools import cached_property, partial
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

    def put(self, name: str, part: Part) -> Callable[[], Arrays]:
        path = self._folder / f"{next(self._numbers)}.npz"
        np.savez(path, allow_pickle=False, **part.arrays())
        read = partial(self._read, path)  # it refers to `self`, and so keeps the folder
        finalize(read, path.unlink, missing_ok=True)
        return read

    def _read(self, path: Path) -> Arrays:
        with np.load(path) as arrays:
            return dict(arrays)
