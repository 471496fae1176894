"""Explains settings that do not do what was meant: those that leave no rule, or that match no node."""

from collections.abc import Callable, Collection
from fractions import Fraction
from math import floor

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.rules.pruning import verdicts
from stream_miner.mining.rules.settings import RuleSettings, SideConstraints
from stream_miner.mining.rules.splits import Splits, TooManyRulesError, derive_splits
from stream_miner.mining.settings import MiningSettings
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.mining.thresholds import as_written


def node_references(settings: MiningSettings) -> dict[str, Collection[str]]:
    """The ids and names that each setting lists."""
    sides = {"antecedent": settings.antecedent, "consequent": settings.consequent}
    keys = ("nodes", "subtrees", "exclude_nodes", "exclude_subtrees")
    constraints = {f"{name}.{key}": getattr(side, key) for name, side in sides.items() for key in keys}
    return {"ignore": settings.ignore, "node_support": settings.node_support} | constraints


def unmatched_settings(
    settings: MiningSettings, catalogue: Catalogue, in_baskets: Callable[[str], bool]
) -> list[str]:
    """A sentence for each setting with entries that match nothing.

    `in_baskets` tells whether a basket has an item, and is asked only about what the taxonomy lacks.
    """
    sentences = []
    for setting, texts in node_references(settings).items():
        if unmatched := [text for text in texts if not (catalogue.nodes_called(text) or in_baskets(text))]:
            listed = ", ".join(map(repr, unmatched[:5])) + ", ..." * (len(unmatched) > 5)
            sentences.append(f"mining.{setting} lists {listed}, which is no item, node or category name.")
    return sentences


def why_no_rules(table: ItemsetTable, catalogue: Catalogue, settings: MiningSettings) -> str:
    """A sentence naming the setting to change; empty if there are rules after all."""
    if not table.baskets:
        return "There are no baskets with an item in them."
    if not (table.frequent & (table.sizes > 1)).any():
        if settings.max_length == 1:
            return "A rule needs two nodes, but max_length is 1."
        return (
            f"No two nodes share enough of the {table.baskets:,} baskets to be frequent. "
            "Lower min_support or min_count."
        )
    splits = derive_splits(table, catalogue, settings, as_written(settings.min_confidence))
    if splits:
        return _why_pruned(splits, table, catalogue, settings)
    try:
        allowed = derive_splits(table, catalogue, settings, Fraction(0))
    except TooManyRulesError:
        return f"No rule reaches min_confidence {settings.min_confidence:g}. Lower it."
    if not allowed:
        return _why_forbidden(catalogue, settings)
    highest = _highest(Counts.of(allowed, table).measure("confidence"))
    return f"No rule reaches min_confidence {settings.min_confidence:g}; the highest confidence is {highest}."


def _why_forbidden(catalogue: Catalogue, settings: RuleSettings) -> str:
    sides = {"antecedent": settings.antecedent, "consequent": settings.consequent}
    constrained = [name for name, side in sides.items() if side != SideConstraints()]
    if not constrained:
        return "Every frequent itemset of two or more nodes holds a retired node."
    causes = f"The constraints on the {' and the '.join(constrained)}"
    if catalogue.retired.any():
        causes += ", with the retired nodes,"
    return f"{causes} allow no split of a frequent itemset."


def _why_pruned(splits: Splits, table: ItemsetTable, catalogue: Catalogue, settings: RuleSettings) -> str:
    passed = dict(verdicts(splits, table, catalogue, settings))
    if np.all([*passed.values()], axis=0).any():
        return ""
    removals = [
        f"{name} removes {np.count_nonzero(~kept):,}" for name, kept in passed.items() if not kept.all()
    ]
    sentence = f"Pruning leaves none of the {len(splits):,} confident rules: {', '.join(removals)}."
    if "min_lift" in passed and not passed["min_lift"].any():
        sentence += f" The highest lift is {_highest(Counts.of(splits, table).measure('lift'))}."
    return sentence


def _highest(values: NDArray[np.float64]) -> str:
    """Rounded down, so that a threshold set to it is met."""
    return f"{floor(as_written(float(values.max())) * 10_000) / 10_000:.12g}"
