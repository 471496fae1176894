"""A generated grocery shop: its catalogue, its customers' baskets, and changes to the catalogue."""

import itertools
import math
import random
from collections.abc import Iterator
from typing import Any, NamedTuple

Message = dict[str, Any]

# Departments, their aisles, and the products in each.
SHELVES = {
    "Produce": {
        "Fruit": "Bananas, Apples, Strawberries, Lemons, Limes, Avocados, Watermelon",
        "Vegetables": "Tomatoes, Onions, Carrots, Potatoes, Lettuce, Sweetcorn, Spinach",
        "Herbs": "Basil, Coriander, Garlic, Ginger",
    },
    "Chilled": {
        "Milk": "Whole milk, Skimmed milk, Oat milk",
        "Cheese": "Parmesan, Cheddar, Brie, Mozzarella",
        "Yogurt": "Greek yogurt, Soy yogurt",
        "Butter and eggs": "Butter, Eggs",
        "Meat": "Minced beef, Chicken breast, Burgers, Sausages, Bacon, Bean burgers, Tofu",
    },
    "Bakery": {
        "Bread": "Sourdough, Baguette, Burger buns, Tortillas",
        "Pastries": "Croissants, Muffins",
    },
    "Pantry": {
        "Pasta and rice": "Spaghetti, Penne, Basmati rice",
        "Sauces": "Tomato sauce, Pesto, Salsa, Ketchup, Curry paste",
        "Tins": "Black beans, Chickpeas, Coconut milk, Tuna",
        "Baking": "Flour, Sugar, Baking powder, Dark chocolate",
        "Cereal": "Granola, Porridge oats, Cornflakes",
        "Snacks": "Crisps, Tortilla chips, Crackers, Olives",
    },
    "Drinks": {
        "Coffee and tea": "Ground coffee, Black tea",
        "Soft drinks": "Cola, Orange juice, Sparkling water",
        "Beer and wine": "Lager, Pale ale, Red wine, White wine",
    },
    "Household": {
        "Cleaning": "Washing-up liquid, Sponges, Laundry powder, Bin bags",
        "Baby": "Nappies, Baby wipes, Baby food",
        "Outdoor": "Charcoal, Firelighters",
    },
}
PRODUCTS = [name for aisles in SHELVES.values() for aisle in aisles.values() for name in aisle.split(", ")]


class Errand(NamedTuple):
    """A reason to shop. Each entry of its list is bought with its chance, as one of its alternatives."""

    weight: float
    shopping_list: dict[str, float]
    summer: float = 0  # How far the weight swings with the seasons: up in summer, or down if negative.


ERRANDS = [
    Errand(
        16,
        {"Spaghetti|Penne": 0.9, "Tomato sauce|Pesto": 0.8, "Parmesan": 0.6, "Basil": 0.35, "Red wine": 0.3},
    ),
    Errand(16, {"Granola|Cornflakes|Porridge oats": 0.8, "Whole milk|Skimmed milk": 0.75, "Bananas": 0.5}),
    Errand(9, {"Eggs": 0.85, "Bacon": 0.7, "Sourdough|Croissants": 0.5, "Orange juice|Ground coffee": 0.5}),
    Errand(
        9, {"Tortillas": 0.9, "Salsa": 0.75, "Minced beef|Black beans": 0.7, "Avocados": 0.5, "Limes": 0.3}
    ),
    Errand(9, {"Curry paste": 0.85, "Basmati rice": 0.75, "Coconut milk": 0.6, "Chicken breast": 0.5}, -0.5),
    Errand(9, {"Burgers|Sausages": 0.9, "Burger buns": 0.75, "Charcoal": 0.6, "Lager|Pale ale": 0.55}, 0.9),
    Errand(7, {"Flour": 0.9, "Sugar": 0.7, "Butter": 0.6, "Eggs": 0.5, "Dark chocolate": 0.3}, -0.5),
    Errand(6, {"Brie|Cheddar": 0.9, "Crackers|Baguette": 0.7, "Red wine|White wine": 0.65, "Olives": 0.4}),
    Errand(6, {"Nappies": 0.9, "Baby wipes": 0.75, "Baby food": 0.45, "Ground coffee": 0.4}),
    Errand(6, {"Washing-up liquid": 0.8, "Sponges": 0.6, "Laundry powder|Bin bags": 0.6}),
    # These products sit in different aisles, so their rules show only once they share a category.
    Errand(7, {"Oat milk|Soy yogurt|Bean burgers|Tofu": 0.95, "Chickpeas": 0.65, "Spinach": 0.55}),
]
BASKETS_PER_YEAR = 120_000


class Revision(NamedTuple):
    story: str
    changes: list[Message]


REVISIONS = [
    Revision(
        "A new aisle, Plant-based, takes in oat milk, soy yogurt, tofu and bean burgers",
        [
            {
                "op": "insert",
                "id": "Plant-based",
                "parent": "Chilled",
                "children": ["Oat milk", "Soy yogurt", "Tofu", "Bean burgers"],
            }
        ],
    ),
    Revision(
        "Charcoal and firelighters are out of stock, and the Outdoor aisle closes",
        [
            {"op": "retire", "id": "Charcoal"},
            {"op": "retire", "id": "Firelighters"},
            {"op": "delete", "id": "Outdoor"},
        ],
    ),
    Revision(
        "Parmesan moves next to the pasta, and nappies get a longer name",
        [
            {"op": "move", "id": "Parmesan", "parent": "Pasta and rice"},
            {"op": "rename", "id": "Nappies", "name": "Overnight nappies"},
        ],
    ),
]

# Short rules that beat chance clearly, and no product's rule that its aisle's rule already explains.
MINING = {"min_support": 0.02, "max_length": 3, "min_lift": 3, "min_interest": 1.1, "drop_redundant": True}


def catalogue() -> list[Message]:
    """The changes that make the catalogue as the shop opens."""
    changes: list[Message] = []
    for department, aisles in SHELVES.items():
        for aisle, products in aisles.items():
            changes.append({"op": "insert", "id": aisle, "parent": department})
            changes += [
                {"op": "insert", "id": name, "parent": aisle, "name": name} for name in products.split(", ")
            ]
    return changes


def reopening() -> Revision:
    return Revision(
        "The catalogue goes back to how it began", [{"op": "delete", "id": "Plant-based"}, *catalogue()]
    )


def baskets() -> Iterator[Message]:
    """Orders without end, starting in spring. They are the same in every run."""
    chance = random.Random(0)
    for number in itertools.count(1):
        season = math.sin(math.tau * number / BASKETS_PER_YEAR)
        weights = [errand.weight * (1 + errand.summer * season) for errand in ERRANDS]
        items = [
            chance.choice(alternatives.split("|"))
            for errand in chance.choices(ERRANDS, weights, k=1 + (chance.random() < 0.3))
            for alternatives, likelihood in errand.shopping_list.items()
            if chance.random() < likelihood
        ]
        on_impulse = chance.sample(PRODUCTS, chance.randint(0 if items else 1, 2))
        yield {"id": f"order-{number}", "items": list(dict.fromkeys(items + on_impulse))}
