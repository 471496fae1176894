"""Compiles or loads the mining kernels before they are needed, by mining a tiny made-up history.

A kernel is compiled for each combination of array types that reaches it, so the history takes every path
that the settings leave open. `tests/mining/test_warm_up.py` fails when a new kernel needs a step here.
"""

import numpy as np

from stream_miner.mining.batch import APPEND, Batch
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.counting.counter import Counter
from stream_miner.mining.counting.projected_count import count_projected
from stream_miner.mining.engine import Engine
from stream_miner.mining.model import Model
from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.rules.pruning import select_splits
from stream_miner.mining.rules.settings import RuleSettings
from stream_miner.mining.settings import MiningSettings, WaveSettings
from stream_miner.mining.taxonomy.changes import parse_changes

_ITEMS = [f"item {number}" for number in range(18)]
_NARROW_CODES = 1 << 16  # a segment with a higher code has another type of array
# A question may switch on any of these.
_PRUNING = RuleSettings(
    min_lift=0, min_interest=0, drop_redundant=True, significance=0.99, best_per_antecedent=2
)


def warm_up_mining(settings: MiningSettings) -> list[Model]:
    """Returns an exact model and a later estimate, both with rules, for warming up what reads models."""
    small = _scaled_down(settings)
    engine = _mine(small, 0)
    _mine(small, _NARROW_CODES)

    engine.add(Batch.of([[]] * 20, ids=[f"large {number}" for number in range(20)], times=[9] * 20))
    engine.purge()
    models = [engine.update()]
    engine.add_lists([_ITEMS[:3]])
    models.append(engine.estimate())
    for model in models:
        model.recommend(_ITEMS[:1])
        model.highlights(across=0)
        select_splits(model.table, model.catalogue, _PRUNING)
        one_rule = model.splits.take(np.arange(1))  # its columns have other types than those of many
        Counts.of(one_rule, model.table).measure("fisher_p")
        model.table.has_longer_candidate()
        model.table.find(model.table.nodes)
    return models


def _scaled_down(settings: MiningSettings) -> MiningSettings:
    return MiningSettings(
        min_support=0.1,
        node_support={_ITEMS[0]: 0.05} if settings.node_support else {},
        itemsets=settings.itemsets,
        max_length=0 if settings.itemsets == "maximal" else 4,
        window_baskets=1000,
        strategy="idte2",
    )


def _mine(settings: MiningSettings, codes_taken: int) -> Engine:
    engine = Engine(settings, WaveSettings())
    engine.add_edges([(str(code), "crowd") for code in range(codes_taken)])  # unused items' codes are freed
    engine.add_edges([(_ITEMS[0], "left"), (_ITEMS[1], "right")])
    baskets = [_ITEMS[:3], _ITEMS[3:6], _ITEMS[:2]] * 20
    engine.add(Batch.of(baskets, ids=range(60), times=[1] * 60, revisions=[1] * 60))
    engine.update()
    engine.change(parse_changes({"op": "move", "id": _ITEMS[1], "parent": "left"}))
    for ids in [0], [0], [1, 2]:
        twos = [2] * len(ids)
        engine.add(Batch.of([_ITEMS[3:4]] * len(ids), ids, twos, [APPEND] * len(ids), revisions=twos))
    engine.update()
    # So many itemsets become frequent that the next update compacts the state.
    engine.add(Batch.of([_ITEMS[:16]] * 20, ids=[f"large {number}" for number in range(20)], times=[3] * 20))
    engine.update()
    engine.update()
    history, catalogue = engine.history.snapshot(), engine.catalogue
    counter = Counter(history, catalogue.hierarchy, catalogue.size, None, None)
    query = Ragged(np.arange(2), np.zeros(1, np.int32))
    counter.count(query, query)
    counter.holding(query.values)
    count_projected(history.segments[0], catalogue.hierarchy.ancestry, catalogue.size, query, query)
    return engine
