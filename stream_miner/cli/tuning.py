"""Mines the same baskets at falling supports, and suggests the settings that cover most products cheaply."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stream_miner.cli.offline import Changes, new_miner
from stream_miner.cli.terminal import console, progress, say, show, text_table
from stream_miner.errors import InputError
from stream_miner.mining.batch import Batch
from stream_miner.mining.itemsets import TooManyItemsetsError
from stream_miner.mining.model import Model
from stream_miner.mining.rules.diagnosis import why_no_rules
from stream_miner.mining.settings import MiningSettings
from stream_miner.mining.thresholds import as_written, least_count

SUPPORTS = (0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0005, 0.0002, 0.0001)
CONFIDENCES = (0.3, 0.2, 0.1, 0.05)

# Past any of these a lower support is not worth the wait, and is not suggested.
MOST_ITEMSETS = 1_000_000
MOST_RULES = 100_000
MOST_SECONDS = 10.0
# A rule seen in fewer baskets is mostly chance.
LEAST_COUNT = 10
# A higher threshold is preferred while it covers this share of what the best does.
NEARLY = 0.9
ENOUGH_COVERED = 0.5
# Below this, products are too rare to choose by, and the rules about their categories decide.
FEW_COVERED = 0.05


@dataclass(frozen=True)
class Trial:
    settings: MiningSettings
    count: int
    itemsets: int
    rules: int
    covered: float  # The share of the products sold that a rule names.
    reached: float  # The same, or through one of their categories.
    seconds: float
    why_none: str

    @property
    def is_costly(self) -> bool:
        return self.rules > MOST_RULES or self.seconds > MOST_SECONDS


class Tuner:
    def __init__(self, batches: Sequence[Batch], changes: Changes, settings: dict[str, Any]) -> None:
        self._batches, self._changes = batches, changes
        self._settings: dict[str, Any] = {"max_itemsets": MOST_ITEMSETS} | settings
        self._items = {item for batch in batches for item in batch.names.tolist()}

    def report(self, supports: Sequence[float] | None) -> None:
        if not self._items:
            raise InputError("There are no baskets with an item in them.")
        with progress("Mining") as update:
            trials = []
            for trial in self._trials(sorted(supports, reverse=True) if supports else None):
                trials.append(trial)
                update(len(trials), len(supports or SUPPORTS))
            best = self._best_confidence(trials)
        # Of the supports that are too high to find any itemset, only the lowest is shown.
        empty = sum(not trial.itemsets for trial in trials) * (not supports)
        self._show(trials[max(empty - 1, 0) :])
        if best is None:
            say(f"No setting to suggest. {trials[-1].why_none if trials else ''}", "yellow")
            return
        share = f"{best.covered:.0%} of the products sold"
        if best.covered < FEW_COVERED and best.reached > best.covered:
            share = f"{best.reached:.0%} of the products sold, through their categories"
        console.print(
            f"\n# Suggested: {best.rules:,} rules that cover {share}.\n"
            f"[mining]\nmin_support = {best.settings.min_support:g}\n"
            f"min_confidence = {best.settings.min_confidence:g}",
            soft_wrap=True,
        )
        if best.rules > 1000 and not best.settings.prunes:
            pruning = "drop_redundant = true" + " and min_interest = 1.1" * bool(self._changes)
            console.print(f"# For fewer obvious rules, add {pruning}.", soft_wrap=True)

    def _trials(self, chosen: Sequence[float] | None) -> Iterator[Trial]:
        supports = chosen or SUPPORTS
        for index, support in enumerate(supports):
            try:
                if index == 0:
                    self._try(support)  # The first run also loads the kernels.
                trial = self._try(support)
            except TooManyItemsetsError as error:
                say(f"Stopped at support {support:g}: {error}.", "yellow")
                return
            yield trial
            if not chosen and (trial.is_costly or trial.count <= 2):
                return

    def _best_confidence(self, trials: Sequence[Trial]) -> Trial | None:
        """The trial to suggest. If few products are covered, lower confidences are tried too."""
        sound = [trial for trial in trials if trial.count >= LEAST_COUNT] or list(trials)
        affordable = [trial for trial in sound if not trial.is_costly]
        for confidence in CONFIDENCES if affordable and "min_confidence" not in self._settings else ():
            if max(trial.covered for trial in affordable) >= ENOUGH_COVERED:
                break
            if (trial := self._try(affordable[-1].settings.min_support, min_confidence=confidence)).is_costly:
                break
            affordable.append(trial)
        fruitful = [trial for trial in sound if trial.rules]
        useful = [trial for trial in affordable if trial.rules] or fruitful[:1]
        shares = [trial.covered for trial in useful]
        if max(shares, default=0) < FEW_COVERED:
            shares = [trial.reached for trial in useful]
        return next((useful[at] for at, share in enumerate(shares) if share >= NEARLY * max(shares)), None)

    def _try(self, support: float, **further: Any) -> Trial:
        started = time.perf_counter()
        miner = new_miner(self._settings | further | {"min_support": support}, self._changes)
        for batch in self._batches:
            miner.add(batch)
        model = miner.update()
        rules = len(model.rules)
        seconds = time.perf_counter() - started
        settings = model.settings
        count = max(int(least_count(as_written(support), model.baskets)), settings.min_count)
        why_none = "" if rules else why_no_rules(model.table, model.catalogue, settings)
        sizes = (count, len(model.itemsets), rules)
        return Trial(settings, *sizes, *self._coverage(model), seconds, why_none)

    def _coverage(self, model: Model) -> tuple[float, float]:
        catalogue = model.catalogue
        sold = np.array([code for code in map(catalogue.code, self._items) if code >= 0], np.int64)
        products = sold[(catalogue.children.lengths[sold] == 0) & (catalogue.ancestry.lengths[sold] > 0)]
        if not len(products):
            return 0, 0
        named = np.zeros(catalogue.size + 1, np.bool_)  # The last is for the -1 that pads itemsets.
        named[model.table.nodes[model.splits.itemset]] = True
        lineages = catalogue.ancestry.take(products)
        return named[products].mean(), (lineages.where(named[lineages.values]).lengths > 0).mean()

    def _show(self, trials: Sequence[Trial]) -> None:
        coverage = ["Products covered", *["With categories"] * bool(self._changes)]
        rows = (
            [
                f"{trial.settings.min_support:g}",
                *(f"{number:,}" for number in (trial.count, trial.itemsets, trial.rules)),
                *(f"{share:.1%}" for share in (trial.covered, trial.reached)[: len(coverage)]),
                f"{trial.seconds:.2f}",
            ]
            for trial in trials
        )
        show(text_table(["Support"], ["Count", "Itemsets", "Rules", *coverage, "Seconds"], rows))
