"""Measures suggestions: mines the older baskets, and hides items of the newest for each method to find."""

from dataclasses import dataclass, replace
from math import sqrt
from typing import NamedTuple

import numpy as np

from stream_miner.errors import InputError
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.history.segment import Segment
from stream_miner.mining.model import Model
from stream_miner.mining.settings import MiningSettings
from stream_miner.mining.suggestions.index import Index
from stream_miner.mining.suggestions.recommender import Rank, Recommender
from stream_miner.mining.suggestions.search import NO_RULE, Found
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.mining.taxonomy.hierarchy import Hierarchy
from stream_miner.questions.selection import Selection
from stream_miner.questions.view import HistoryView

MAX_TRIALS = 20_000
LEAST_SALES = 5  # of a product whose page is judged
BEST_SELLERS = 20
LEAST_PAIR_COUNT = 3

_MAX_LIMIT = 1000
# The share keeps the pairs of many millions of baskets within memory.
_BASELINE_PAIRS = MiningSettings(
    min_count=LEAST_PAIR_COUNT,
    min_support=1e-6,
    min_confidence=0,
    max_length=2,
    max_itemsets=100_000_000,
    max_rules=200_000_000,
)


class Quality(NamedTuple):
    """How one method did. Each figure is a share, from 0 to 1."""

    method: str
    hit_rate: float  # Trials whose one hidden item was suggested. Short lists are filled with best sellers.
    hit_rate_unfilled: float
    recall: float  # With half of a basket hidden, the mean share of that half that was suggested.
    coverage: float  # Products sold LEAST_SALES times that get a full list by themselves, without filling.
    best_sellers: float  # Of those products' suggestions, the ones among the BEST_SELLERS.
    variety: float  # Products sold that were suggested in some trial.


@dataclass(frozen=True)
class Evaluation:
    limit: int
    mined_baskets: int
    trials: int
    rules: int
    methods: tuple[Quality, ...]  # "rules", "best sellers", "co-occurrence" and "cosine"

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval of the rules' hit rate."""
        rate = self.methods[0].hit_rate
        return 1.96 * sqrt(rate * (1 - rate) / self.trials)


class Trials(NamedTuple):
    shown: Ragged
    hidden: Ragged

    def found(self, suggestions: Ragged) -> float:
        """The mean share of a trial's hidden items that are among its suggestions."""
        hidden = _keys(self.hidden)
        hits = hidden[np.isin(hidden, _keys(suggestions))] >> 32
        return float((1 / self.hidden.lengths[hits]).sum() / len(self.hidden))


class Split:
    """The live baskets by time, and then in the order stored: the older to mine, the newest to try."""

    def __init__(self, view: HistoryView, test_share: float) -> None:
        if not 0 < test_share < 1:
            raise InputError(f"The share of baskets to test on is between 0 and 1, not {test_share:g}.")
        self._view, catalogue = view, view.catalogue
        baskets = _counted_items(Ragged.join([segment.rows() for segment in view.stored]), catalogue)
        times = np.concatenate(
            [segment.block.times()[segment.live] for segment in view.stored] or [np.empty(0)]
        )
        order = np.argsort(times, kind="stable")
        older, newest = np.split(order, [len(order) - round(len(order) * test_share)])
        self._is_older = np.isin(np.arange(len(order)), older)
        self.older = baskets.take(older)
        self.sales = np.bincount(self.older.values, minlength=catalogue.size)
        self.sales[(catalogue.children.lengths > 0) | catalogue.retired] = 0
        self.by_sales = np.argsort(-self.sales, kind="stable")[: np.count_nonzero(self.sales)]

        newest, random = newest[baskets.lengths[newest] > 1], np.random.default_rng(0)
        if not (len(newest) and len(self.by_sales)):
            raise InputError(
                f"Too few baskets to evaluate: of {len(order):,}, the newest {test_share:.0%} must have one "
                "with two items or more, and some must be left to mine."
            )
        tried = baskets.take(random.permutation(newest)[:MAX_TRIALS])
        self.one_hidden = _hide(tried, np.ones(len(tried), np.int64), random)
        self.half_hidden = _hide(tried, tried.lengths // 2, random)

    def model(self) -> Model:
        """Of the older baskets, under the miner's settings."""
        view = self._view
        return self._mine([each.counted() for each in self._older_segments()], view.catalogue, view.settings)

    def pairs(self) -> Model:
        """Every pair of items of the older baskets, however large those are."""
        catalogue = self._view.catalogue
        flat = Hierarchy.of(Ragged.blank(), np.flatnonzero(catalogue.ancestry.lengths == 0))
        segments = [replace(each, oversized=None) for each in self._older_segments()]
        return self._mine(segments, replace(catalogue, hierarchy=flat), _BASELINE_PAIRS)

    def _older_segments(self) -> list[Segment]:
        segments, first = [], 0
        for segment in self._view.stored:
            live = segment.live.copy()
            live[segment.live] = self._is_older[first : first + segment.live_count]
            segments.append(replace(segment, live=live))
            first += segment.live_count
        return segments

    def _mine(self, segments: list[Segment], catalogue: Catalogue, settings: MiningSettings) -> Model:
        view, segments = self._view, [segment for segment in segments if segment.live_count]
        history = replace(view.history, segments=segments)
        return Selection(
            history, segments, catalogue, settings, view.workers, view.settings.memory_limit
        ).mine()


def evaluate(view: HistoryView, limit: int = 5, test_share: float = 0.1, rank: Rank = "score") -> Evaluation:
    if not 1 <= limit <= _MAX_LIMIT:
        raise InputError(f"limit is from 1 to {_MAX_LIMIT:,}, not {limit}.")
    split = Split(view, test_share)
    model = split.model()
    ours = _measure("rules", model.recommender(limit, "products", rank=rank, fill=True), split, limit)
    mined, rules = model.baskets, len(model.rules)
    del model  # Its itemsets are as large as the baselines' pairs.

    pairs = split.pairs().rules
    best_sellers = tuple(view.catalogue.ids[code] for code in split.by_sales[: 2 * _MAX_LIMIT].tolist())
    strengths = {
        "best sellers": np.zeros(len(pairs)),
        "co-occurrence": pairs.counts.xy,
        "cosine": pairs.measure("cosine"),
    }
    baselines = (
        _measure(method, Recommender(Index(pairs, best_sellers, each), limit, fill=True), split, limit)
        for method, each in strengths.items()
    )
    return Evaluation(limit, mined, len(split.one_hidden.shown), rules, (ours, *baselines))


def _measure(method: str, recommender: Recommender, split: Split, limit: int) -> Quality:
    def filled(found: Found) -> Ragged:
        return Ragged(found.starts, found.items)

    def unfilled(found: Found) -> Ragged:
        return filled(found).where((found.rows != NO_RULE) | (method == "best sellers"))

    one, half = (recommender.search_codes(trials.shown) for trials in (split.one_hidden, split.half_hidden))
    products = np.flatnonzero(split.sales >= LEAST_SALES).astype(np.int32)
    pages = unfilled(recommender.search_codes(Ragged(np.arange(len(products) + 1), products)))
    return Quality(
        method,
        hit_rate=split.one_hidden.found(filled(one)),
        hit_rate_unfilled=split.one_hidden.found(unfilled(one)),
        recall=split.half_hidden.found(filled(half)),
        coverage=_share(pages.lengths == limit),
        best_sellers=_share(np.isin(pages.values, split.by_sales[:BEST_SELLERS])),
        variety=_share(np.isin(split.by_sales, one.items)),
    )


def _share(marks: Array) -> float:
    return int(np.count_nonzero(marks)) / max(len(marks), 1)


def _keys(rows: Ragged) -> Array:
    """Each value with its row in the upper bits."""
    keys: Array = np.repeat(np.arange(len(rows)), rows.lengths) << 32 | rows.values
    return keys


def _counted_items(baskets: Ragged, catalogue: Catalogue) -> Ragged:
    """Each item once, and none that is deleted or ignored."""
    keys = np.sort(_keys(baskets))
    items = keys.astype(np.int32)
    is_first = np.diff(keys, prepend=-1) > 0
    return Ragged(baskets.starts, items).where(is_first & (catalogue.ancestry.lengths[items] > 0))


def _hide(baskets: Ragged, numbers: Array, random: np.random.Generator) -> Trials:
    owners = _keys(baskets) >> 32
    shuffled = Ragged(baskets.starts, baskets.values[np.lexsort((random.random(len(owners)), owners))])
    is_hidden = np.arange(len(owners)) - baskets.starts[owners] < numbers[owners]
    return Trials(shuffled.where(~is_hidden), shuffled.where(is_hidden))
