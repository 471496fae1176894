"""Recipes: the defaults of the `mining` settings for a job."""

from typing import Any, Literal

from stream_miner.mining.recipes import bought_together, cross_sell

Recipe = Literal["bought-together", "cross-sell"]

RECIPES: dict[str, dict[str, Any]] = {
    "bought-together": bought_together.SETTINGS,
    "cross-sell": cross_sell.SETTINGS,
}
