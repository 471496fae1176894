"""Keeps the history as it stood at the last published version, for questions to be answered from."""

from dataclasses import replace
from typing import NamedTuple

from stream_miner.mining.model import Model
from stream_miner.questions.view import HistoryView
from stream_miner.service.applier import JournalApplier
from stream_miner.service.context import Context
from stream_miner.store.records import Position
from stream_miner.web.desk import Versioned


class _Moment(NamedTuple):
    position: Position
    view: HistoryView
    version: int | None = None


class AskedHistory:
    """The miner's thread tells it what happens. Any thread may read `current`."""

    def __init__(self, applier: JournalApplier, context: Context) -> None:
        self._applier, self._settings = applier, context.settings
        self._workers = context.new_workers()  # Not the miner's, whose counts would wait for a question's.
        self._model: Model | None = None  # The newest, of which `_unpublished` is the history.
        self._unpublished: _Moment | None = None
        self._answering: _Moment | None = None

    @property
    def current(self) -> Versioned | None:
        moment = self._answering
        return Versioned(moment.version, moment.view) if moment else None

    def note_step(self, model: Model | None) -> None:
        """Call it before the next batch is applied. None means that there is no model of these baskets."""
        if model is not self._model:
            self._model, self._unpublished = model, self._now() if model else None
        if model is None and not (self._answering and self._answering.position == self._applier.position):
            self._answering = self._now()

    def note_published(self, model: Model | None, version: int) -> None:
        if self._unpublished and model is self._model:
            self._answering, self._unpublished = self._unpublished._replace(version=version), None
        elif self._answering and self._answering.version and model is self._model:  # A repair.
            self._answering = self._answering._replace(version=version)

    def note_purge(self) -> None:
        """Let go of the erased baskets, which an earlier view would keep in memory and in Redis."""
        now, last = self._now(), self._answering
        if last:
            self._answering = now._replace(version=last.version) if last.position == now.position else now
        if self._unpublished:
            self._unpublished = now if self._unpublished.position == now.position else None

    def _now(self) -> _Moment:
        view, limits = HistoryView.of(self._applier.engine), self._settings.questions
        view = replace(
            view,
            configured=self._settings.mining,
            workers=self._workers,
            max_itemsets=limits.max_itemsets,
            memory_limit=limits.memory_limit,
        )
        return _Moment(self._applier.position, view)
