import json
import subprocess
import sys

import pytest

from stream_miner.messages.json_values import MAX_MESSAGE_BYTES, MAX_NESTING
from stream_miner.mining.batch import NO_TIME
from stream_miner.mining.limits import MAX_ID_BYTES, MAX_ITEMS_PER_BASKET
from tests.events.records import NOW_MS, baskets_of, decode


def nested(levels):
    return b'{"items":["x"],"other":' + b"[" * (levels - 1) + b"]" * (levels - 1) + b"}"


def of_size(size):
    return b'{"items":["x"]}'.ljust(size)


def test_each_kind_of_message_is_read():
    decoded = decode(
        [
            {"items": ["tea", None, "", " \t"], "colour": {"is": "ignored"}},
            {"id": 2**64 + 1, "items": [7, "7", 2**53 + 1]},
            {"id": "o", "items": ["jam"], "append": True},
            {"id": "o", "deleted": True},
            {"id": None, "items": [], "ts": None, "append": None, "deleted": False},
        ]
    )
    assert baskets_of(decoded.batch) == [
        ("put", "", ["tea"]),
        ("put", "18446744073709551617", ["7", "7", "9007199254740993"]),
        ("append", "o", ["jam"]),
        ("delete", "o", []),
        ("put", "", []),
    ]
    assert decoded.refused == []


def test_a_null_value_is_skipped_and_a_key_is_not_read():
    decoded = decode([None, {"items": ["a"]}, None, b"{"], key=b"\xff\xfe")
    assert (decoded.nulls, decoded.batch.item_lists()) == (2, [["a"]])
    assert [index for index, _ in decoded.refused] == [3]
    assert decode([None]).nulls == 1


def test_a_large_poll_keeps_its_order_and_its_indexes():
    def value(index):
        message = {"id": index, "items": [index // 3, "tea"], "ts": index, "revision": index // 3_000 or None}
        return {1: None, 2: b"{"}.get(index % 7, message)

    good = [index for index in range(5_000) if index % 7 not in (1, 2)]
    decoded = decode(map(value, range(5_000)))
    assert baskets_of(decoded.batch) == [("put", str(index), [str(index // 3), "tea"]) for index in good]
    assert decoded.batch.times.tolist() == [index * 1000 for index in good]
    assert [index for index, _ in decoded.refused] == list(range(2, 5_000, 7))
    assert decoded.batch.revisions.tolist() == [index // 3_000 or NO_TIME for index in good]
    assert decoded.positions.tolist() == good
    assert decoded.nulls == len(range(1, 5_000, 7))
    assert len(decode([]).batch) == len(decode([]).positions) == 0


BAD = {
    "lone surrogate": (rb'{"items": ["\ud83d"]}', "surrogate"),
    "cut off": (b'{"items": ["mi', "truncated"),
    "two in one": (b'{"items":["a"]},{"items":["b"]}', "trailing"),
    "empty": (b"", "not valid JSON"),
    "not UTF-8": (b'{"items":["\xff"]}', "UTF-8"),
    "framing": (b"\x00\x00\x00\x00\x07\x02\x08milk", "Schema Registry framing"),
    "text for items": ({"items": "milk"}, "$.items"),
    "bare list": (["milk"], "Expected `object`"),
    "float item": ({"items": [1.0]}, "float"),
    "boolean item": ({"items": [True]}, "bool"),
    "object item": ({"items": [{}]}, "object"),
    "no items": ({"id": "o"}, "no `items`"),
    "float id": ({"id": 1.5, "items": []}, "$.id"),
    "append without id": ({"items": ["a"], "append": True}, "no `id`"),
    "deleted without id": ({"id": "", "deleted": True}, "no `id`"),
    "append and deleted": ({"id": "o", "items": [], "append": True, "deleted": True}, "both"),
    "unreadable time": ({"items": ["a"], "ts": "yesterday"}, "'yesterday'"),
    "microseconds": ({"items": ["a"], "ts": NOW_MS * 1000}, "`ts`"),
    "unreadable revision": ({"id": "o", "items": ["a"], "revision": "v2"}, "'v2'"),
    "too large": (of_size(MAX_MESSAGE_BYTES + 1), "too large"),
    "too deep": (nested(MAX_NESTING + 1), "nested too deeply"),
    "too many items": ({"items": ["a"] * (MAX_ITEMS_PER_BASKET + 1)}, str(MAX_ITEMS_PER_BASKET)),
    "long item": ({"items": ["é" * (MAX_ID_BYTES // 2 + 1)]}, "item is"),
    "long id": ({"id": "x" * (MAX_ID_BYTES + 1), "items": ["a"]}, "id is"),
}


@pytest.mark.parametrize(("value", "cause"), BAD.values(), ids=BAD)
def test_a_bad_record_is_refused_with_its_cause_and_its_neighbours_count(value, cause):
    decoded = decode([{"items": ["before"]}, value, {"items": ["after"]}])
    [(index, sentence)] = decoded.refused
    assert index == 1
    assert cause in sentence
    assert decoded.batch.item_lists() == [["before"], ["after"]]


def test_input_at_each_limit_is_accepted():
    decoded = decode(
        [
            of_size(MAX_MESSAGE_BYTES),
            nested(MAX_NESTING),
            {"items": list(range(MAX_ITEMS_PER_BASKET))},
            {"id": "x" * MAX_ID_BYTES, "items": ["é" * (MAX_ID_BYTES // 2)]},
            {"items": ['\\"[' * 300, "\\", "{" * 300]},
        ]
    )
    assert (len(decoded.batch), decoded.refused) == (5, [])


def test_a_taxonomy_record_is_checked_for_its_shape_and_kept_as_it_came():
    good = json.dumps([{"op": "insert", "id": "a", "parent": None}, {"op": "retire", "id": 7}]).encode()
    decoded = decode([None, {"op": "burn", "id": "a"}, good, b"[" * 100_000, b"7"], topic="taxonomy")
    assert (decoded.changes, decoded.nulls, len(decoded.batch)) == ([(2, good)], 1, 0)
    assert [index for index, _ in decoded.refused] == [1, 3, 4]
    assert "burn" in decoded.refused[0][1]


HOSTILE = """
import resource
import psutil
from stream_miner.messages.json_values import MAX_MESSAGE_BYTES as SIZE
from tests.events.records import decode

good, fill = b'{"items":["a"]}', SIZE - 40
decode([good, b'{"items":[1]}'])
large = [
    b"[" * SIZE,
    b'{"items":["a"],"x":' + b'{"a":' * (fill // 5),
    b'{"items":[' + b"1," * (fill // 2) + b"1]}",
    b'{"items":[' + b"[]," * (fill // 3) + b"1]}",
    b'{"items":[' + b"9" * fill + b"]}",
    b'{"items":["' + b"x" * fill + b'"]}',
    b'{"items":[],"ts":"' + b"1" * fill + b'x"}',
    b'{"items":[],"ts":[' + b"[]," * (fill // 3) + b"1]}",
    b'["' + b'[\\\\"' * (fill // 3),
    b" " * (8 * SIZE),
]
flood = [b"junk", good, b'{"items":[1.5]}', b'{"items":[],"ts":"?"}'] * 10_000
flood += [b'{"items":["' + b"x" * 2000 + b'"]}', good] * 1_000
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 200 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(psutil.Process().cpu_times()[:2])) + 30,) * 2)
decoded = decode(large * 2 + flood)
print(len(decoded.batch), len(decoded.refused), max(len(sentence) for _, sentence in decoded.refused) < 600)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_hostile_records_are_refused_under_a_cap_on_memory_and_time(pytestconfig):
    run = subprocess.run(
        [sys.executable, "-c", HOSTILE], cwd=pytestconfig.rootpath, capture_output=True, text=True
    )
    assert run.stdout.split() == ["11000", "31020", "True"], run.stderr
