"""The options that shape suggestions, shared by `recommend` and `evaluate`."""

import csv
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from stream_miner.cli.mining_flags import MiningFlags
from stream_miner.cli.options import flag
from stream_miner.cli.terminal import say
from stream_miner.errors import InputError

_flag = partial(flag, "Suggestions")

RankOption = Annotated[Literal["score", "confidence"], _flag("NAME", "score (the default) or confidence.")]


@dataclass(frozen=True)
class SuggestionFlags:
    """Each is the option of its name in `Model.recommend`."""

    limit: Annotated[int, _flag("K", "Suggestions in a list. Default 5.")] = 5
    rank: RankOption = "score"
    exclude: Annotated[
        list[str] | None, _flag("ID", "Never this node, nor what is under it. Repeatable.")
    ] = None
    fill: Annotated[bool, _flag(None, "Complete a short list with best sellers.", "--fill")] = False
    max_per_category: Annotated[int | None, _flag("N", "The most suggestions with one parent.")] = None
    weights: Annotated[Path | None, _flag("FILE", "CSV of an id and a factor on its score, as margin.")] = (
        None
    )

    def options(self) -> dict[str, Any]:
        return asdict(self) | {
            "exclude": self.exclude or (),
            "weights": self.weights and _read_weights(self.weights),
        }


def suggesting_settings(
    mining: MiningFlags, config: Path | None, min_support: float | None
) -> dict[str, Any]:
    """Keyword arguments for `Miner`. The plain defaults find too few rules to suggest from."""
    settings = mining.settings(config, min_support=min_support)
    if config is None and "recipe" not in settings:
        say("Using the recipe bought-together. A --config file replaces it.")
        settings["recipe"] = "bought-together"
    return settings


def _read_weights(path: Path) -> dict[str, float]:
    """The first line may be a header."""
    weights = {}
    try:
        with path.open(encoding="utf-8-sig", newline="") as lines:
            rows = list(csv.reader(lines))
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is not CSV in UTF-8: {error}") from None
    for number, row in enumerate(rows, 1):
        try:
            node, factor = row
            weights[node.strip()] = float(factor)
        except ValueError:
            if row and (number > 1 or len(row) != 2):
                raise InputError(f"{path}:{number}: a line is an id, a comma and a number.") from None
    return weights
