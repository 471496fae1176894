"""Scans of old baskets: the index counts right by each of its methods, and updates scan only when it pays."""

import random
from itertools import combinations

import numpy as np
import pytest

from stream_miner import Miner
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import in_threads
from tests.mining.checks import Twins


def ragged(rows):
    values = np.array([value for row in rows for value in row], np.int32)
    return Ragged.of_lengths(np.array([len(row) for row in rows]), values)


@pytest.mark.parametrize("spare", [0, 8, 1000])
def test_the_index_counts_rare_and_common_nodes_as_the_baskets_do(spare):
    chance, items = random.Random(spare), [f"i{number}" for number in range(300)]
    parent = {item: f"C{number % 40}" for number, item in enumerate(items) if number % 3}
    weights = [(rank + 1) ** -1.3 for rank in range(len(items))]
    baskets = [chance.choices(items, weights, k=chance.choice([2, 5, 30])) for _ in range(5000)]
    miner = Miner(parent)
    miner.add(baskets)
    catalogue, segment = (
        miner.engine.catalogue,
        miner.engine.history.segments[0].without(np.arange(0, 5000, 7)),
    )
    extended = [
        {catalogue.code(node) for item in basket for node in (item, parent.get(item, item))}
        for basket in baskets
    ]
    live = [basket for row, basket in enumerate(extended) if row % 7]
    large = [sorted(basket) for basket in extended if len(basket) > 5]
    prefixes = [chance.sample(chance.choice(large), chance.randint(1, 5)) for _ in range(300)]
    extensions = [chance.sample(range(catalogue.size), chance.choice([0, 1, 40])) for _ in prefixes]

    holding = [list(filter(set(prefix).issubset, live)) for prefix in prefixes]
    expected = [len(rows) for rows in holding] + [
        sum(node in row for row in rows)
        for rows, nodes in zip(holding, extensions, strict=True)
        for node in nodes
    ]
    query = catalogue.hierarchy, catalogue.size, ragged(prefixes), ragged(extensions), spare
    for _ in "before", "and after bitmaps are cached":
        assert segment.block.index.count(segment.live_bits, *query).tolist() == expected


def test_an_update_gives_way_to_mining_again_when_thousands_of_itemsets_become_frequent():
    wholesale = [f"i{number}" for number in range(24)]
    twins = Twins(min_support=0, min_count=5, max_length=3)
    twins.add([wholesale] * 4 + [list(pair) for pair in combinations(wholesale, 2)] * 2)
    twins.checked_update(rules=False)
    kinds = []
    for basket in wholesale[:3], wholesale:
        twins.add([basket])
        kinds.append(twins.checked_update(rules=False).report.kind)
    assert kinds == ["idte2", "remine"]


def test_a_scan_also_counts_what_is_nearly_frequent_and_so_spares_the_next():
    twins = Twins(min_support=0, min_count=60, strategy="idte2")
    twins.add([["p", "q"]] * 100 + [["p", "r"]] * 50 + [["q", "s"]] * 50)
    twins.checked_update()
    read = []
    for baskets in [["p", "r"]] * 10 + [["q", "s"]] * 7, [["q", "s"]] * 3:
        twins.add(baskets)
        read.append(twins.checked_update().report.old_baskets_read > 0)
    assert read == [True, False]
    assert frozenset("qs") in twins.miner.update().itemsets


def test_a_first_mining_takes_in_what_is_nearly_frequent_and_so_spares_a_scan():
    twins = Twins(min_support=0, min_count=600, strategy="idte2")
    twins.add([["p", "q"]] * 1000 + [["p", "r"]] * 700 + [["q", "r"]] * 590 + [["r", "s"]] * 900)
    assert frozenset("qr") not in twins.checked_update().itemsets
    twins.add([["q", "r"]] * 10)
    model = twins.checked_update()
    assert (model.itemsets[frozenset("qr")], model.report.old_baskets_read) == (600, 0)


@pytest.mark.parametrize("failing", [0, 1, 7])
def test_a_job_that_fails_on_any_thread_fails_the_map(failing):
    assert in_threads(abs, range(0, -8, -1)) == list(range(8))
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda job: 1 / (job - failing), range(8))
