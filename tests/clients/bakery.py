"""The invented shop behind clients/recordings: its settings, its story, and what readers are asked."""

from tests.clients.answers import expected_answers, varied_requests
from tests.oracle import Oracle

# By code point the milk comes first. By UTF-16 unit, which is how Java compares strings, the cake does.
MILK, CAKE = "\N{FULLWIDTH LATIN SMALL LETTER M}ilk", "\N{SHORTCAKE}"

MINING = {"min_support": 0.3, "min_confidence": 0.8, "max_length": 3, "ignore": ["hot"]}

TAXONOMY = [
    {"op": "insert", "id": "hot", "parent": "drinks", "children": ["café", "茶"]},
    {"op": "insert", "id": CAKE, "name": "Shortcake", "parent": ["baked", "sweet"]},
    {"op": "insert", "id": "scone", "parent": "baked"},
    {"op": "insert", "id": "fudge", "parent": "sweet"},
]

# Each step is baskets or one record of changes, and makes a version.
STEPS = [
    {"baskets": 3 * [["café", CAKE, MILK]] + 3 * [["茶", "scone"]] + 2 * [["fudge"], [MILK]]},
    {"changes": [{"op": "retire", "id": "café"}, {"op": "rename", "id": "茶", "name": 'Tea, "loose"'}]},
    {"changes": [{"op": "delete", "id": "sweet"}, {"op": "insert", "id": "matcha", "parent": "茶"}]},
    {"baskets": 6 * [["matcha", "scone"]] + 4 * [["café", CAKE, MILK]] + [["hot", "sweet"]]},
]

BASKETS = [
    [],
    ["never seen"],
    ["café"],
    ["hot"],
    ["sweet"],
    ["matcha"],
    [CAKE],
    [MILK, "fudge"],
    [CAKE, MILK, "茶", MILK],
]
NODES = ["never seen", "drinks", "hot", "café", "茶", "matcha", "sweet", "baked", CAKE, MILK]
REQUESTS = varied_requests(BASKETS, NODES, 15)


def answers(oracle):
    return expected_answers(oracle, BASKETS, NODES, REQUESTS)


def oracle_after_each_step():
    oracle = Oracle(**MINING)
    oracle.change(TAXONOMY)
    for step in STEPS:
        oracle.add(step.get("baskets", []))
        oracle.change(step.get("changes", []))
        yield oracle
