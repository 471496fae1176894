"""Writes the JSON of rules, a whole table at a time: for the rules topic, HTTP and exports."""

from collections.abc import Sequence

import numpy as np
import orjson

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.columns.text_rows import bytes_of_rows, join_rows, texts_of_bytes
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.node_lists import NodeLists
from stream_miner.mining.rules.view import RULE_MEASURES, Rules
from stream_miner.publishing.records import RuleNumbers


def rule_keys(rules: Rules) -> list[bytes]:
    return bytes_of_rows(key_column(rules))


def key_column(rules: Rules) -> Texts:
    lists, sides = _sides(rules)
    ids = texts_of_bytes([*map(orjson.dumps, lists.ids), b""])
    return Texts(*join_rows(("[[", "],[", "]]"), sides, ids).arrays)


def rule_values(rules: Rules, measures: Sequence[str] = ()) -> list[bytes]:
    """The value of each rule's record, with any further `measures` added. NaN and infinity are null."""
    return bytes_of_rows(_values(rules, measures, end=""))


def rule_lines(rules: Rules, measures: Sequence[str] = ()) -> bytes:
    """The same values as JSON Lines."""
    return _values(rules, measures, end="\n").values.tobytes()


def _values(rules: Rules, measures: Sequence[str], end: str) -> Ragged:
    measures = list(dict.fromkeys([*RULE_MEASURES, *measures]))
    lists, sides = _sides(rules)
    ids = list(map(orjson.dumps, lists.ids))
    names = [b"%b:%b" % pair for pair in zip(ids, map(orjson.dumps, lists.names), strict=True)]
    first, *others = (f',"{name}":' for name in (*RuleNumbers.__struct_fields__, *measures))
    frame = '{"antecedent":[', '],"consequent":[', '],"names":{', ",", "}" + first, *others, "}" + end
    fields = [
        *sides,
        *(side + (len(ids) + 1) for side in sides),
        *np.array(rules.counts, np.int64),
        *(rules.exact, rules.version, rules.since),
        *map(rules.measure, measures),
    ]
    return join_rows(frame, fields, texts_of_bytes([*ids, b"", *names, b""]))


def _sides(rules: Rules) -> tuple[NodeLists, list[Array]]:
    """The nodes of these rules, and their places in the antecedents and in the consequents."""
    lists = NodeLists(rules.sides, rules.catalogue, np.concatenate([rules.antecedent, rules.consequent]))
    return lists, [lists.places[: len(rules)], lists.places[len(rules) :]]
