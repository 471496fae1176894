"""Input that is large but legal is mined; past a limit it is refused, and nothing is lost."""

from dataclasses import replace
from itertools import pairwise
from math import comb

import pytest

from stream_miner import Miner, TooManyItemsetsError
from stream_miner.mining.estimates import wave
from stream_miner.mining.exact import trie
from stream_miner.mining.limits import MAX_DEPTH, MAX_ID_BYTES, MAX_ITEMS_PER_BASKET, MAX_PARENTS
from tests.histories import LARGE, random_history
from tests.mining.checks import Twins, assert_exact, counts, mined, replay, traced_memory

MEGABYTE = 1 << 20


def names(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


@pytest.mark.parametrize(
    ("items", "settings"),
    [
        (40, {"max_length": 0}),
        (40, {"max_length": 0, "itemsets": "closed"}),
        (1000, {}),
        (1000, {"itemsets": "maximal"}),
    ],
)
def test_a_long_basket_meets_max_itemsets_in_bounded_memory(items, settings):
    mined([names("i", 6)], **settings)
    with traced_memory() as memory:
        with pytest.raises(TooManyItemsetsError, match=r"max_itemsets.*min_support"):
            mined([names("i", items)], max_itemsets=200_000, **settings)
        assert memory()[1] < 200 * MEGABYTE


@pytest.mark.parametrize("strategy", ["idte2", "idte", "remine"])
def test_an_update_past_max_itemsets_fails_and_a_later_one_is_exact(strategy):
    twins = Twins(max_length=0, max_itemsets=1000, strategy=strategy)
    twins.add([["p", "q"]] * 5)
    twins.checked_update()
    twins.add([{"id": "long", "items": names("i", 40)}, ["q", "r"]])
    with pytest.raises(TooManyItemsetsError, match="max_itemsets"):
        twins.miner.update()
    twins.add([{"id": "long", "deleted": True}, ["p"]])
    twins.checked_update()


@pytest.mark.parametrize("arrival", ["first mining", "update", "on disk"])
def test_millions_of_pairs_just_under_the_threshold_take_bounded_memory(arrival, monkeypatch):
    monkeypatch.setattr(trie, "BORDER_UP_TO", 50_000)
    items, limit = names("i", 3000), {"memory_limit": 1} if arrival == "on disk" else {}
    miner = Miner(min_support=0, min_count=10, max_itemsets=50_000, strategy="idte2", **limit)
    miner.add([[item] for item in items] * 10)
    if arrival == "update":
        miner.update()
    for baskets in [items] * 9, [items[:2]]:
        miner.add(baskets)
        model = miner.update()
        assert len(miner.engine.checkpoint()["itemsets"].arrays()["node"]) < 200_000  # of 4.5 million
    assert {itemset for itemset in model.itemsets if len(itemset) > 1} == {frozenset(items[:2])}


@pytest.mark.parametrize("settings", [{"strategy": "idte2"}, {"strategy": "idte"}, {"memory_limit": 1}])
def test_models_are_exact_with_no_room_for_a_border(settings, monkeypatch):
    monkeypatch.setattr(trie.Trie, "border_room", lambda *_: 0)
    shape = replace(LARGE, items=40, categories=6, first_baskets=1200, rounds=6, window="baskets")
    for model, oracle in replay(random_history(1, shape), **settings):
        assert_exact(model, oracle, rules=False)


def test_a_model_much_larger_than_its_history_is_updated_and_not_estimated(monkeypatch):
    monkeypatch.setattr(wave, "MAX_ITEMSETS", 500)
    for items, kind in (10, "estimate"), (20, "idte2"):
        miner = Miner(strategy="idte2")
        miner.add([names("i", items)] * 5)
        miner.update()
        miner.add([["i0"]])
        assert miner.estimate().report.kind == kind


def test_exactly_max_itemsets_are_allowed():
    assert len(mined([names("i", 10)], max_length=0, max_itemsets=1023).itemsets) == 1023
    with pytest.raises(TooManyItemsetsError, match="max_itemsets"):
        mined([names("i", 10)], max_length=0, max_itemsets=1022)


@pytest.mark.parametrize("itemsets", ["frequent", "maximal"])
def test_a_basket_of_a_thousand_frequent_items_makes_no_itemset_frequent_alone(itemsets):
    items = names("i", 1000)
    miner = Miner(min_support=0, min_count=3, itemsets=itemsets)
    miner.add([[item] for item in items] * 3)
    miner.update()
    miner.add([items])
    assert miner.update().itemsets == {frozenset([item]): 4 for item in items}


def test_all_pairs_of_a_thousand_items():
    assert len(mined([names("i", 1000)], max_length=2).itemsets) == 1000 + comb(1000, 2)


@pytest.mark.parametrize("itemsets", ["frequent", "maximal"])
def test_a_taxonomy_fifty_deep(itemsets):
    left, right = names("left", 50), names("right", 50)
    twins = Twins([*pairwise(left), *pairwise(right)], max_length=0, itemsets=itemsets, strategy="idte2")
    twins.add([["left0", "right0"], ["left20"], ["left0", "left30", "right49"]])
    twins.checked_update(rules=False)
    twins.change([{"op": "move", "id": "left10", "parent": "right30"}, {"op": "delete", "id": "right40"}])
    twins.checked_update()


@pytest.mark.parametrize("itemsets", ["frequent", "maximal"])
def test_a_ladder_of_diamonds_is_not_walked_path_by_path(itemsets):
    sides = [(rung, f"{side}{rung}") for rung in range(45) for side in "LR"]
    ladder = [(f"n{rung}", side) for rung, side in sides] + [(side, f"n{rung + 1}") for rung, side in sides]
    twins = Twins(ladder, itemsets=itemsets, strategy="idte2")
    twins.add([["n0", "p"], ["L20"]])
    twins.checked_update()
    with pytest.raises(ValueError, match="cycle"):
        twins.miner.change({"op": "move", "id": "n45", "parent": "n0"})
    twins.change({"op": "delete", "id": "n20"})
    twins.checked_update()


def test_node_supports_pass_down_a_ladder_of_diamonds():
    ladder = [(f"{low}{rung}", f"{high}{rung + 1}") for rung in range(60) for low in "LR" for high in "LR"]
    model = mined([["L0"]] + [["p"]] * 9, ladder, min_support=0.5, node_support={"R60": 0.1}, max_length=1)
    assert model.itemsets[frozenset(["L0"])] == 1


@pytest.mark.slow
def test_a_catalogue_of_half_a_million_nodes():
    products = [(f"p{number}", f"c{number % 5000}") for number in range(495_000)]
    miner = Miner(products + [(f"c{number}", f"d{number % 2}") for number in range(5000)], min_support=0.6)
    miner.add([[product] for product, _ in products[::99]])
    assert not miner.update().itemsets
    miner.change({"op": "move", "id": "d1", "parent": "d0"})
    assert miner.update().itemsets == {frozenset(["d0"]): 5000}


def chain(depth):
    return [{"op": "move", "id": child, "parent": parent} for child, parent in pairwise(names("n", depth))]


@pytest.mark.parametrize(
    ("limit", "give"),
    [
        (MAX_ITEMS_PER_BASKET, lambda miner, size: miner.add([names("i", size)])),
        (MAX_ID_BYTES, lambda miner, size: miner.add([["i" * size]])),
        (MAX_ID_BYTES, lambda miner, size: miner.add([{"id": "i" * size, "items": ["q"]}])),
        (MAX_ID_BYTES, lambda miner, size: miner.change({"op": "insert", "id": "i" * size})),
        (
            MAX_PARENTS,
            lambda miner, size: miner.change({"op": "move", "id": "q", "parent": names("c", size)}),
        ),
        (MAX_DEPTH, lambda miner, size: miner.change(chain(size))),
    ],
    ids=["items", "item id", "basket id", "node id", "parents", "depth"],
)
def test_a_limit_is_inclusive_and_named_in_the_refusal(limit, give):
    miner = Miner(min_support=0.5)
    miner.add([["p"]] * 3)
    with pytest.raises(ValueError, match="limit"):
        give(miner, limit + 1)
    assert miner.update().baskets == 3
    give(miner, limit)
    assert miner.update().itemsets == counts(p=3)
