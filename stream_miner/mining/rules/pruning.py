"""Selects an exact model's rules: each test judges all that the constraints allow, then the best stay."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.rules.comparisons import product_at_least
from stream_miner.mining.rules.fisher import holm
from stream_miner.mining.rules.interest import interesting
from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.rules.ranking import best_per_antecedent
from stream_miner.mining.rules.redundancy import redundant
from stream_miner.mining.rules.settings import RuleSettings
from stream_miner.mining.rules.splits import Splits, derive_splits
from stream_miner.mining.suggestions.scores import evidence
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.mining.thresholds import as_written


def select_splits(table: ItemsetTable, catalogue: Catalogue, settings: RuleSettings) -> Splits:
    splits = derive_splits(table, catalogue, settings, as_written(settings.min_confidence))
    if not settings.prunes or not splits:
        return splits
    passed = np.ones(len(splits), np.bool_)
    for _, verdict in verdicts(splits, table, catalogue, settings):
        passed &= verdict
    splits = splits.take(passed)
    return best_splits(splits, table, catalogue, settings)


def best_splits(splits: Splits, table: ItemsetTable, catalogue: Catalogue, settings: RuleSettings) -> Splits:
    """Those that `best_per_antecedent` keeps."""
    if settings.best_per_antecedent is None:
        return splits
    merits = table.counts[splits.itemset]  # Within one antecedent, that is by confidence.
    if settings.best_by == "score":
        merits, _ = evidence(
            splits.antecedent, splits.consequent, table.nodes, Counts.of(splits, table), catalogue
        )
        splits, merits = splits.take(merits > 0), merits[merits > 0]
    return best_per_antecedent(splits, merits, table, catalogue, settings.best_per_antecedent)


def verdicts(
    splits: Splits, table: ItemsetTable, catalogue: Catalogue, settings: RuleSettings
) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """For each test that is switched on, the name of its setting and which splits pass it."""
    if settings.min_lift is not None:
        observed = [table.counts[splits.itemset], np.full(len(splits), table.baskets)]
        expected = [table.counts[splits.antecedent], table.counts[splits.consequent]]
        yield "min_lift", product_at_least(observed, as_written(settings.min_lift), expected)
    if settings.drop_redundant:
        yield "drop_redundant", ~redundant(splits, table)
    if settings.min_interest is not None:
        yield "min_interest", interesting(splits, table, catalogue, as_written(settings.min_interest))
    if settings.significance is not None:
        yield "significance", holm(Counts.of(splits, table).measure("fisher_p"), settings.significance)
