import json

import pytest

from stream_miner import Miner
from stream_miner.publishing.encoding import rule_keys, rule_values
from tests.publishing.shops import clothes_shop, key_of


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
