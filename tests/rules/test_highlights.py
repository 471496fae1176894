import random
from collections import Counter
from dataclasses import replace
from itertools import combinations
from statistics import median

import pytest

from stream_miner import Miner
from stream_miner.mining.rules import highlights
from tests import data
from tests.publishing.shops import Publisher
from tests.rules.shops import mined, sides

PAIRS = {"min_support": 0, "min_count": 5, "min_confidence": 0.05, "max_length": 2}
OTHERS = [["bread"]] * 2000
# Enough of a taxonomy around them that a category of a few products is narrow.
AISLES = [(f"product {number}", f"aisle {number % 20}") for number in range(400)]


def shown(model, **filters):
    return [
        " > ".join(" ".join(sorted(side)) for side in sides(rule)) for rule in model.highlights(**filters)
    ]


def test_a_link_comes_once_at_its_telling_level_and_in_its_confident_direction():
    taxonomy = [("spaghetti", "pasta"), ("penne", "pasta"), ("pesto", "sauces"), ("ketchup", "sauces")]
    baskets = [["spaghetti", "pesto"]] * 50 + [["pesto"]] * 30 + [["penne"], ["ketchup"]] * 200 + OTHERS * 3
    model = mined(baskets, taxonomy, **PAIRS)
    assert len(model.rules) == 8
    assert shown(model) == ["spaghetti > pesto"]
    assert shown(model, only="categories") == ["pasta > sauces"]
    assert shown(model, antecedent="pesto") == ["pesto > spaghetti"]


def test_best_sellers_and_rare_coincidences_are_no_highlights():
    baskets = [["tea", "bread"]] * 300 + [["kite", "string"]] * 4 + OTHERS
    model = mined(baskets, min_support=0.001)
    assert len(model.rules) == 3
    assert model.highlights() == []


def test_independent_products_have_none_though_some_meet_often():
    chance = random.Random(1)
    model = mined([chance.sample(range(300), 6) for _ in range(8000)], **PAIRS)
    assert len(model.rules.where(min_lift=3)) > 20
    assert model.highlights() == []


def test_a_node_comes_twice_at_most_unless_it_is_asked_for():
    model = mined([["cream", fruit] for fruit in "abcde" for _ in range(40)] + OTHERS, **PAIRS)
    assert shown(model) == ["a > cream", "b > cream"]
    assert len(shown(model, consequent="cream")) == 5


def test_a_pair_comes_before_a_longer_rule_and_is_not_padded():
    triples = [["x", "y", "z"]] * 80 + [["x"], ["y"], ["z"]] * 100
    model = mined([["a", "b", "bread"]] * 30 + triples + OTHERS, min_support=0.01)
    assert shown(model) == ["a > b", "x y > z"]


@pytest.mark.parametrize("told_by", ["taxonomy", "names"])
def test_flavours_of_one_product_come_once_and_after_a_real_pair(told_by):
    flavours = [
        f"greek yogurt {name}" if told_by == "names" else name for name in ("fig", "lime", "plum", "pear")
    ]
    taxonomy = AISLES + [(flavour, "yogurt") for flavour in flavours] * (told_by == "taxonomy")
    baskets = [list(pair) for pair in combinations(flavours, 2)] * 40 + [["ribs", "sauce"]] * 30
    few = [[f"a{number}", f"b{number}"] for number in range(15)] * 5
    first, second, *others = mined(baskets + few + OTHERS * 3, taxonomy, **PAIRS).highlights()
    assert first.names.keys() == {"ribs", "sauce"}
    assert second.names.keys() <= {*flavours}
    assert not [rule for rule in others if rule.names.keys() & {*flavours}]


def test_the_pieces_of_a_set_come_once():
    assert len(mined([list("abcdef")] * 50 + OTHERS, **PAIRS).highlights()) == 1


def test_a_sentence_has_names_and_rounds_honestly():
    miner = Miner()
    miner.change({"op": "insert", "id": 7, "name": "pasta sauce"})
    miner.add([["spaghetti", 7]] * 2130 + [["spaghetti"]] * 1480 + [[7]] * 2130 + [["bread"]] * 95_000)
    (rule,) = miner.update().highlights()
    assert rule.sentence == (
        "Baskets with spaghetti hold pasta sauce 14 times as often as the average basket "
        "(59% of them, 2,130 baskets)"
    )
    longer = replace(rule, antecedent={"a", "b"}, names=rule.names | {"a": "a", "b": "b"}, exact=False)
    assert replace(longer, confidence=0.999, lift=2.04).sentence == (
        "Baskets with a and b hold pasta sauce 2.0 times as often as the average basket "
        "(99% of them, about 2,130 baskets)"
    )


@pytest.mark.parametrize("limit", [-1, 1001, 2.5, None])
def test_an_impossible_limit_is_refused(limit):
    with pytest.raises(ValueError, match="limit"):
        mined([]).highlights(limit)


def test_a_model_without_rules_has_none():
    assert mined([]).highlights(across=0, level=1, length=2, search="a") == []


def cross_sell(name, baskets=None):
    taxonomy = data.edges(f"{name}/taxonomy.csv") if name != "online_retail" else ()
    return mined(baskets or data.baskets(name), taxonomy, recipe="cross-sell")


@pytest.mark.parametrize("name", ["groceries", "fruithut", "online_retail"])
def test_cross_sell_gives_twenty_strong_and_varied_pairs(name):
    chosen = cross_sell(name).highlights()
    assert len({frozenset(rule.names) for rule in chosen}) == 20
    assert median(rule.lift for rule in chosen) >= 4
    assert max(Counter(node for rule in chosen for node in rule.names).values()) <= 2


def test_the_choice_depends_on_nothing_but_the_rules(monkeypatch):
    model = cross_sell("groceries")
    expected = model.highlights(40)
    assert "flour > sugar" in shown(model, limit=5)
    assert model.highlights(7) == expected[:7]
    assert model.highlights(0) == []
    assert cross_sell("groceries", data.baskets("groceries")[::-1]).highlights(40) == expected
    assert Publisher().snapshot(model).highlights(40) == expected
    monkeypatch.setattr(highlights, "_FIRST_BLOCK", 3)
    assert model.highlights(40) == expected
