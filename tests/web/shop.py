"""A grocer with three levels, names that are hard to search or to show, and habits that make highlights."""

import random

from stream_miner import Miner

IMAGE = "<img src=x onerror=alert(1)>"
SCRIPT = "</script><!--<script>"
FORMULA = '=SUM(A1);=HYPERLINK("x")'
LONG = "Extra virgin olive oil, cold pressed, from the hills of Andalusia, in a tin of "

CATALOGUE = {
    "Chilled": {
        "Dairy": ["butter", "butter milk", "whole milk", "creme", "yogurt"],
        "Cheese": ["Parmesan", "Weißkäse", "Smør", "__proto__"],
    },
    "Pantry": {
        "Pasta": ["Spaghetti", *(f"Baked spaghetti {number}" for number in range(24))],
        "Sauces": ["Pesto", "oil-1", "oil-5", "sum"],
        "Cereal": ["Granola", "Oats", "Muesli"],
    },
    "Drinks": {"img": ["Red wine", "Beer", SCRIPT], "Hot": ["Tea", "Coffee"]},
}
NAMES = {
    "creme": "Crème  fraîche",
    "oil-1": LONG + "one litre",
    "oil-5": LONG + "five litres",
    "img": IMAGE,
    "sum": FORMULA,
}
HABITS = [
    ["Spaghetti", "Pesto", "Parmesan", "Red wine"],
    ["Oats", "yogurt"],
    ["Muesli", "yogurt", "butter milk"],
    ["Coffee", "creme", "whole milk"],
    ["Tea", "butter", "Smør"],
    ["Beer", "sum", "napkins"],
    [SCRIPT, "__proto__"],
    ["oil-1", "Weißkäse"],
    ["oil-5", "Weißkäse"],
]
_FILLERS = sorted({item for habit in HABITS for item in habit})


def baskets(count, seed=0):
    chance = random.Random(seed)
    return [
        [*(item for item in chance.choice(HABITS) if chance.random() < 0.85), chance.choice(_FILLERS)]
        for _ in range(count)
    ]


def grocer(count=900, **settings):
    edges = [("yogurt", "Cereal")]  # It has two parents.
    for department, categories in CATALOGUE.items():
        for category, products in categories.items():
            edges += [(category, department), *((product, category) for product in products)]
    miner = Miner(edges, **{"min_support": 0.02, "min_confidence": 0.3, "max_length": 3} | settings)
    miner.change([{"op": "rename", "id": node, "name": name} for node, name in NAMES.items()])
    miner.add([["Granola"], *baskets(count - 1)] if count else [])
    return miner
