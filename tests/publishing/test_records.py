import json
import random
from contextlib import suppress

import pytest

from stream_miner import Miner
from stream_miner.publishing.encoding import rule_keys, rule_values
from stream_miner.publishing.records import read_numbers
from stream_miner.publishing.state import PublishedState
from tests.publishing.shops import Publisher, as_read, clothes_shop, key_of


def records_of(miner, **options):
    rules = miner.update().rules
    return dict(zip(rule_keys(rules), rule_values(rules, **options), strict=True))


def test_a_record_has_the_sides_names_counts_and_measures():
    miner = clothes_shop()
    miner.change({"op": "rename", "id": "boots", "name": "Hiking boots"})

    assert json.loads(records_of(miner)[b'[["outerwear"],["boots"]]']) == {
        "antecedent": ["outerwear"],
        "consequent": ["boots"],
        "names": {"outerwear": "outerwear", "boots": "Hiking boots"},
        "count": 2,
        "antecedent_count": 3,
        "consequent_count": 2,
        "baskets": 6,
        "exact": True,
        "version": 1,
        "since": 1,
        "support": 2 / 6,
        "confidence": 2 / 3,
        "lift": 2.0,
        "leverage": pytest.approx(1 / 6),
        "conviction": 2.0,
    }


def test_keys_are_compact_unescaped_and_sorted_by_code_point():
    # UTF-16 would put the emoji before the ligature, and a locale the lower case first.
    items = ["\U0001f9c0", "\ufb01g", "é", "a", 'Z"\\\n\x01']
    miner = Miner(min_support=1, max_length=0)
    miner.add([items])

    records = records_of(miner)

    assert '[["a","é","\ufb01g","\U0001f9c0"],["Z\\"\\\\\\n\\u0001"]]'.encode() in records
    for key, value in records.items():
        rule = json.loads(value)
        assert key == key_of(rule["antecedent"], rule["consequent"])
        assert json.loads(key) == [rule["antecedent"], rule["consequent"]]


def test_an_infinite_or_undefined_measure_is_null():
    miner = Miner(min_support=0.5)
    miner.add([["p", "q"], ["p", "q"], ["r"]])

    rule = json.loads(records_of(miner, measures=["odds_ratio", "jaccard", "lift"])[b'[["p"],["q"]]'])

    assert (rule["conviction"], rule["odds_ratio"], rule["jaccard"]) == (None, None, 1)


NUMBERS = "count", "antecedent_count", "consequent_count", "baskets", "exact", "version", "since"
AWKWARD_IDS = ["],[", '"],["', "\\", '\\"', "]", '},"count":1,', "}", "count", "é\n"]


def test_ids_that_look_like_json_are_read_back():
    miner = Miner(min_support=1, max_length=3, max_consequent=2)
    miner.add([AWKWARD_IDS])
    model = miner.update()

    assert list(Publisher().snapshot(model).rules) == list(model.rules)


def test_numbers_are_read_from_any_layout_and_a_garbled_value_never_gives_others():
    value, chance = records_of(clothes_shop())[b'[["outerwear"],["boots"]]'], random.Random(0)
    rule = json.loads(value)
    edits = [{}, {"exact": False}, {"version": 2**53 - 1}, {"since": 10**15 - 1}, {"names": {}}]
    sound = [
        json.dumps(rule | edit, separators=separators, sort_keys=is_sorted).encode()
        for edit in edits
        for separators, is_sorted in ((",:", False), (",:", True), (None, False))
    ]
    assert read_numbers(sound).tolist() == [[json.loads(each)[name] for name in NUMBERS] for each in sound]

    faults = [
        {"count": -1},
        {"count": 1.5},
        {"since": 1.5},
        {"since": 2**53},
        {"exact": 1},
        {"baskets": None},
    ]
    junk = [json.dumps(rule | fault, separators=",:").encode() for fault in faults]
    assert not read_numbers([*junk, None, b"}", *(value[:end] for end in range(len(value)))]).any()

    for _ in range(2000):
        at = chance.randrange(len(value))
        garbled = value[:at] + bytes([chance.choice(b'09,}"te ')]) + value[at + chance.randrange(2) :]
        with suppress(ValueError):
            fields, [numbers] = json.loads(garbled), read_numbers([garbled]).tolist()
            assert numbers == ([fields[name] for name in NUMBERS] if fields.keys() >= {*NUMBERS} else [0] * 7)


def test_a_key_that_is_junk_gives_no_rule():
    state, [(key, value), *_] = PublishedState(), records_of(clothes_shop()).items()
    junk = [
        b"[",
        b"[]",
        b'[["a"]]',
        b'[["a"],[]]',
        b'[[1],["a"]]',
        b'[["a"],["b"],["c"]]',
        b'[["\xff"],["b"]]',
    ]
    keys = [*junk, b'[["a\\', *(key[:end] for end in range(1, len(key))), key]
    state.read(0, as_read((each, value) for each in keys))

    assert rule_keys(state.rules(Miner().update().catalogue)[0]) == [key]
