"""ZigZag is exact however it gets its counts, and its updates read little history."""

from dataclasses import replace

import pytest

from stream_miner import Miner
from stream_miner.mining.exact import backends
from stream_miner.mining.maximal import zigzag
from tests.histories import CORRECTED, LARGE, random_history
from tests.mining.checks import Twins, assert_exact, mined, replay

BASKETS = [message["items"] for message in random_history(0, LARGE).steps[0].messages]
SETTINGS = {"itemsets": "maximal", "strategy": "idte2", "window_baskets": 2000, "max_length": 0}
BUNDLE = [f"part {number}" for number in range(300)]


@pytest.fixture
def only_queries(monkeypatch):
    """A short history would otherwise soon be searched from scratch."""
    monkeypatch.setattr(zigzag, "NODES_PER_QUERY", 1)


@pytest.mark.parametrize("strategy", ["idte2", "idte"])
@pytest.mark.parametrize("kept_entries", [30, zigzag.KEPT_ENTRIES])
@pytest.mark.parametrize("nodes_per_query", [1, 200])
def test_random_histories(nodes_per_query, kept_entries, strategy, monkeypatch):
    monkeypatch.setattr(backends, "SHORT_ITEMSETS", 0)
    monkeypatch.setattr(zigzag, "KEPT_ENTRIES", kept_entries)
    monkeypatch.setattr(zigzag, "NODES_PER_QUERY", nodes_per_query)
    shape = replace(CORRECTED, first_baskets=80, increment=8, window="baskets")
    for seed in range(10):
        for model, oracle in replay(random_history(seed, shape), itemsets="maximal", strategy=strategy):
            assert_exact(model, oracle, rules=False)


def window_of_2000(**settings):
    miner = Miner(**SETTINGS | settings)
    miner.add(BASKETS[:2000])
    miner.update()
    return miner


@pytest.mark.usefixtures("only_queries")
def test_a_small_step_reads_few_old_baskets():
    miner = window_of_2000()
    for first in range(2000, 2100, 20):
        miner.add(BASKETS[first : first + 20])
        assert miner.update().report.old_baskets_read < 1000


@pytest.mark.parametrize("restored", [False, True])
def test_an_update_with_nothing_new_reads_none(restored, tmp_path):
    miner = window_of_2000()
    if restored:
        miner.save(tmp_path / "miner")
        miner = Miner.load(tmp_path / "miner")
    report = miner.update().report
    assert (report.kind, report.old_baskets_read) == ("idte2", 0)


def test_the_search_starts_afresh_when_queries_would_cost_more():
    miner = Miner(**SETTINGS)
    miner.add([["p", "q"]] * 100)
    miner.update()
    miner.add([BUNDLE[:8]] * 2)
    assert miner.update().report.old_baskets_read == 102


def test_with_short_itemsets_rules_need_no_second_mining(monkeypatch):
    miner = window_of_2000(max_length=4)
    miner.add(BASKETS[2000:2020])
    model = miner.update()
    monkeypatch.delattr(backends, "read_history")
    assert len(model.rules) > 0


@pytest.mark.usefixtures("only_queries")
def test_an_itemset_longer_than_the_trie_keeps_is_counted_again():
    miner = Miner(**SETTINGS)
    miner.add([BUNDLE] * 50 + [["p"]] * 50)
    miner.update()
    miner.add([BUNDLE, BUNDLE[:-1]])
    assert miner.update().itemsets == {frozenset(BUNDLE): 51, frozenset("p"): 50}


def test_a_long_basket_under_categories_arrives_as_an_update():
    items = BUNDLE[:40]
    taxonomy = [(item, f"category {number % 10}") for number, item in enumerate(items)]
    settings = SETTINGS | {"min_support": 0, "min_count": 3}
    miner = Miner(taxonomy, **settings)
    miner.add([[item] for item in items] * 3)
    miner.update()
    miner.add([items] * 3)
    assert miner.update().itemsets == mined([items] * 3, taxonomy, **settings).itemsets


def test_too_many_frequent_itemsets_in_an_update_hand_over_to_zigzag():
    twins = Twins(itemsets="maximal", max_itemsets=40, strategy="idte2")
    twins.add([["p", "q"]] * 50)
    twins.checked_update()
    for basket in BUNDLE[:6], ["p", "r"], BUNDLE[3:7]:
        twins.add([basket])
        twins.checked_update(rules=False)
