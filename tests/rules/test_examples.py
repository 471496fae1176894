"""Cases small enough to work out by hand."""

import pytest

from stream_miner import Miner
from stream_miner.mining.itemsets import TooManyItemsetsError
from tests.rules.shops import mined, written

CLOTHES = [
    ("Outerwear", "Clothes"),
    ("Shirt", "Clothes"),
    ("Jacket", "Outerwear"),
    ("Ski Pants", "Outerwear"),
    ("Shoes", "Footwear"),
    ("Boots", "Footwear"),
]
PURCHASES = [["Shirt"], ["Jacket", "Boots"], ["Ski Pants", "Boots"], ["Shoes"], ["Shoes"], ["Jacket"]]
PAPER_RULES = {"Outerwear > Boots", "Outerwear > Footwear", "Boots > Outerwear", "Boots > Clothes"}


@pytest.mark.parametrize(
    ("min_interest", "dropped"), [(None, set()), (1.1, set()), (1.5, {"Boots > Outerwear"})]
)
def test_srikant_and_agrawals_example(min_interest, dropped):
    model = mined(PURCHASES, CLOTHES, min_support=0.3, min_confidence=0.6, min_interest=min_interest)
    assert written(model) == PAPER_RULES - dropped


@pytest.mark.parametrize(("min_interest", "kept"), [(1, True), (1.000000000000001, False)])
def test_an_only_child_is_exactly_as_expected(min_interest, kept):
    baskets = [["p", "q"]] * 7 + [["p"]] * 4 + [["q"]] * 6
    model = mined(baskets, [("p", "P")], min_interest=min_interest)
    assert "P > q" in written(model)
    assert ("p > q" in written(model)) == kept


def test_interest_sees_an_ancestor_that_no_single_replacement_leads_to():
    # p and q are both under A and B, so {A, q}, {p, B} and the like are no itemsets; {A, B} is one.
    taxonomy = [("p", "A"), ("p", "B"), ("q", "A"), ("q", "B")]
    rules = written(mined([["p", "q", "r"], ["s"]], taxonomy, min_interest=1.1))
    assert "A B > r" in rules
    assert "p q > r" not in rules


def test_interest_keeps_only_the_top_of_two_deep_chains():
    taxonomy = [(f"{chain}{level + 1}", f"{chain}{level}") for chain in "ab" for level in range(49)]
    assert written(mined([["a49", "b49"], ["z"]], taxonomy, min_interest=1.1)) == {"a0 > b0", "b0 > a0"}


def test_pruning_changes_its_verdicts_only_at_exact_updates():
    miner = Miner(min_lift=1.5)
    miner.add([["p", "q"], ["z"]] * 10)
    rules = written(miner.update())
    miner.add([["p", "q"]] * 100)
    estimate = miner.estimate()
    assert not estimate.exact
    assert written(estimate) == rules == {"p > q", "q > p"}
    assert not miner.update().rules


def test_confidence_is_decided_in_integers():
    assert "p > q" in written(mined([["p", "q"]] * 3 + [["p"]] + [["z"]] * 6, min_confidence=0.75))


@pytest.mark.parametrize(("min_lift", "rules"), [(1.1, 2), (1.1000000000000003, 0)])
def test_lift_is_decided_in_integers(min_lift, rules):
    assert len(mined([["p", "q"]] * 10 + [["z"]], min_lift=min_lift).rules) == rules


@pytest.mark.parametrize(("significance", "rules"), [(0.1, 2), (0.099, 0)])
def test_a_p_value_on_holms_bar_meets_it(significance, rules):
    # Two rules, each with p = 1 / C(6, 3) = 0.05.
    assert len(mined([["p", "q"]] * 3 + [["z"]] * 3, significance=significance).rules) == rules


def test_a_tie_in_confidence_is_redundant():
    rules = written(mined([["p", "q", "r"]] * 2 + [["p", "r"], ["s"]], drop_redundant=True))
    assert "p > r" in rules
    assert "p q > r" not in rules


def test_redundancy_looks_past_antecedents_that_are_no_rules():
    baskets = [["p", "q", "r", "y"]] + [["p", "q", "r"]] + [["p", "y"]] * 20
    baskets += [["p", "q"], ["p", "r"], ["q", "r"]] * 5
    assert {rule for rule in written(mined(baskets)) if rule.endswith("y")} == {"p > y", "p q r > y"}
    assert "p q r > y" not in written(mined(baskets, drop_redundant=True))


def test_no_pair_rule_over_500_items_is_redundant():
    model = mined([list(range(500))], max_length=2, drop_redundant=True)
    assert len(model.rules) == 500 * 499


def test_a_retired_node_leaves_the_rules_and_nothing_else():
    miner = Miner(taxonomy=CLOTHES, min_support=0.3, min_confidence=0.6)
    miner.add(PURCHASES)
    before = miner.update()
    miner.change({"op": "retire", "id": "Boots"})
    after = miner.update()
    assert written(after) == {"Outerwear > Footwear"}
    assert dict(after.itemsets) == dict(before.itemsets)
    assert written(before) == PAPER_RULES
    miner.change({"op": "insert", "id": "Boots"})
    assert written(miner.update()) == PAPER_RULES


def test_the_limit_on_rules_is_inclusive_and_its_error_names_the_settings():
    basket, settings = [list("abcdefgh")], {"max_length": 0, "max_consequent": 0}
    every_split = 3**8 - 2 * 2**8 + 1
    assert len(mined(basket, max_rules=every_split, **settings).rules) == every_split
    with pytest.raises(TooManyItemsetsError, match=r"min_confidence.*max_consequent.*max_rules"):
        len(mined(basket, max_rules=every_split - 1, **settings).rules)


def test_rules_that_the_constraints_forbid_do_not_count_towards_the_limit():
    settings = {"max_length": 0, "max_consequent": 0, "max_rules": 127, "antecedent": {"nodes": ["a"]}}
    assert len(mined([list("abcdefgh")], **settings).rules) == 127


@pytest.mark.parametrize(
    "setting",
    [
        {"min_confidence": 50},
        {"min_lift": float("nan")},
        {"significance": 5},
        {"best_per_antecedent": 0},
        {"consequent": {"only": "brands"}},
        {"antecedent": {"subtree": ["a"]}},
        {"antecedent": {"nodes": "milk"}},
    ],
)
def test_an_impossible_setting_is_refused_by_name(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        Miner(**setting)
