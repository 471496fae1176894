"""Small inputs that other miners have got wrong."""

import contextlib

import pytest

from stream_miner import Miner
from tests.mining.checks import STRATEGIES, counts, mined, rule_counts


@pytest.mark.parametrize(("held", "support"), [(7, 0.07), (14, 0.14), (28, 0.28), (55, 0.55), (100, 1)])
def test_a_support_is_met_exactly_where_floats_would_miss_it(held, support):
    assert (
        mined([["x", "y"]] * held + [["z"]] * (100 - held), min_support=support).itemsets[frozenset("xy")]
        == held
    )
    one_short = mined([["x", "y"]] * (held - 1) + [["z"]] * (101 - held), min_support=support)
    assert frozenset("xy") not in one_short.itemsets


def test_a_confidence_is_met_exactly_where_floats_would_miss_it():
    model = mined([["p", "q"]] * 3 + [["p"]] + [["z"]] * 6, min_confidence=0.75)
    assert rule_counts(model)[frozenset("p"), frozenset("q")] == 3


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"min_support": 0}, "min_support.*min_count"),
        ({"min_support": 5}, "min_support.*fraction"),
        ({"min_support": -1}, "min_support"),
        ({"min_support": float("nan")}, "min_support"),
        ({"min_suport": 0.1}, "min_suport"),
        ({"window_baskets": 0}, "window_baskets"),
        ({"node_support": {"p": 0.1}, "itemsets": "closed"}, "node_support"),
        ({"node_support": {"p": 0.1}, "itemsets": "maximal"}, "node_support"),
    ],
)
def test_an_impossible_setting_is_refused_by_name(settings, words):
    with pytest.raises(ValueError, match=words):
        Miner(**settings)


def test_min_count_allows_a_support_of_zero():
    assert mined([["p", "q"], ["p"], ["r"]], min_support=0, min_count=2).itemsets == counts(p=2)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_an_item_that_was_infrequent_keeps_its_old_count(strategy):
    miner = Miner(min_support=0.6, strategy=strategy)
    miner.add([["p", "q"], ["p"]])
    assert miner.update().itemsets == counts(p=2)
    miner.add([["q"]])
    assert miner.update().itemsets == counts(p=2, q=2)


def test_maximal_itemsets_carry_their_own_counts():
    model = mined([["p", "q"], ["p", "r"], ["r"], ["r"]], min_support=0.25, itemsets="maximal")
    assert model.itemsets == counts(pq=1, pr=1)


def test_repeated_and_blank_items_are_dropped():
    model = mined([["tea", "tea", None, "", " \t"], [None, ""], []])
    assert (model.baskets, model.itemsets) == (1, {frozenset(["tea"]): 1})


@pytest.mark.parametrize("number", [7, -7, 2**53 + 1, 2**70])
def test_an_integer_is_its_decimal_text(number):
    assert mined([[number], [str(number)]]).itemsets == {frozenset([str(number)]): 2}


def test_ids_are_compared_as_given():
    items = ["007", "7", "Tea", "tea", "tea ", "caf\u00e9", "cafe\u0301", "a\0b", "a", "\U0001f375"]
    assert mined([[item] for item in items]).itemsets == {frozenset([item]): 1 for item in items}


@pytest.mark.parametrize(
    "bad", [[1.5], [True], [{"id": "p"}], [["p"]], ["\ud83d"], "milk", {"items": "milk"}]
)
def test_an_invalid_basket_is_refused_and_none_of_its_call_is_stored(bad):
    miner = Miner()
    miner.add([["p"]])
    with pytest.raises(ValueError, match=r"\w"):
        miner.add([["q"], bad])
    assert miner.update().itemsets == counts(p=1)


@pytest.mark.parametrize("itemsets", ["frequent", "closed", "maximal"])
def test_no_baskets_give_an_empty_model(itemsets):
    model = Miner(itemsets=itemsets).update()
    assert (model.baskets, len(model.itemsets), len(model.rules), model.recommend(["p"])) == (0, 0, 0, [])


@pytest.mark.parametrize("itemsets", ["frequent", "closed", "maximal"])
@pytest.mark.parametrize(("max_length", "cut_short"), [(1, True), (2, True), (3, False), (0, False)])
def test_the_model_says_when_max_length_cut_the_search_short(itemsets, max_length, cut_short):
    assert mined([["p", "q", "r"]], max_length=max_length, itemsets=itemsets).cut_short == cut_short


def test_a_node_inherits_the_lowest_support_of_its_parents():
    taxonomy = [("p", "A"), ("p", "B"), ("q", "B")]
    baskets = [["p", "z"]] + [["q"]] * 2 + [["y"]] * 7
    model = mined(baskets, taxonomy, min_support=0.5, node_support={"A": 0.1, "B": 0.3})
    assert model.itemsets == counts(p=1, A=1, B=3, y=7, pz=1, Az=1, AB=1, ABz=1)


def test_a_move_changes_the_support_that_a_node_needs():
    miner = Miner([("p", "A")], min_support=0.5, node_support={"A": 0.1})
    miner.add([["p"], ["q"]] + [["y"]] * 8)
    assert miner.update().itemsets == counts(p=1, A=1, y=8)
    miner.change([{"op": "move", "id": "p", "parent": None}, {"op": "move", "id": "q", "parent": "A"}])
    assert miner.update().itemsets == counts(q=1, A=1, y=8)


def test_an_ignored_item_leaves_its_basket_with_its_ancestors():
    model = mined([["p", "bag"], ["bag"]], [("bag", "Sundries")], ignore=["bag"])
    assert (model.baskets, model.itemsets) == (1, counts(p=1))


@pytest.mark.parametrize("spoiler", [None, " ", 1.5, "x" * 2000])
def test_a_list_that_is_cleaned_or_refused_leaves_no_trace_in_later_ones(spoiler):
    miner, names = Miner(min_support=0, min_count=1, max_length=1), [f"item {n}" for n in range(3000)]
    miner.add([names[:1000]])
    expected = dict.fromkeys(names[:1000], 1)
    for _ in range(2):
        with contextlib.suppress(ValueError):
            miner.add([[*names[500:2000], spoiler]])
            expected |= {name: expected.get(name, 0) + 1 for name in names[500:2000]}
    miner.add([names[::-1]])
    assert miner.update().itemsets == {frozenset({name}): expected.get(name, 0) + 1 for name in names}
