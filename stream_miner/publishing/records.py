"""The records of the rules topic: the one place that writes a rule's JSON, and the one that reads it."""

from collections.abc import Iterator, Sequence
from functools import cache
from operator import or_
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.rules.view import Rules

Decoded = TypeVar("Decoded")
Indexes = NDArray[np.integer[Any]]
"""Positions in `Rules.splits`."""
Versions = int | NDArray[np.int64]
"""One version for all the rules at some indexes, or one for each."""

# Whole numbers stay within what every JSON reader holds exactly.
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
Side = Annotated[list[str], msgspec.Meta(min_length=1)]

SIDES = ("antecedent", "consequent")
# In the order of `measures.Counts`.
RECORDED_COUNTS = ("count", "antecedent_count", "consequent_count", "baskets")
RECORDED_MEASURES = ("support", "confidence", "lift", "leverage", "conviction")
_RULES_PER_CHUNK = 20_000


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
    since: Count
    """The version in which the rule entered."""
    support: float
    confidence: float
    lift: float
    leverage: float
    conviction: float | None


_encode = msgspec.json.Encoder().encode
_decoder = msgspec.json.Decoder(RuleRecord)
_key_decoder = msgspec.json.Decoder(tuple[Side, Side])


def rule_records(
    rules: Rules, indexes: Indexes, version: int, measures: Sequence[str] = ()
) -> Iterator[tuple[bytes, bytes]]:
    """The key and value of each rule at `indexes`, with any further `measures` added to the value."""
    return zip(
        rule_keys(rules, indexes), rule_values(rules, indexes, version, version, measures), strict=True
    )


def rule_keys(rules: Rules, indexes: Indexes) -> Iterator[bytes]:
    for chunk in _chunks(indexes):
        antecedents, _ = _sides(rules, rules.splits.antecedent[chunk])
        consequents, _ = _sides(rules, rules.splits.consequent[chunk])
        yield from map(_encode, zip(antecedents, consequents, strict=True))


def rule_values(
    rules: Rules, indexes: Indexes, version: Versions, since: Versions, measures: Sequence[str] = ()
) -> Iterator[bytes]:
    further = tuple(name for name in dict.fromkeys(measures) if name not in RECORDED_MEASURES)
    record = _record_with(further)
    stamps = (_chunks(np.broadcast_to(versions, len(indexes))) for versions in (version, since))
    for chunk, *versions in zip(_chunks(indexes), *stamps, strict=True):
        counts = rules.counts.take(chunk)
        antecedents, antecedent_names = _sides(rules, rules.splits.antecedent[chunk])
        consequents, consequent_names = _sides(rules, rules.splits.consequent[chunk])
        numbers = [
            *(column.astype(np.int64) for column in counts),
            rules.exact[chunk],
            *versions,
            *map(counts.measure, RECORDED_MEASURES + further),
        ]
        names = map(or_, antecedent_names, consequent_names)
        records = map(record, antecedents, consequents, names, *(column.tolist() for column in numbers))
        yield from map(_encode, records)


def read_rule(key: bytes, value: bytes) -> RuleRecord | None:
    """The rule in a record, or None if the value is no rule or not the one that the key names."""
    rule = decode_or_none(_decoder, value)
    if rule is None or rule.names.keys() != {*rule.antecedent, *rule.consequent}:
        return None
    return rule if key == _encode((sorted(rule.antecedent), sorted(rule.consequent))) else None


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


def _chunks(indexes: Indexes) -> Iterator[Indexes]:
    return (indexes[start : start + _RULES_PER_CHUNK] for start in range(0, len(indexes), _RULES_PER_CHUNK))


def _sides(rules: Rules, rows: Indexes) -> tuple[list[list[str]], list[dict[str, str]]]:
    """The sorted ids and the display names of each row's itemset. Rules share sides, so each is made once."""
    distinct, inverse = np.unique(rows, return_inverse=True)
    nodes = rules.table.nodes[distinct]
    ids = rules.catalogue.ids
    name_of = {ids[code]: rules.catalogue.name(code) for code in np.unique(nodes[nodes >= 0]).tolist()}
    sides = [sorted([ids[code] for code in row if code >= 0]) for row in nodes.tolist()]
    names = [{node: name_of[node] for node in side} for side in sides]
    picks = inverse.tolist()
    return [sides[pick] for pick in picks], [names[pick] for pick in picks]
