"""The records of the rules topic: their fields, and reading them."""

from collections.abc import Sequence
from itertools import chain
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

Decoded = TypeVar("Decoded")
Indexes = NDArray[np.integer[Any]]

# Whole numbers stay within what every JSON reader holds exactly.
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
Side = Annotated[list[str], msgspec.Meta(min_length=1)]


class RuleNumbers(msgspec.Struct, gc=False):
    """The fields of a value from which, with its key, all the others follow."""

    count: Count
    antecedent_count: Count
    consequent_count: Count
    baskets: Count
    exact: bool
    version: Count
    since: Count  # The version in which the rule entered.


class RuleRecord(RuleNumbers):
    """A value on the rules topic."""

    antecedent: Side
    consequent: Side
    names: dict[str, str]
    support: float
    confidence: float
    lift: float
    leverage: float
    conviction: float | None


_numbers_decoder = msgspec.json.Decoder(RuleNumbers)
_key_decoder = msgspec.json.Decoder(tuple[Side, Side])
_NO_NUMBERS = RuleNumbers(0, 0, 0, 0, False, 0, 0)


def read_numbers(values: Sequence[bytes | None]) -> NDArray[np.float64]:
    """For each value its four counts, `exact`, `version` and `since`: zeros for a tombstone or junk."""
    numbers = ((value and decode_or_none(_numbers_decoder, value)) or _NO_NUMBERS for value in values)
    flat = chain.from_iterable(map(msgspec.structs.astuple, numbers))
    return np.fromiter(flat, np.float64).reshape(len(values), -1)


def read_key(key: bytes) -> tuple[list[str], list[str]] | None:
    """The antecedent and the consequent that a key names, or None for junk."""
    return decode_or_none(_key_decoder, key)


def decode_or_none(decoder: "msgspec.json.Decoder[Decoded]", value: bytes) -> Decoded | None:
    """Anyone may have written to a topic, so junk is expected."""
    try:
        return decoder.decode(value)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
