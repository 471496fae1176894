"""The options that set `mining` settings, shared by `mine` and `tune`."""

import os
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from stream_miner.cli.options import flag
from stream_miner.mining.recipes import Recipe

_mining = partial(flag, "Mining")
_rules = partial(flag, "Choosing rules")
_resources = partial(flag, "Resources")


@dataclass(frozen=True)
class MiningFlags:
    """Each but `only` is the setting of its name. None leaves it to the config file or the default."""

    recipe: Annotated[
        Recipe | None, _mining("NAME", "Defaults for a job: bought-together or cross-sell.")
    ] = None
    min_confidence: Annotated[float | None, _mining("X", "The least confidence. Default 0.5.")] = None
    min_count: Annotated[int | None, _mining("N", "The fewest baskets, at any support.")] = None
    max_length: Annotated[int | None, _mining("K", "Nodes in an itemset. Default 4; 0 is no limit.")] = None
    max_consequent: Annotated[int | None, _mining("K", "Nodes in a consequent. Default 1; 0 is any.")] = None
    ignore: Annotated[list[str] | None, _mining("ID", "Drop this item from baskets. Repeatable.")] = None
    max_basket_size: Annotated[int | None, _mining("N", "Leave out baskets with more items.")] = None
    window_baskets: Annotated[int | None, _mining("N", "Mine only the last so many baskets.")] = None
    window_seconds: Annotated[float | None, _mining("S", "Mine only this near the newest time.")] = None

    min_lift: Annotated[float | None, _rules("X", "The least lift.")] = None
    min_interest: Annotated[float | None, _rules("R", "Drop what a rule on ancestors predicts.")] = None
    drop_redundant: Annotated[
        bool | None, _rules(None, "Drop rules no more confident than a shorter one.", "--drop-redundant")
    ] = None
    significance: Annotated[float | None, _rules("P", "The level of Fisher's test, such as 0.05.")] = None
    best_per_antecedent: Annotated[int | None, _rules("K", "Keep so many for each antecedent.")] = None
    best_by: Annotated[
        Literal["confidence", "score"] | None, _rules("ORDER", "Keep them by confidence, or by score.")
    ] = None
    only: Annotated[
        Literal["products", "categories"] | None, _rules("KIND", "Only products, or only categories.")
    ] = None

    max_itemsets: Annotated[int | None, _resources("N", "Stop with an error past so many.")] = None
    memory_limit: Annotated[str | None, _resources("SIZE", "History to keep in memory, as 2GB.")] = None
    scheduler: Annotated[str | None, _resources("ADDRESS", "Count on this Dask scheduler.")] = None

    def settings(self, config: Path | None, **further: Any) -> dict[str, Any]:
        """Keyword arguments for `Miner`: the flags, over the environment, over the config file."""
        given = {name: value for name, value in (asdict(self) | further).items() if value is not None}
        if only := given.pop("only", None):
            given |= {"antecedent": {"only": only}, "consequent": {"only": only}}
        if config is None and not any(name.upper().startswith("STREAM_MINER_") for name in os.environ):
            return given  # The deployment's settings take a while to import.
        from stream_miner.settings import load_settings

        cluster = {"scheduler": given.pop("scheduler")} if "scheduler" in given else {}
        loaded = load_settings(config, mining=given, cluster=cluster)
        return loaded.mining.model_dump(exclude_unset=True) | loaded.cluster.model_dump(exclude_unset=True)
