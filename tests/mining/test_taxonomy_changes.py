import random

import pytest

from stream_miner import Miner
from tests import data
from tests.mining.checks import STRATEGIES, Twins, counts, rule_counts


@pytest.fixture(params=STRATEGIES)
def strategy(request):
    return request.param


def test_a_move_makes_an_itemset_legal_that_was_never_counted(strategy):
    """IDTE2 as printed prunes {a, P} in Case 7."""
    miner = Miner([("a", "P"), ("b", "P")], min_support=0.5, strategy=strategy)
    miner.add([["a", "b"]] * 3)
    miner.update()
    miner.change({"op": "move", "id": "a", "parent": None})
    miner.add([["c"]])
    assert miner.update().itemsets == counts(a=3, b=3, P=3, ab=3, aP=3)


def test_emptied_baskets_lower_the_threshold_until_their_item_returns(strategy):
    miner = Miner([("x", "X")], min_support=0.5, strategy=strategy)
    miner.add([["p", "q"]] + [["x"]] * 3)
    assert miner.update().itemsets == counts(x=3, X=3)
    miner.change({"op": "delete", "id": "x"})
    model = miner.update()
    assert (model.baskets, model.itemsets) == (1, counts(p=1, q=1, pq=1))
    miner.add([["x"]])
    miner.change({"op": "insert", "id": "x"})
    assert miner.update().itemsets == counts(x=4)


def test_the_children_of_a_deleted_node_move_up_and_stay_there(strategy):
    miner = Miner([("a", "M"), ("M", "T")], strategy=strategy)
    miner.add([["a"], ["M"]])
    assert miner.update().itemsets == counts(a=1, M=2, T=2)
    miner.change(
        [{"op": "delete", "id": "M"}, {"op": "delete", "id": "M"}, {"op": "delete", "id": "unknown"}]
    )
    assert miner.update().itemsets == counts(a=1, T=1)
    miner.change({"op": "insert", "id": "M"})
    assert miner.update().itemsets == counts(a=1, T=1, M=1)


@pytest.mark.parametrize(
    ("refused", "cause"),
    [
        ({"op": "move", "id": "T", "parent": "a"}, "cycle"),
        ({"op": "move", "id": "a", "parent": ["T", "a"]}, "cycle"),
        ({"op": "insert", "id": "N", "parent": "a", "children": ["T"]}, "cycle"),
        ({"op": "move", "id": "gone", "parent": "T"}, "deleted"),
        ({"op": "rename", "id": "gone", "name": "Back"}, "deleted"),
        ({"op": "move", "id": "a", "parent": "gone"}, "deleted"),
        ({"op": "insert", "id": "N", "children": ["gone"]}, "deleted"),
        ({"op": "merge", "id": "a"}, "merge"),
        ({"op": "move", "id": "a"}, "parent"),
    ],
)
def test_a_refused_change_takes_its_whole_list_with_it(refused, cause):
    miner = Miner([("a", "T")])
    miner.change({"op": "delete", "id": "gone"})
    miner.add([["a"], ["b"]])
    with pytest.raises(ValueError, match=cause):
        miner.change([{"op": "move", "id": "b", "parent": "T"}, {"op": "delete", "id": "b"}, refused])
    assert miner.update().itemsets == counts(a=1, b=1, T=1)


def test_a_rename_changes_names_and_recounts_nothing():
    miner = Miner()
    miner.add([["p", "q"]])
    before = miner.update()
    miner.change({"op": "rename", "id": "p", "name": "Pears"})
    after = miner.update()
    assert (before.rules[0].names["p"], after.rules[0].names["p"]) == ("p", "Pears")
    assert after.itemsets == before.itemsets
    assert after.report.old_baskets_read == 0


def test_retiring_hides_one_node_from_rules_until_it_is_inserted_again():
    miner = Miner([("p", "P")])
    miner.add([["p", "q"]])
    before = miner.update()
    miner.change({"op": "retire", "id": "p"})
    retired = miner.update()
    assert retired.itemsets == before.itemsets
    assert set(rule_counts(retired)) == {(frozenset("P"), frozenset("q")), (frozenset("q"), frozenset("P"))}
    miner.change({"op": "insert", "id": "p"})
    assert rule_counts(miner.update()) == rule_counts(before)


def revision_changes(old, new):
    """Detaching first keeps each step free of cycles."""
    nodes = {*new, *new.values()}
    moved = sorted(node for node in nodes if old.get(node) != new.get(node))
    return (
        [{"op": "insert", "id": node, "parent": None} for node in moved]
        + [{"op": "move", "id": node, "parent": new.get(node)} for node in moved]
        + [{"op": "delete", "id": node} for node in sorted({*old, *old.values()} - nodes)]
    )


@pytest.mark.parametrize(
    "versions", [("google_2019-07-10", "google_2021-09-21"), ("shopify_2024-10", "shopify_2025-03")]
)
@pytest.mark.parametrize("strategy", ["idte2", "idte"])
def test_real_catalogue_revisions_there_and_back(versions, strategy):
    old, new = (dict(data.edges(f"taxonomy_versions/{version}.csv")) for version in versions)
    chance = random.Random(0)
    revised = sorted({change["id"] for change in revision_changes(old, new)})
    popular = chance.sample(revised, 40) + chance.sample(sorted(old), 40)
    everything = sorted({*old, *new})

    def baskets(count):
        return [[*chance.choices(popular, k=2), chance.choice(everything)] for _ in range(count)]

    twins = Twins(list(old.items()), min_support=0.01, min_confidence=0.3, strategy=strategy)
    twins.add(baskets(1000))
    twins.checked_update()
    for changes in revision_changes(old, new), revision_changes(new, old):
        for part in changes[: len(changes) // 2], changes[len(changes) // 2 :]:
            twins.change(part)
            twins.add(baskets(30))
            twins.checked_update()
