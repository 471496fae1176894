"""The records of the rules topic: their fields, and reading them."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.columns.ragged import Pair
from stream_miner.mining.columns.text_rows import texts_of_bytes
from stream_miner.mining.compiler.kernels import Array, inner, kernel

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

_END_OF_OBJECT, _COMMA, _ZERO, _NINE = b"},09"
_FIELDS, _EXACT = len(RuleNumbers.__struct_fields__), RuleNumbers.__struct_fields__.index("exact")
_LITERALS = texts_of_bytes(
    [*(f',"{name}":'.encode() for name in RuleNumbers.__struct_fields__), b"false", b"true"]
)
_MOST_DIGITS = 15  # Such a number is below 2**53.


def read_numbers(values: Sequence[bytes | None]) -> NDArray[np.float64]:
    """For each value its four counts, `exact`, `version` and `since`: zeros for a tombstone or junk.

    Of a value in the miner's layout, nothing else is looked at: its digest vouches for the rest.
    """
    column = texts_of_bytes([value or b"" for value in values])
    numbers, is_read = _read_as_written(column.arrays, _LITERALS.arrays)
    for at in np.flatnonzero(~is_read).tolist():
        decoded = (value := values[at]) and decode_or_none(_numbers_decoder, value)
        numbers[at] = msgspec.structs.astuple(decoded) if decoded else 0
    return numbers


def read_key(key: bytes) -> tuple[list[str], list[str]] | None:
    """The antecedent and the consequent that a key names, or None for junk."""
    return decode_or_none(_key_decoder, key)


def decode_or_none(decoder: "msgspec.json.Decoder[Decoded]", value: bytes) -> Decoded | None:
    """Anyone may have written to a topic, so junk is expected."""
    try:
        return decoder.decode(value)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


@kernel
def _read_as_written(values: Pair, literals: Pair) -> tuple[NDArray[np.float64], Array]:
    """The miner writes these fields in order, right after the names, which are the value's last object."""
    starts, data = values
    numbers, is_read = np.zeros((len(starts) - 1, _FIELDS)), np.zeros(len(starts) - 1, np.bool_)
    for row in range(len(numbers)):
        at = end = starts[row + 1] - 1
        while at > starts[row] and data[np.uint64(at - 1)] != _END_OF_OBJECT:
            at -= 1
        for field in range(_FIELDS):
            first = at = _past(data, at, end, literals, field)
            number = 0
            if field == _EXACT:
                number = int(_past(data, at, end, literals, _FIELDS + 1) < end)
                at = _past(data, at, end, literals, _FIELDS + number)
            else:
                while at < min(end, first + _MOST_DIGITS) and _ZERO <= data[np.uint64(at)] <= _NINE:
                    number, at = 10 * number + int(data[np.uint64(at)] - _ZERO), at + 1
            numbers[row, field], at = number, (at if at > first else end)
        is_read[row] = at < end and data[at] == _COMMA and data[end] == _END_OF_OBJECT
    return numbers, is_read


@inner
def _past(data: Array, at: int, end: int, literals: Pair, index: int) -> int:
    """Where the data go on after that literal, or `end` if it does not stand at `at`."""
    for position in range(literals[0][index], literals[0][index + 1]):
        if at >= end or data[np.uint64(at)] != literals[1][np.uint64(position)]:
            return end
        at += 1
    return at
