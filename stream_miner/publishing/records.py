"""The records of the rules topic: the one place that writes a rule's JSON, and the one that reads it."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from operator import or_
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.rules.view import RULE_MEASURES, Rules

Decoded = TypeVar("Decoded")
Indexes = NDArray[np.integer[Any]]

# Whole numbers stay within what every JSON reader holds exactly.
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
Side = Annotated[list[str], msgspec.Meta(min_length=1)]


class RuleRecord(msgspec.Struct, gc=False):
    """A value on the rules topic. msgspec writes NaN and infinity as null."""

    antecedent: Side
    consequent: Side
    names: dict[str, str]
    count: Count
    antecedent_count: Count
    consequent_count: Count
    baskets: Count
    exact: bool
    version: Count
    since: Count  # The version in which the rule entered.
    support: float
    confidence: float
    lift: float
    leverage: float
    conviction: float | None


class _Numbers(msgspec.Struct, gc=False):
    """The fields of a `RuleRecord` from which, with its key, all the others follow."""

    count: Count
    antecedent_count: Count
    consequent_count: Count
    baskets: Count
    exact: bool
    version: Count
    since: Count


_encode = msgspec.json.Encoder().encode
_numbers_decoder = msgspec.json.Decoder(_Numbers)
_key_decoder = msgspec.json.Decoder(tuple[Side, Side])
_NO_NUMBERS = _Numbers(0, 0, 0, 0, False, 0, 0)


def rule_keys(rules: Rules) -> Iterator[bytes]:
    antecedents, consequents = _sides(rules, rules.antecedent)[0], _sides(rules, rules.consequent)[0]
    return map(_encode, zip(antecedents, consequents, strict=True))


def rule_values(rules: Rules, measures: Sequence[str] = ()) -> Iterator[bytes]:
    """The value of each rule's record, with any further `measures` added."""
    further = tuple(name for name in dict.fromkeys(measures) if name not in RULE_MEASURES)
    antecedents, antecedent_names = _sides(rules, rules.antecedent)
    consequents, consequent_names = _sides(rules, rules.consequent)
    numbers = [
        *(column.astype(np.int64) for column in rules.counts),
        *(rules.exact, rules.version, rules.since),
        *map(rules.measure, RULE_MEASURES + further),
    ]
    names = map(or_, antecedent_names, consequent_names)
    columns = (column.tolist() for column in numbers)
    return map(_encode, map(_record_with(further), antecedents, consequents, names, *columns))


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


@cache
def _record_with(measures: tuple[str, ...]) -> type[msgspec.Struct]:
    return msgspec.defstruct("RuleRecord", [(name, float) for name in measures], bases=(RuleRecord,))


def _sides(rules: Rules, rows: Indexes) -> tuple[list[list[str]], list[dict[str, str]]]:
    """The sorted ids and the display names of these sides. Rules share sides, so each is made once."""
    distinct, inverse = np.unique(rows, return_inverse=True)
    nodes = rules.sides[distinct]
    ids = rules.catalogue.ids
    name_of = {ids[code]: rules.catalogue.name(code) for code in np.unique(nodes[nodes >= 0]).tolist()}
    sides = [sorted([ids[code] for code in row if code >= 0]) for row in nodes.tolist()]
    names = [{node: name_of[node] for node in side} for side in sides]
    picks = inverse.tolist()
    return [sides[pick] for pick in picks], [names[pick] for pick in picks]
