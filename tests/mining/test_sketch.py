"""At a low threshold the sketch keeps bounds tight, and no candidate slips past them."""

import random

import pytest

from stream_miner import Miner
from stream_miner.mining.exact import increment, listing, sketch, trie
from tests.mining.checks import Twins

ITEMS = [f"i{number}" for number in range(40)]


def baskets(chance, count, items=ITEMS):
    return [chance.sample(items, chance.randint(2, 5)) for _ in range(count)]


@pytest.mark.parametrize("settings", [{}, {"window_baskets": 420}, {"min_count": 1, "min_support": 0.015}])
@pytest.mark.parametrize("crowded", [False, True])
def test_itemsets_that_creep_up_to_the_threshold_are_found(settings, crowded, monkeypatch):
    if crowded:  # Candidates share counters, and the threads work as on a large trie.
        monkeypatch.setattr(sketch, "_MOST_BYTES", sketch.STRIPES * 8)
        monkeypatch.setattr(increment, "_THREADED_WORK", 0)
        monkeypatch.setattr(listing, "_THREADED_ENTRIES", 0)
        monkeypatch.setattr(trie, "_THREADED_ENTRIES", 0)
    chance, taxonomy = random.Random(1), [(item, f"C{number % 3}") for number, item in enumerate(ITEMS[:9])]
    twins = Twins(
        taxonomy, **{"min_support": 0, "min_count": 7, "max_length": 3, "strategy": "idte2"} | settings
    )
    twins.add([{"id": number, "items": items} for number, items in enumerate(baskets(chance, 400))])
    for step in range(30):
        twins.checked_update(rules=False)
        twins.add([*baskets(chance, 8), ITEMS[step // 10 :: 13]])
        if step == 20:  # The threshold may fall under bounds that the sketch has let rise.
            twins.add([{"id": number, "deleted": True} for number in range(100, 300)])


def test_chance_alone_gives_few_candidates_an_entry():
    chance, items = random.Random(2), [f"i{number}" for number in range(400)]
    miner = Miner(min_support=0, min_count=9, strategy="idte2")
    miner.add(baskets(chance, 10_000, items))
    miner.update()
    candidates = []
    for _ in range(15):
        miner.add(baskets(chance, 200, items))
        candidates.append(sum(cost.itemsets for cost in miner.update().report.cases.values()))
    assert candidates[-1] < 2 * candidates[0]
