"""The recipe for "customers also bought": suggestions of products."""

from typing import Any

SETTINGS: dict[str, Any] = {
    # A floor in baskets lets the long tail have rules; the share bounds their number as history grows.
    "min_support": 0.0002,
    "min_count": 20,
    "max_length": 2,
    # Suggestions are ranked, so a weak rule only fills a place that nothing better wanted.
    "min_confidence": 0.02,
    # Enough that five remain after skipping what a basket already holds.
    "best_per_antecedent": 20,
    "antecedent": {"only": "products"},
    "consequent": {"only": "products"},
}
