"""Seeded properties and fuzzing of the decoder, the nesting check and the compiled paths."""

import json
import random
from datetime import UTC, datetime, timedelta, timezone

import jmespath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_miner.errors import InputError
from stream_miner.messages.events.functions import RecordFunctions
from stream_miner.messages.events.paths import compile_path
from stream_miner.messages.json_values import MAX_NESTING, read_any
from stream_miner.messages.refusals import Refusals
from stream_miner.messages.times import parse_time, parse_times
from stream_miner.mining.batch import NO_TIME
from tests.events.records import RECORD_MS, baskets_of, decode
from tests.events.samples import WHEN, debezium, ga4, ga4_item, ga4_purchase, ga4_row, segment, shopify

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
texts = st.text(st.characters(codec="utf-8"), max_size=5) | st.sampled_from([" ", "\u3000", "\x1c", "a "])
moments = st.integers(10**11, RECORD_MS)


@st.composite
def message_with_time(draw):
    message = draw(
        st.fixed_dictionaries(
            {"items": st.lists(texts | st.integers() | st.none(), max_size=5)},
            optional={"id": texts | st.integers(), "other": st.floats(allow_nan=False, allow_infinity=False)},
        )
    )
    time_ms = draw(moments)
    moment = EPOCH + timedelta(milliseconds=time_ms)
    zoned = moment.astimezone(timezone(timedelta(minutes=draw(st.integers(-720, 720)))))
    spellings = [None, time_ms, time_ms / 1000, zoned.isoformat(), moment.replace(tzinfo=None).isoformat()]
    stamp = draw(st.sampled_from(spellings))
    return message | {"ts": stamp}, RECORD_MS if stamp is None else time_ms


@seeded
@given(st.lists(message_with_time(), max_size=4), st.booleans())
def test_valid_messages_come_back_as_they_were_sent(sent, escaped):
    decoded = decode([json.dumps(message, ensure_ascii=escaped).encode() for message, _ in sent])
    assert baskets_of(decoded.batch) == [
        (
            "put",
            str(m.get("id", "")),
            [str(item) for item in m["items"] if item is not None and str(item).strip()],
        )
        for m, _ in sent
    ]
    assert decoded.batch.times.tolist() == [time_ms for _, time_ms in sent]


ODD_VALUES = [None, True, 0, -1, 1.5, 10**30, "", " ", "a", "x" * 1100, [], [[]], [None], {}, {"a": 1}]
ODD_VALUES += [2**63, -(10**4299), 1e308, "9" * 4400, "\ud83d", "0001-01-01T00:00:00+23:59", "(not set)"]


def mangled(document, chance):
    """An instance with some of its parts replaced or left out."""
    if chance.random() < 0.07:
        return chance.choice(ODD_VALUES)
    if isinstance(document, dict):
        return {name: mangled(part, chance) for name, part in document.items() if chance.random() > 0.03}
    return [mangled(part, chance) for part in document] if isinstance(document, list) else document


def fuzzed(document, chance):
    text = bytearray(json.dumps(mangled(document, chance)).encode())
    if chance.random() < 0.3:
        at = chance.randrange(len(text))
        text[at : at + chance.randrange(3)] = chance.choice(
            [b"", b'"', b"\\", b"[", b"\\ud83d", chance.randbytes(2)]
        )
    return bytes(text)


SOURCES = [
    (
        "baskets",
        None,
        {"id": "o", "items": ["a", 7], "ts": "2026-05-01T09:30:00Z", "append": True, "revision": 1},
    ),
    ("baskets", "segment", segment("Order Completed", "o", ["a", "b"])),
    ("baskets", "shopify", shopify(1, [2, 3])),
    ("baskets", "shopify", shopify(1, [2], cancelled_at=WHEN)),
    ("baskets", "ga4", ga4_row("t", ga4_item("a", "X"))),
    ("baskets", "clicks", {"visit_id": "v", "product_id": "a", "ts": 1000}),
    (
        "baskets",
        "ga4",
        ga4(*[ga4_purchase("t", ga4_item("a", "X", "Y", name="A"))] * 2, timestamp_micros=10**15),
    ),
    ("taxonomy", None, [{"op": "insert", "id": "a", "parent": ["b"], "children": ["c"], "name": "A"}]),
    ("taxonomy", "debezium-categories", debezium("c", {"id": 1, "parent_id": 2, "name": "A"}, wrapped=True)),
]


@pytest.mark.parametrize(("kind", "preset", "document"), SOURCES, ids=[f"{s[0]}-{s[1]}" for s in SOURCES])
def test_a_fuzzed_record_reads_the_same_among_others_as_alone(kind, preset, document):
    chance = random.Random(5)
    values = [fuzzed(document, chance) for _ in range(400)]
    topic = "transactions" if kind == "baskets" else "taxonomy"
    events = {kind: {"source": {"preset": preset}}}
    together = decode(values, topic, **events)
    alone = [decode([value], topic, **events) for value in values]
    assert 0 < len(together.refused) < len(values)
    assert together.refused == [
        (index, each.refused[0][1]) for index, each in enumerate(alone) if each.refused
    ]
    assert baskets_of(together.batch) == [basket for each in alone for basket in baskets_of(each.batch)]
    assert together.batch.times.tolist() == [time for each in alone for time in each.batch.times.tolist()]
    assert together.positions.tolist() == [
        index for index, each in enumerate(alone) for _ in range(len(each.batch))
    ]
    assert not any(each.refused and (len(each.batch) or each.changes) for each in alone)


ARRAYS = [b'["a",7]', b'[ "\xc3\xa9" ,\n10 , ""," "]', b"[]", b'["],["]', b"[0]", b"[" + b"9" * 200 + b"]"]
ARRAYS += [
    b'["a\\"b"]',
    b"[-0]",
    b"[1.5]",
    b"[1e3]",
    b"[null]",
    b'[["a"]]',
    b'"a"',
    b"7",
    b"null",
    b"[01]",
    b"[1,]",
]
ARRAYS += [
    b'["\xff"]',
    b'["\xc3","\xa9"]',
    b'["\xed\xa0\x80"]',
    b'["a\tb"]',
    b'["a"]["b"]',
    b'["a"',
    b"[true]",
]


@pytest.mark.parametrize("array", ARRAYS, ids=lambda array: ascii(array)[:20])
def test_items_read_as_a_column_equal_those_that_the_json_library_reads(array):
    decoded = decode([b'{"items": ["x"]}', b'{"items": ' + array + b" }", b'{"items":[1]}'])
    try:
        items = json.loads(array.decode())
    except ValueError:
        items = None
    valid = type(items) is list and all(type(item) in (str, int) or item is None for item in items)
    middle = [[str(item) for item in items if item is not None and str(item).strip()]] if valid else []
    assert decoded.batch.item_lists() == [["x"], *middle, ["1"]]
    assert len(decoded.refused) == (not valid)


def test_nesting_is_measured_exactly_whatever_the_strings_hold():
    chance = random.Random(1)
    for levels in [MAX_NESTING, MAX_NESTING + 1] * 20:
        document = 0
        for _ in range(levels):
            noise = "".join(chance.choices('\\"[]{}', k=chance.randrange(5)))
            document = chance.choice([[noise, document], {noise: document}])
        if levels <= MAX_NESTING:
            assert read_any(json.dumps(document).encode()) == document
        else:
            with pytest.raises(InputError, match="nested too deeply"):
                read_any(json.dumps(document).encode())


LEAVES = ["a", "b", "@", "`0`", "`1`", "`true`", "`false`", "`null`", "''", "`[]`", "*", "[0]", "[1:]"]
FORMS = [
    *["X.a", "X.a.b", "X[]", "X[].a", "X[*].b", "X[?X]", "X[?X].a", "X | X", "(X)", "!X"],
    *[
        "X || X",
        "X && X",
        "X == X",
        "X != X",
        "length(to_array(X)) > `1`",
        "X[-2]",
        "[X, X]",
        "X.[a, b]",
        "X[0].a",
        "{k: X}",
        "not_null(X, X)",
        "map(&X, to_array(X))",
    ],
]


def random_expression(chance, depth):
    if depth == 0:
        return chance.choice(LEAVES)
    first, *rest = chance.choice(FORMS).split("X")
    return first + "".join(random_expression(chance, chance.randrange(depth)) + part for part in rest)


def random_document(chance, depth):
    if depth == 0:
        return chance.choice([None, True, False, 0, 1, 0.0, 2, "", "a", [], {}])
    parts = [random_document(chance, chance.randrange(depth)) for _ in range(3)]
    return parts if chance.random() < 0.4 else dict(zip("ab", parts, strict=False))


def test_a_path_may_nest_deeper_than_pythons_loops():
    document = "leaf"
    for _ in range(30):
        document = [{"a": document}]
    expression = "[*].a" * 30
    assert compile_path(expression, RecordFunctions())(document) == jmespath.search(expression, document)


def test_the_text_of_a_path_is_never_run():
    name = "'\"\\\n) or exit() {x}"
    path = compile_path(
        f"{{{json.dumps(name)}: {json.dumps(name)} == `{json.dumps(name)}`}}", RecordFunctions()
    )
    assert path({name: name}) == {name: True}


def test_a_column_of_times_reads_as_each_time_alone():
    chance, values = random.Random(3), []
    for _ in range(5000):
        date = f"{chance.choice([0, 1, 1900, 1969, 2000, 2024, 2026, 9999]):04}-{chance.randrange(14):02}"
        day, hour, minute, second = (chance.choice([0, 1, end - 2, end - 1, end]) for end in (30, 24, 60, 60))
        fraction = chance.choice(["", "", ".", ".5", ".0129", ".999999999", ",5"])
        zone = chance.choice(["", "Z", "+02:00", "-00:30", "+23:59", "+24:00", "-0230", "z", "Z "])
        clock = f"{hour:02}:{minute:02}:{second:02}{fraction}{zone}"
        text = f"{date}-{day + chance.randrange(2):02}{chance.choice('TT x')}{clock}"
        at = chance.randrange(10 * len(text))
        values.append(text[:at] + chance.choice("0:-é") + text[at + 1 :] if at < len(text) else text)
    together, alone = Refusals(), Refusals()
    assert parse_times(values, together).tolist() == alone.map(parse_time, values, NO_TIME)
    assert together == alone
    assert 500 < len(alone) < 4500


def test_compiled_paths_give_what_the_library_gives():
    chance = random.Random(2)
    documents = [random_document(chance, 4) for _ in range(20)]
    compared = 0
    for _ in range(1500):
        expression = random_expression(chance, 3)
        try:
            reference = jmespath.compile(expression)
        except ValueError:
            continue
        path = compile_path(expression, RecordFunctions())
        compared += 1
        for document in documents:
            assert repr(path(document)) == repr(reference.search(document)), (expression, document)
    assert compared > 1000
