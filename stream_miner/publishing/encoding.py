"""Writes the JSON of rules, a whole table at a time: for the rules topic, HTTP and exports.

orjson writes each node's texts once, and each column of numbers. A kernel puts those pieces together.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import orjson

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array, copy_bytes, inner, object_kernel
from stream_miner.mining.rules.view import RULE_MEASURES, Rules
from stream_miner.publishing.records import RuleNumbers

_COMMA, _END_OF_ARRAY = b",]"
_SIDES = 2  # The first fields of a key and of a value. A value goes on with the names, and then the numbers.


def rule_keys(rules: Rules) -> list[bytes]:
    return _each(_records(rules, _texts("[[", "],[", "]]"), []))


def rule_values(rules: Rules, measures: Sequence[str] = ()) -> list[bytes]:
    """The value of each rule's record, with any further `measures` added. NaN and infinity are null."""
    return _each(_values(rules, measures, end=""))


def rule_lines(rules: Rules, measures: Sequence[str] = ()) -> bytes:
    """The same values as JSON Lines."""
    return _values(rules, measures, end="\n").values.tobytes()


def _values(rules: Rules, measures: Sequence[str], end: str) -> Ragged:
    measures = list(dict.fromkeys([*RULE_MEASURES, *measures]))
    columns = [*np.array(rules.counts, np.int64), rules.exact, rules.version, rules.since]
    first, *others = (f',"{name}":' for name in (*RuleNumbers.__struct_fields__, *measures))
    frame = _texts('{"antecedent":[', '],"consequent":[', '],"names":{', "}" + first, *others, "}" + end)
    return _records(rules, frame, [*columns, *map(rules.measure, measures)])


@cache
def _texts(*texts: str) -> Texts:
    return Texts.of(texts)


def _records(rules: Rules, frame: Texts, columns: list[Array]) -> Ragged:
    """For each rule, its fields between the texts of `frame`."""
    catalogue, sides = rules.catalogue, (rules.sides, rules.antecedent, rules.consequent)
    named, places = _nodes_named(*sides, catalogue.size)
    codes = sorted(named.tolist(), key=catalogue.ids.__getitem__)
    places[codes] = range(len(codes))
    ids = [orjson.dumps(catalogue.ids[code]) for code in codes]
    names = [b"%b:%b" % (id, orjson.dumps(catalogue.name(code))) for id, code in zip(ids, codes, strict=True)]
    numbers = [
        orjson.dumps(np.ascontiguousarray(each), option=orjson.OPT_SERIALIZE_NUMPY) for each in columns
    ]
    return Ragged(*_assemble(*sides, places, frame.arrays, _column(ids + names), _column(numbers)))


def _column(texts: list[bytes]) -> Pair:
    return np.array([0, *map(len, texts)]).cumsum(), np.frombuffer(bytearray().join(texts), np.uint8)


def _each(records: Ragged) -> list[bytes]:
    starts = records.starts.tolist()
    return list(map(records.values.tobytes().__getitem__, map(slice, starts, starts[1:])))


# These keep the GIL: after a call for a few rules, waiting to get it back would be most of a request's time.
@object_kernel
def _nodes_named(sides: Array, antecedent: Array, consequent: Array, nodes: int) -> Pair:
    """The distinct nodes of these rules, and an array with an element for every node."""
    found, seen, count = np.empty(nodes, np.int32), np.full(nodes, -1, np.int32), 0
    for rows in (antecedent, consequent):
        for row in rows:
            for node in sides[row]:
                if node >= 0 and seen[node] < 0:
                    seen[node], found[count], count = 0, node, count + 1
    return found[:count], seen


@object_kernel
def _assemble(
    sides: Array, antecedent: Array, consequent: Array, places: Array, frame: Pair, nodes: Pair, numbers: Pair
) -> Pair:
    """`nodes` has the ids in order, and then the names; `places` says where. `numbers` has JSON arrays."""
    rules, fields, distinct = len(antecedent), len(frame[0]) - 2, len(nodes[0]) // 2
    ordered, room = np.empty((rules, _SIDES, sides.shape[1]), np.int32), rules * len(frame[1])
    for rule in range(rules):
        for side, row in enumerate((antecedent[rule], consequent[rule])):
            for position, node in enumerate(sides[row]):
                place = distinct if node < 0 else places[node]  # The padding comes last.
                _insert(ordered[rule, side], position, place)
                if node >= 0:
                    room += 2 * (nodes[0][distinct + place + 1] - nodes[0][distinct + place])
    out, starts = np.empty(room + len(numbers[1]), np.uint8), np.zeros(rules + 1, np.int64)
    cursors, at = numbers[0].copy(), 0
    for rule in range(rules):
        for field in range(fields):
            at = _append(out, at, frame, field)
            if field < _SIDES:
                at = _append_nodes(out, at, nodes, ordered[rule, field], 0)
            elif field == _SIDES:
                at = _append_nodes(out, at, nodes, ordered[rule, 0], distinct)
                out[at] = _COMMA
                at = _append_nodes(out, at + 1, nodes, ordered[rule, 1], distinct)
            else:
                at = _append_number(out, at, numbers[1], cursors, field - _SIDES - 1)
        starts[rule + 1] = at = _append(out, at, frame, fields)
    return starts, out[:at]


@inner
def _insert(ascending: Array, length: int, value: int) -> None:
    while length and ascending[length - 1] > value:
        ascending[length] = ascending[length - 1]
        length -= 1
    ascending[length] = value


@inner
def _append_nodes(out: Array, at: int, nodes: Pair, places: Array, first: int) -> int:
    for position in range(len(places)):
        if places[position] == len(nodes[0]) // 2:
            break
        if position:
            out[at], at = _COMMA, at + 1
        at = _append(out, at, nodes, first + places[position])
    return at


@inner
def _append_number(out: Array, at: int, arrays: Array, cursors: Array, column: int) -> int:
    """The next element of one of the JSON arrays. Its cursor stands on the bracket or comma before that."""
    cursor = cursors[column] + 1
    while arrays[np.uint64(cursor)] != _COMMA and arrays[np.uint64(cursor)] != _END_OF_ARRAY:
        out[np.uint64(at)] = arrays[np.uint64(cursor)]
        at, cursor = at + 1, cursor + 1
    cursors[column] = cursor
    return at


@inner
def _append(out: Array, at: int, texts: Pair, index: int) -> int:
    length: int = texts[0][index + 1] - texts[0][index]
    copy_bytes(np.intp(out.ctypes.data) + at, np.intp(texts[1].ctypes.data) + texts[0][index], length)
    return at + length
