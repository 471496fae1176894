"""The history as it stood at one moment, and the questions that it answers."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from typing import Any, Self

import numpy as np

from stream_miner.errors import InputError, SettingsError
from stream_miner.mining.batch import as_text
from stream_miner.mining.counting.counter import Workers
from stream_miner.mining.engine import Engine
from stream_miner.mining.history.history import HistorySnapshot
from stream_miner.mining.history.segment import Segment
from stream_miner.mining.model import Model
from stream_miner.mining.settings import MiningSettings, split_settings
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.mining.taxonomy.hierarchy import Hierarchy
from stream_miner.questions.comparison import Comparison, compare
from stream_miner.questions.explanation import Explanation, explain
from stream_miner.questions.periods import CALENDAR_UNITS, one_period_before
from stream_miner.questions.selection import Selection
from stream_miner.questions.series import Point, by_label, by_period, time_span
from stream_miner.questions.slices import Slice

Ids = Iterable[str | int]
Overrides = Mapping[str, Any]

MAX_NODES = 100

# These decide what is stored, and where.
_FIXED_SETTINGS = {"labels", "memory_limit", "strategy", "window_baskets", "window_seconds"}
_RULES_PER_ITEMSET = 4
_EVERYTHING = Slice()
_UNCHANGED: Overrides = {}


@dataclass(frozen=True, eq=False)
class HistoryView:
    """It shares the engine's baskets, never changes, and may be asked from any thread."""

    history: HistorySnapshot
    stored: list[Segment]  # with the baskets past `max_basket_size`
    catalogue: Catalogue
    settings: MiningSettings  # of the model of all baskets
    configured: MiningSettings  # before the service adds its floor under N, or shortens `max_length`
    workers: Workers | None
    model: Model | None  # the exact one of all baskets, if it is at hand
    max_itemsets: int | None = None  # whatever settings a question gives
    memory_limit: int | None = None
    recent: dict[str, Model] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, engine: Engine) -> Self:
        is_mined = not (engine.needs_exact_update or engine.pending_baskets)
        history, settings = engine.history, engine.mining
        return cls(
            history.snapshot(),
            list(history.segments),
            engine.catalogue,
            settings,
            settings,
            engine.workers,
            engine.estimate() if is_mined else None,
        )

    @property
    def label_names(self) -> list[str]:
        return list(dict.fromkeys([*self.settings.labels, *self.history.labels]))

    def time_span(self, part: Slice = _EVERYTHING) -> tuple[int, int] | None:
        return time_span(self._select(part).segments)

    def count(self, items: Ids, part: Slice = _EVERYTHING) -> int:
        return self._select(part).count_of([*map(self.catalogue.code, node_ids(items))])

    def series(self, items: Ids, by: str, part: Slice = _EVERYTHING, zone: tzinfo = UTC) -> list[Point]:
        selection, codes = self._select(part), [*map(self.catalogue.code, node_ids(items))]
        if by in self.label_names:
            return by_label(selection, codes, by)
        if by in CALENDAR_UNITS:
            return by_period(selection, codes, by, zone)
        choices = ", ".join([*CALENDAR_UNITS, *self.label_names])
        raise InputError(f"A series goes by one of {choices}, not by {reprlib.repr(by)}.")

    def unknown(self, items: Ids) -> list[str]:
        """The ids that neither the taxonomy nor a basket has, as when one is mistyped."""

        def is_known(code: int) -> bool:
            named = (each.block.index.naming(np.array([code], np.int32)) & each.live for each in self.stored)
            return code >= 0 and (code in self.catalogue.labels.known or any(rows.any() for rows in named))

        return [item for item in node_ids(items) if not is_known(self.catalogue.code(item))]

    def explain(
        self, antecedent: Ids, consequent: Ids, part: Slice = _EVERYTHING, settings: Overrides = _UNCHANGED
    ) -> Explanation:
        sides = node_ids(antecedent), node_ids(consequent)
        selection, unknown = self._select(part, settings), self.unknown([*sides[0], *sides[1]])
        return explain(selection, *sides, unknown, lambda: self.mine(part, settings))

    def mine(
        self, part: Slice = _EVERYTHING, settings: Overrides = _UNCHANGED, with_rules: bool = True
    ) -> Model:
        """The last two models are kept, so that turning a page of one or of a comparison mines nothing."""
        if self.model and not (part or settings):
            return self.model
        key = repr((part, sorted(settings.items())))
        model = self.recent.get(key) or self._select(part, settings).mine(with_rules)
        self.recent[key] = model
        for older in list(self.recent)[:-2]:
            self.recent.pop(older, None)
        return model

    def compare(self, before: Slice, after: Slice, settings: Overrides = _UNCHANGED) -> Comparison:
        selections = self._select(before, settings), self._select(after, settings)
        return compare((before, after), selections, (self.mine(before, settings), self.mine(after, settings)))

    def sides(self, before: Slice, after: Slice, last: str | None, both: Slice) -> tuple[Slice, Slice]:
        """The slices to compare. `last` is the length of two periods that end with the newest basket."""
        if last is not None:
            if before.has_period or after.has_period:
                raise InputError("`last` chooses the periods, so `before` and `after` cannot have any.")
            if not (span := self.time_span()):
                raise InputError("No basket has a time, so there is no last period.")
            end = span[1] + 1 if both.until is None else both.until
            middle = one_period_before(end, last)
            before &= Slice(since=one_period_before(middle, last), until=middle)
            after &= Slice(since=middle, until=end)
        return before & both, after & both

    def _select(self, part: Slice, overrides: Overrides = _UNCHANGED) -> Selection:
        for name, _ in part.where:
            if name not in self.label_names:
                known = f"Choose from {', '.join(self.label_names)}" if self.label_names else "There are none"
                raise InputError(f"{reprlib.repr(name)} is not among mining.labels. {known}.")
        settings, history, catalogue = self._settings(part, overrides), self.history, self.catalogue
        if settings.max_basket_size != self.settings.max_basket_size:
            size = settings.max_basket_size
            counted = (replace(each, oversized=None).limited_to(size).counted() for each in self.stored)
            history = replace(history, segments=[segment for segment in counted if segment.live_count])
        if settings.ignore != self.settings.ignore:
            dropped = np.union1d(catalogue.labels.deleted, catalogue.resolve(settings.ignore))
            catalogue = replace(catalogue, hierarchy=Hierarchy.of(catalogue.hierarchy.parents, dropped))
        memory_limit = min(filter(None, [settings.memory_limit, self.memory_limit]), default=None)
        return Selection(history, part.mask(history), catalogue, settings, self.workers, memory_limit)

    def _settings(self, part: Slice, overrides: Overrides) -> MiningSettings:
        if not (part or overrides):
            return self.settings
        settings = self.configured
        if overrides:
            if fixed := sorted(overrides.keys() - (MiningSettings.model_fields.keys() - _FIXED_SETTINGS)):
                raise SettingsError(f"{', '.join(fixed)}: not a setting that a question can have")
            floor = {} if part else {"min_baskets": self.settings.min_baskets}
            settings, _ = split_settings(**settings.model_dump(exclude_unset=True) | floor | dict(overrides))
            if self.workers and settings.itemsets == "maximal":
                raise SettingsError('a scheduler cannot be combined with itemsets = "maximal"')
        if self.max_itemsets is None:
            return settings
        bounded = {
            "itemsets": "frequent",  # Rules need these anyway, and ZigZag keeps to no memory limit.
            "max_itemsets": min(settings.max_itemsets, self.max_itemsets),
            "max_rules": min(settings.max_rules, self.max_itemsets * _RULES_PER_ITEMSET),
        }
        return settings.model_copy(update=bounded)


def node_ids(items: Ids) -> list[str]:
    """Distinct and sorted."""
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InputError(f"Give a list of ids, not {reprlib.repr(items)}.")
    ids = sorted({text for item in items if (text := as_text(item)) and text.strip()})
    if len(ids) > MAX_NODES:
        raise InputError(f"A question names at most {MAX_NODES} nodes, not {len(ids):,}.")
    return ids
