"""The recipe for "customers also bought": suggestions of products."""

from typing import Any

SETTINGS: dict[str, Any] = {
    # A low floor lets the long tail have rules, and the score discounts those on few baskets.
    # The share takes over at 150,000 baskets, so that the number of pairs stops growing.
    "min_count": 3,
    "min_support": 0.00002,
    "max_length": 2,
    # Under three levels of categories, a supermarket has some 6 million pairs.
    "max_itemsets": 20_000_000,
    # A wholesale order pairs everything with everything.
    "max_basket_size": 100,
    # Suggestions are ranked, so a weak rule only fills a place that nothing better wanted.
    "min_confidence": 0.001,
    # Enough that a list stays full after what the basket holds, `exclude` and `max_per_category`.
    "best_per_antecedent": 30,
    "best_by": "score",
    # Categories stay on the left, for the products that borrow from them.
    "consequent": {"only": "products"},
}
