"""A setting may call a category by its name, and follows the taxonomy as it changes."""

import random

import pytest

from stream_miner import Miner
from stream_miner.mining.rules.diagnosis import unmatched_settings
from tests.oracle import Oracle

TAXONOMY = [
    {"op": "insert", "id": "Tobacco", "parent": "Grocery", "children": ["cig"]},
    {"op": "insert", "id": "Kiosk > Tobacco", "parent": "Kiosk", "children": ["cigar"]},
    {"op": "insert", "id": "7", "name": "Drinks", "parent": "Grocery", "children": ["beer"]},
    {"op": "insert", "id": "8", "name": "Drinks", "parent": "Kiosk", "children": ["cola"]},
    {"op": "insert", "id": "9", "name": "Kiosk", "children": ["gum"]},
    {"op": "insert", "id": "10", "name": "Drinks"},
    {"op": "insert", "id": "Grocery > ham", "parent": "Grocery", "children": ["ham"]},
    {"op": "insert", "id": "Grocery > Sweets", "parent": "Grocery", "children": ["fudge"]},
    {"op": "delete", "id": "Sweets"},
    {"op": "insert", "id": "Grocery > Tea", "parent": "Grocery", "children": ["assam"]},
    {"op": "insert", "id": "Tea", "parent": "Grocery"},
]


def catalogue_of(**settings):
    miner = Miner(**settings)
    miner.change(TAXONOMY)
    return miner.engine.catalogue


@pytest.mark.parametrize(
    ("text", "covered"),
    [
        ("Drinks", {"7", "8"}),
        ("Kiosk", {"Kiosk"}),
        ("ham", {"ham"}),
        ("Tobacco", {"Tobacco", "Kiosk > Tobacco"}),
        ("Grocery > Tobacco", {"Tobacco"}),
        ("Kiosk > Drinks", {"8"}),
        ("Grocery (top level)", {"Grocery"}),
        ("Sweets", {"Grocery > Sweets"}),
        ("Tea", {"Tea", "Grocery > Tea"}),
        ("drinks", set()),
    ],
)
def test_what_an_entry_covers(text, covered):
    catalogue = catalogue_of()
    assert {catalogue.ids[code] for code in catalogue.nodes_called(text)} == covered


def test_the_narrower_entry_gives_a_node_its_value():
    catalogue = catalogue_of()
    values = catalogue.resolve_values({"7": 0.5, "Drinks": 0.1, "Grocery > Tobacco": 0.4, "Tobacco": 0.2})
    assert {catalogue.ids[code]: value for code, value in values.items()} == {
        "7": 0.5,
        "8": 0.1,
        "Tobacco": 0.4,
        "Kiosk > Tobacco": 0.2,
    }


def test_entries_that_match_nothing_are_named():
    settings = {"ignore": ["bag", "bga"], "node_support": {"Drinks": 0.1}, "antecedent": {"nodes": ["tee"]}}
    mining = Miner(**settings).engine.mining
    first, second = unmatched_settings(mining, catalogue_of(**settings), {"bag"}.__contains__)
    assert first.startswith("mining.ignore lists 'bga', which")
    assert second.startswith("mining.antecedent.nodes lists 'tee', which")


@pytest.mark.parametrize("setting", ["ignore", "node_support"])
@pytest.mark.parametrize("seed", range(3))
def test_a_name_follows_renames_and_moves(setting, seed, tmp_path):
    def settings(ids):
        return {"min_support": 0.2, setting: ids if setting == "ignore" else dict.fromkeys(ids, 0.05)}

    chance, baskets, changes = random.Random(seed), [], []
    miner = Miner(strategy="idte2", **settings(["Sale"]))
    for step in range(25):
        category, item = chance.choice("ABC"), chance.choice("uvwxyz")
        change = chance.choice(
            [
                {"op": "insert", "id": category, "name": chance.choice(["Sale", "Sale", "Other"])},
                {"op": "insert", "id": category, "children": [item]},
            ]
        )
        fresh = [chance.sample("uvwxyz", chance.randint(1, 3)) for _ in range(chance.choice([0, 8]))]
        miner.change(change)
        miner.add(fresh)
        changes.append(change)
        baskets += fresh
        if step % 10 == 9:
            miner.save(tmp_path / "miner")
            miner = Miner.load(tmp_path / "miner")

        plain = Oracle()
        plain.change(changes)
        categories = set().union(*plain.taxonomy.parents.values())
        oracle = Oracle(**settings([node for node in categories if plain.name(node) == "Sale"]))
        oracle.change(changes)
        oracle.add(baskets)
        assert dict(miner.update().itemsets) == oracle.itemsets()


@pytest.mark.parametrize(
    "last", [{"op": "move", "id": "Grocery", "parent": "new"}, {"op": "rename", "id": "Sweets", "name": "x"}]
)
def test_a_refused_list_of_changes_leaves_no_trace(last):
    def state(miner):
        parts = miner.engine.checkpoint().items()
        return {name: {key: array.tolist() for key, array in part.arrays().items()} for name, part in parts}

    refused, untouched = Miner(), Miner()
    for miner in refused, untouched:
        miner.change(TAXONOMY)
    changes = [
        {"op": "delete", "id": "Kiosk"},
        {"op": "retire", "id": "unknown"},
        {"op": "insert", "id": "new", "name": "New", "parent": "Tobacco", "children": ["beer", "newer"]},
    ]
    with pytest.raises(ValueError, match=r"cycle|deleted"):
        refused.change([*changes, last])
    for miner in refused, untouched:
        miner.change({"op": "move", "id": "later", "parent": "Tea"})
    assert state(refused) == state(untouched)
