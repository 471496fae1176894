"""The Python interface: the mining engine behind plain lists, messages, data frames and files."""

import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from stream_miner.errors import InputError
from stream_miner.files.file_options import ChoiceError, TaxonomyOptions
from stream_miner.messages.baskets import batch_of_messages, settle_times
from stream_miner.mining.batch import APPEND, PUT, Batch
from stream_miner.mining.counting.counter import Workers
from stream_miner.mining.engine import Engine
from stream_miner.mining.model import Model
from stream_miner.mining.settings import split_settings
from stream_miner.mining.taxonomy.changes import is_outline, parse_changes
from stream_miner.questions.methods import AnswersQuestions
from stream_miner.serialization.spill_folder import SpillFolder

_FRAME_LIBRARIES = ("pandas", "polars", "pyarrow")


class Miner(AnswersQuestions):
    """Keeps generalized association rules current as baskets arrive and the taxonomy changes.

    `taxonomy` is (child, parent) pairs, changes, a data frame, or the path of any file that `--taxonomy`
    takes, with that flag's options, such as `levels`. `scheduler` is the address of a Dask scheduler to count
    on. Any `mining` or `wave` setting is given by its bare name. Use a miner from one thread at a time; the
    models it returns may be read from any.
    """

    def __init__(self, taxonomy: Any = None, *, scheduler: str | None = None, **settings: Any) -> None:
        options = {
            each.name: settings.pop(each.name) for each in fields(TaxonomyOptions) if each.name in settings
        }
        self._scheduler = scheduler
        self.engine = Engine(*split_settings(**settings), SpillFolder(), _workers(scheduler))
        if _is_file_or_frame(taxonomy):
            from stream_miner.files.taxonomy_files import read_taxonomy

            with _remedies_in_python():
                taxonomy = read_taxonomy(taxonomy, **options)
        elif options:
            raise InputError(f"{', '.join(options)}: only for a taxonomy that is a file or a data frame")
        entries = list(
            taxonomy.items() if isinstance(taxonomy, Mapping) else () if taxonomy is None else taxonomy
        )
        if entries and isinstance(entries[0], Mapping):
            self._start_from(entries)
        elif entries:
            self.engine.add_edges(entries)

    def _start_from(self, changes: list[Any]) -> None:
        """Edges load many times faster than changes, so those go first."""
        if is_outline(changes):
            self.engine.add_edges(
                [(each["id"], parent) for each in changes for parent in each.get("parent", ())]
            )
            changes = [each for each in changes if "name" in each or not each.get("parent")]
        self.change(changes)

    def add(self, baskets: Any, *, append: bool = False, **options: Any) -> None:
        """Add lists of items, messages, a pandas, Polars or Arrow table, or the file at a path.

        `options` say how to read a table or a file, as the flags of `mine` do: `basket_column`,
        `item_column`, `time_column`, `layout` and so on. With `append`, a basket whose id was added before
        gains the items, and is not replaced. Raises ValueError, and adds nothing, if anything is invalid.
        """
        timed = self.engine.mining.window_seconds is not None
        if type(baskets) is list and not (timed or options) and self.engine.add_lists(baskets):
            return
        if isinstance(baskets, Batch):
            batch = baskets
        elif isinstance(baskets, str) and not Path(baskets).exists():
            raise InputError(
                f"baskets are lists of items, a table or a file, and no file is called {baskets[:80]!r}"
            )
        elif _is_file_or_frame(baskets):
            batch = self._read(baskets, options)
        elif any(options.values()):
            raise InputError(f"{', '.join(options)}: only for a table or a file")
        else:
            _refuse_one_hot_matrix(baskets)
            batch = batch_of_messages(baskets, self.engine.mining.labels)
        if append:
            extends = (batch.actions == PUT) & (batch.ids.lengths > 0)
            batch = replace(batch, actions=np.where(extends, np.uint8(APPEND), batch.actions))
        settle_times(batch, time.time_ns() // 1_000_000, required=timed)
        self.engine.add(batch)

    def _read(self, data: Any, given: Mapping[str, Any]) -> Batch:
        from stream_miner.files.basket_files import read_baskets
        from stream_miner.files.notes import Notes

        notes, catalogue = Notes(), self.engine.catalogue
        with _remedies_in_python():
            batch = Batch.join(list(read_baskets(data, notes, labels=self.engine.mining.labels, **given)))
        for warning in notes.all_warnings(batch.names, catalogue.texts.take(catalogue.labels.known)):
            warnings.warn(warning, stacklevel=3)
        if notes.names:
            self.change(notes.name_changes)
        return batch

    def change(self, changes: Mapping[str, Any] | Iterable[Mapping[str, Any]]) -> None:
        """Apply a taxonomy change or a list of them; if any is refused, raise ValueError and apply none."""
        self.engine.change(parse_changes(list(changes) if isinstance(changes, Iterator) else changes))

    def update(self) -> Model:
        """The exact model: what mining the live baskets from scratch would give."""
        return self.engine.update()

    def estimate(self) -> Model:
        """Wave's model; exact if there is none yet, the taxonomy has changed or longevity is reached."""
        return self.engine.estimate()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the settings, taxonomy, live baskets and counts to a file, whole or not at all."""
        from stream_miner.serialization.miner_file import write_engine

        write_engine(self.engine, path)

    @classmethod
    def load(cls, path: str | PathLike[str], *, scheduler: str | None = None, **settings: Any) -> Self:
        """A saved miner, with any of its settings replaced by those given."""
        from stream_miner.serialization.miner_file import read_engine

        miner = cls.__new__(cls)
        miner._scheduler = scheduler
        miner.engine = read_engine(path, settings, SpillFolder(), _workers(scheduler))
        return miner

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds what `save` writes, so later versions can open it too."""
        with TemporaryDirectory() as folder:
            self.save(path := Path(folder, "miner"))
            return self._unpickled, (path.read_bytes(), self._scheduler)

    @classmethod
    def _unpickled(cls, saved: bytes, scheduler: str | None) -> Self:
        with TemporaryDirectory() as folder:
            (path := Path(folder, "miner")).write_bytes(saved)
            return cls.load(path, scheduler=scheduler)


def _is_file_or_frame(data: object) -> bool:
    return isinstance(data, str | PathLike) or type(data).__module__.startswith(_FRAME_LIBRARIES)


@contextmanager
def _remedies_in_python() -> Iterator[None]:
    try:
        yield
    except ChoiceError as error:
        error.in_python = True
        raise


def _refuse_one_hot_matrix(baskets: object) -> None:
    """As lists of items, its rows would hold the items 0 and 1."""
    is_matrix = isinstance(baskets, np.ndarray) and baskets.ndim == 2 and baskets.dtype.kind in "biuf"
    if (
        is_matrix
        and (matrix := np.asarray(baskets)).size
        and (matrix.max() <= 1 or (matrix == 0).sum(1).max() > 1)
    ):
        raise InputError(
            "this matrix looks one-hot, so its columns need names: pandas.DataFrame(matrix, columns=...)"
        )


def _workers(scheduler: str | None) -> Workers | None:
    if scheduler is None:
        return None
    from stream_miner.cluster import connect

    return connect(scheduler)
