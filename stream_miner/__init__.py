"""Generalized association rules, kept current over a stream of baskets and a changing catalogue."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stream_miner.miner import Miner
    from stream_miner.mining.itemsets import TooManyItemsetsError
    from stream_miner.mining.model import Model
    from stream_miner.mining.rules.view import Rule
    from stream_miner.reader import RuleReader

__all__ = ["Miner", "Model", "Rule", "RuleReader", "TooManyItemsetsError"]

# Imported on first use, so that the command line starts without loading Numba or librdkafka.
_MODULES = {
    "Miner": "miner",
    "Model": "mining.model",
    "Rule": "mining.rules.view",
    "RuleReader": "reader",
    "TooManyItemsetsError": "mining.itemsets",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
