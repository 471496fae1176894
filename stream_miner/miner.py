"""The Python interface: the mining engine behind plain lists, messages, data frames and files."""

import time
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from typing import Any, Self

from stream_miner.errors import InputError
from stream_miner.messages.baskets import batch_of_messages, settle_times
from stream_miner.mining.batch import Batch
from stream_miner.mining.counting.counter import Workers
from stream_miner.mining.engine import Engine
from stream_miner.mining.model import Model
from stream_miner.mining.settings import split_settings
from stream_miner.mining.taxonomy.changes import parse_changes
from stream_miner.questions.methods import AnswersQuestions
from stream_miner.serialization.spill_folder import SpillFolder

_FRAME_LIBRARIES = ("pandas", "polars", "pyarrow")


class Miner(AnswersQuestions):
    """Keeps generalized association rules current as baskets arrive and the taxonomy changes.

    `taxonomy` is (child, parent) pairs, and `scheduler` the address of a Dask scheduler to count on. Any
    `mining` or `wave` setting is given by its bare name. Use a miner from one thread at a time; the models
    it returns may be read from any.
    """

    def __init__(
        self,
        taxonomy: Iterable[tuple[Any, Any]] | Mapping[Any, Any] | None = None,
        *,
        scheduler: str | None = None,
        **settings: Any,
    ) -> None:
        self.engine = Engine(*split_settings(**settings), SpillFolder(), _workers(scheduler))
        if taxonomy is not None:
            self.engine.add_edges(list(taxonomy.items() if isinstance(taxonomy, Mapping) else taxonomy))

    def add(
        self,
        baskets: Any,
        *,
        basket_column: str | None = None,
        item_column: str | None = None,
        time_column: str | None = None,
    ) -> None:
        """Add lists of items, messages, or a pandas, Polars or Arrow table.

        Raises ValueError, and adds none of them, if any is invalid.
        """
        columns = basket_column, item_column, time_column
        timed = self.engine.mining.window_seconds is not None
        if type(baskets) is list and not (timed or any(columns)) and self.engine.add_lists(baskets):
            return
        if isinstance(baskets, Batch):
            batch = baskets
        elif type(baskets).__module__.startswith(_FRAME_LIBRARIES):
            from stream_miner.files.frames import batch_of_frame  # loads Arrow, which is slow to import

            batch = batch_of_frame(baskets, *columns)
        elif any(columns):
            raise InputError("basket_column, item_column and time_column apply only to a table")
        else:
            batch = batch_of_messages(baskets, self.engine.mining.labels)
        settle_times(batch, time.time_ns() // 1_000_000, required=timed)
        self.engine.add(batch)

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
        miner.engine = read_engine(path, settings, SpillFolder(), _workers(scheduler))
        return miner


def _workers(scheduler: str | None) -> Workers | None:
    if scheduler is None:
        return None
    from stream_miner.cluster import connect

    return connect(scheduler)
