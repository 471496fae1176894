from math import ceil

import fim
import pytest

from stream_miner import Miner, TooManyItemsetsError
from tests import data
from tests.mining.checks import Twins, mined

FORTY = [f"item {number}" for number in range(40)]


def by_pyfim(baskets, min_support, itemsets):
    """pyfim folds items that every basket holds into the empty set, so it gets one empty basket more."""
    threshold = ceil(len(baskets) * min_support)
    found = fim.fpgrowth([*baskets, []], target=itemsets[0], supp=-threshold, zmin=1, report="a")
    return {frozenset(items): count for items, count in found}


@pytest.mark.parametrize("itemsets", ["closed", "maximal"])
@pytest.mark.parametrize("windowed", [False, True], ids=["growing", "window"])
@pytest.mark.parametrize(("dataset", "min_support"), [("groceries", 2**-9), ("chess", 0.75)])
def test_a_series_of_increments_equals_pyfim(dataset, min_support, windowed, itemsets):
    baskets = data.baskets(dataset)
    size, step = len(baskets) * 3 // 4, len(baskets) // 16
    window = size if windowed else None
    miner = Miner(min_support=min_support, max_length=0, itemsets=itemsets, window_baskets=window)
    miner.add(baskets[: size - step])
    for end in range(size, len(baskets), step):
        miner.add(baskets[end - step : end])
        live = baskets[end - size if windowed else 0 : end]
        assert dict(miner.update().itemsets.items()) == by_pyfim(live, min_support, itemsets)


def test_chess_has_the_published_number_of_closed_itemsets():
    model = mined(data.baskets("chess"), min_support=0, min_count=2000, max_length=0, itemsets="closed")
    assert len(model.itemsets) == 68_967


def test_max_itemsets_counts_only_the_maximal_ones_until_rules_need_the_rest():
    model = mined(
        data.baskets("chess"), min_support=0.3, max_length=0, itemsets="maximal", max_itemsets=140_000
    )
    assert len(model.itemsets) == len(by_pyfim(data.baskets("chess"), 0.3, "maximal"))
    with pytest.raises(TooManyItemsetsError, match="max_itemsets"):
        len(model.rules)


def test_an_update_is_right_when_the_last_search_counted_more_than_it_could_keep():
    baskets, settings = data.baskets("chess"), {"min_support": 0.25, "max_length": 0, "itemsets": "maximal"}
    miner = Miner(**settings)
    miner.add(baskets[:-20])
    miner.update()
    miner.add(baskets[-20:])
    updated, fresh = miner.update().itemsets.table, mined(baskets, **settings).itemsets.table
    assert sorted(updated.find(fresh.nodes)) == list(range(len(updated)))
    assert (updated.counts[updated.find(fresh.nodes)] == fresh.counts).all()


def test_one_long_basket_is_one_maximal_itemset():
    assert mined([FORTY], max_length=0, itemsets="maximal").itemsets == {frozenset(FORTY): 1}


def test_a_long_basket_under_categories_has_a_maximal_itemset_for_each_choice_of_levels():
    taxonomy = [(item, f"category {number % 10}") for number, item in enumerate(FORTY)]
    assert len(mined([FORTY], taxonomy, max_length=0, itemsets="maximal").itemsets) == 2**10


def test_exactly_max_itemsets_are_allowed_and_a_failed_update_loses_nothing():
    twins = Twins(itemsets="maximal", max_itemsets=10, max_length=2)
    twins.add([FORTY[:5]] * 20)
    assert len(twins.checked_update(rules=False).itemsets) == 10
    twins.add([{"id": "extra", "items": FORTY[5:7]}])
    with pytest.raises(TooManyItemsetsError, match="max_itemsets"):
        twins.miner.update()
    twins.add([{"id": "extra", "items": FORTY[:2]}])
    twins.checked_update(rules=False)
