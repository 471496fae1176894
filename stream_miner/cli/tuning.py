"""Mines the same baskets at falling supports, and suggests the cheapest settings that do the job."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tomli_w

from stream_miner.cli.offline import Changes, new_miner
from stream_miner.cli.terminal import console, progress, say, show, text_table
from stream_miner.cli.tuning_goals import GOALS, Goal, Verdict, coverage, strong_highlights
from stream_miner.errors import InputError
from stream_miner.mining.batch import Batch
from stream_miner.mining.itemsets import TooManyItemsetsError
from stream_miner.mining.rules.diagnosis import why_no_rules
from stream_miner.mining.settings import MiningSettings
from stream_miner.mining.thresholds import as_written, least_count
from stream_miner.wording import counted

RECIPE_SUPPORTS = (0.01, 0.005, 0.002, 0.001, 0.0005, 0.0002, 0.0001, 0.00005, 0.00002, 0.00001)
SUPPORTS = (0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, *RECIPE_SUPPORTS[:7])
CONFIDENCES = (0.3, 0.2, 0.1, 0.05)

# Past any of these a lower support is not worth the wait, and is not suggested.
MOST_ITEMSETS = 1_000_000
MOST_RULES = 100_000
MOST_SECONDS = 10.0
# Nobody reads all the rules of a recipe: highlights and suggestions choose among them.
MOST_RULES_OF_A_RECIPE = 1_000_000
# A rule seen in fewer baskets is mostly chance. A recipe has a floor of its own.
LEAST_COUNT = 10
# A higher threshold is preferred while it has this share of the best merit.
NEARLY = 0.9
ENOUGH_COVERED = 0.5
# Below this, products are too rare to choose by, and the highlights decide.
FEW_COVERED = 0.05


@dataclass(frozen=True)
class Trial:
    settings: MiningSettings
    count: int
    itemsets: int
    rules: int
    verdicts: dict[Goal, Verdict]
    seconds: float
    why_none: str

    @property
    def is_costly(self) -> bool:
        most = MOST_RULES_OF_A_RECIPE if self.settings.recipe else MOST_RULES
        return self.rules > most or self.seconds > MOST_SECONDS


class Tuner:
    def __init__(self, batches: Sequence[Batch], changes: Changes, settings: dict[str, Any]) -> None:
        self._batches, self._changes, self._settings = batches, changes, settings
        self._recipe = settings.get("recipe")
        self._goal = GOALS[self._recipe]
        self._sales: Counter[str] = Counter()
        for batch in batches:
            lines = np.bincount(batch.rows.values, minlength=len(batch.names))
            self._sales.update(dict(zip(batch.names.tolist(), lines.tolist(), strict=True)))

    def report(self, supports: Sequence[float] | None) -> None:
        if not self._sales:
            raise InputError("There are no baskets with an item in them.")
        tried = sorted(supports or (RECIPE_SUPPORTS if self._recipe else SUPPORTS), reverse=True)
        with progress("Mining") as update:
            trials = []
            for trial in self._trials(tried, stop_early=not supports):
                trials.append(trial)
                update(len(trials), len(tried))
            choices = trials if self._recipe else self._with_lower_confidences(trials)
        # Of the supports that are too high to find any itemset, only the lowest is shown.
        empty = sum(not trial.itemsets for trial in trials) * (not supports)
        if trials:
            self._show(trials[max(empty - 1, 0) :])
        fruitful = [trial for trial in choices if trial.rules]
        if fruitful:
            self._suggest([trial for trial in fruitful if not trial.is_costly] or fruitful[:1])
        else:
            say(f"No setting to suggest. {trials[-1].why_none if trials else ''}", "yellow")
        if not self._recipe:
            say("To tune for a job, name it: --recipe cross-sell or --recipe bought-together.")

    def _suggest(self, trials: Sequence[Trial]) -> None:
        goal = self._goal
        if goal is coverage and _most(trials, goal) < FEW_COVERED and _most(trials, strong_highlights):
            goal = strong_highlights
        best = next(trial for trial in trials if trial.verdicts[goal].merit >= NEARLY * _most(trials, goal))
        promises = " and ".join(best.verdicts[each].promise for each in dict.fromkeys([self._goal, goal]))
        names = dict.fromkeys([*self._settings, "min_support", *["min_confidence"] * (not self._recipe)])
        values = best.settings.model_dump(mode="json", exclude_none=True, exclude_unset=True)
        values["min_confidence"] = best.settings.min_confidence
        mining = tomli_w.dumps({"mining": {name: values[name] for name in names if name in values}})
        console.print(
            f"\n# Suggested: {counted(best.rules, 'rule')} that {promises}.\n{mining}", end="", soft_wrap=True
        )
        if best.rules > 1000 and not (best.settings.prunes or self._recipe):
            has_categories = any(change.get("parent") or change.get("children") for change in self._changes)
            pruning = "drop_redundant = true" + " and min_interest = 1.1" * has_categories
            console.print(f"# For fewer obvious rules, add {pruning}.", soft_wrap=True)

    def _trials(self, supports: Sequence[float], stop_early: bool) -> Iterator[Trial]:
        for index, support in enumerate(supports):
            try:
                if index == 0:
                    self._try(support)  # The first run also loads the kernels.
                trial = self._try(support)
            except TooManyItemsetsError as error:
                say(f"Stopped at support {support:g}: {error}.", "yellow")
                return
            yield trial
            if stop_early and (trial.is_costly or trial.count <= max(trial.settings.min_count, 2)):
                return

    def _with_lower_confidences(self, trials: Sequence[Trial]) -> list[Trial]:
        """The trials to choose from. If few products are covered, lower confidences are tried too."""
        sound = [trial for trial in trials if trial.count >= LEAST_COUNT] or list(trials)
        affordable = [trial for trial in sound if not trial.is_costly]
        for confidence in CONFIDENCES if affordable and "min_confidence" not in self._settings else ():
            if _most(affordable, coverage) >= ENOUGH_COVERED:
                break
            if (trial := self._try(affordable[-1].settings.min_support, min_confidence=confidence)).is_costly:
                break
            affordable.append(trial)
        return affordable + [trial for trial in sound if trial.is_costly]

    def _try(self, support: float, **further: Any) -> Trial:
        started = time.perf_counter()
        limit = {} if self._recipe else {"max_itemsets": MOST_ITEMSETS}
        miner = new_miner(limit | self._settings | further | {"min_support": support}, self._changes)
        for batch in self._batches:
            miner.add(batch)
        model = miner.update()
        rules = len(model.rules)
        seconds = time.perf_counter() - started
        settings = model.settings
        count = max(int(least_count(as_written(support), model.baskets)), settings.min_count)
        why_none = "" if rules else why_no_rules(model.table, model.catalogue, settings)
        goals = [self._goal] if self._recipe else [coverage, strong_highlights]
        verdicts = {goal: goal(model, self._sales) for goal in goals}
        return Trial(settings, count, len(model.itemsets), rules, verdicts, seconds, why_none)

    def _show(self, trials: Sequence[Trial]) -> None:
        rows = (
            [
                np.format_float_positional(trial.settings.min_support, trim="-"),
                *(f"{number:,}" for number in (trial.count, trial.itemsets, trial.rules)),
                *trial.verdicts[self._goal].columns.values(),
                f"{trial.seconds:.2f}",
            ]
            for trial in trials
        )
        headings = ["Count", "Itemsets", "Rules", *trials[0].verdicts[self._goal].columns, "Seconds"]
        show(text_table(["Support"], headings, rows))


def _most(trials: Sequence[Trial], goal: Goal) -> float:
    return max(trial.verdicts[goal].merit for trial in trials)
