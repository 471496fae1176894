"""Why a rule is absent, and that the settings named do admit it."""

from random import Random

import pytest

from stream_miner import Miner
from tests.histories import PLAIN, apply, random_history
from tests.rules import twins

TAXONOMY = [("jacket", "outerwear"), ("parka", "outerwear"), ("boots", "footwear")]
BASKETS = [["jacket", "boots", "hat"]] * 3 + [["parka", "boots"]] * 2 + [["hat"]] * 4 + [["jacket", "scarf"]]


def shop(**settings):
    miner = Miner(TAXONOMY, **{"min_support": 0.2} | settings)
    miner.add(BASKETS)
    return miner


def keys(model):
    return {(rule.antecedent, rule.consequent) for rule in model.rules}


@pytest.mark.parametrize(
    ("rule", "settings", "cause", "admitting"),
    [
        ((["scarf"], ["jacket"]), {}, "support", {"min_support": 0.1}),
        ((["parka"], ["boots"]), {"min_count": 3}, "support", {"min_count": 2}),
        ((["hat"], ["boots"]), {}, "confidence", {"min_confidence": 0.428}),
        ((["jacket"], ["scarf"]), {}, "support", {"min_support": 0.1, "min_confidence": 0.25}),
        ((["jacket", "hat"], ["boots"]), {"max_length": 2}, "length", {"max_length": 3}),
        ((["jacket"], ["boots", "hat"]), {}, "length", {"max_consequent": 2}),
        ((["jacket"], ["boots"]), {"min_lift": 2}, "pruning", {"min_lift": 1.5}),
        ((["jacket"], ["hat"]), {"node_support": {"hat": 0.5, "outerwear": 0.4}}, "support", None),
        ((["jacket"], ["boots"]), {"consequent": {"only": "categories", "levels": [0]}}, "constraint", None),
    ],
)
def test_the_first_reason_and_the_settings_that_admit_the_rule(rule, settings, cause, admitting):
    miner = shop(**settings)
    answer = miner.explain(*rule)
    assert (answer.holds, answer.cause) == (False, cause)
    assert cause in answer.reason.lower()
    assert ("fails another" in answer.reason) >= ({"min_support", "min_confidence"} <= answer.settings.keys())
    assert admitting in (None, answer.settings)
    assert (answer.antecedent, answer.consequent) in keys(miner.mine(**answer.settings)) - keys(
        miner.update()
    )


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ("jakcet", "unknown"),
        ("scarf", "deleted"),
        ("hat", "ignored"),
        ("footwear", "ancestor"),
        ("parka", "retired"),
    ],
)
def test_nodes_that_no_threshold_admits(node, cause):
    miner = shop(ignore=["hat"])
    miner.change([{"op": "delete", "id": "scarf"}, {"op": "retire", "id": "parka"}])
    answer = miner.explain([node], ["boots"])
    assert (answer.holds, answer.cause, answer.settings) == (False, cause, {})
    assert cause in answer.reason
    assert node in answer.reason


@pytest.mark.parametrize(
    "rule", [([], ["hat"]), (["hat"], ["hat", "boots"]), ("hat", ["boots"]), ([1.5], ["hat"])]
)
def test_what_is_no_rule_is_refused(rule):
    with pytest.raises(ValueError, match=r"side|id"):
        shop().explain(*rule)


@pytest.mark.parametrize(
    "tests",
    [
        {"min_lift": 1.2},
        {"drop_redundant": True},
        {"min_interest": 1.3},
        {"significance": 0.2},
        {"best_per_antecedent": 2},
        {"best_per_antecedent": 1, "best_by": "score"},
        {"drop_redundant": True, "min_interest": 1.1, "best_per_antecedent": 1},
    ],
    ids="+".join,
)
def test_pruning_names_the_rule_that_won(tests):
    pruned = 0
    for seed in (1, 4, 9):
        history, loose = (
            random_history(seed, PLAIN),
            {"min_support": 0.1, "min_confidence": 0.4, "max_length": 3},
        )
        miner, oracle = Miner(history.taxonomy, **history.settings | loose | tests), history.oracle(**loose)
        for step in history.steps:
            apply(step, miner)
            apply(step, oracle)
        kept, rules = keys(miner.update()), sorted(oracle.rules(), key=lambda rule: [*map(sorted, rule)])
        for rule in Random(seed).sample(rules, min(15, len(rules))):
            answer = miner.explain(*rule)
            assert answer.holds == (rule in kept)
            if not answer.holds:
                pruned += 1
                assert rule in keys(miner.mine(**answer.settings))
                _check_winner(oracle, rule, answer, kept if len(tests) == 1 else rules)
    assert pruned


def _check_winner(oracle, rule, answer, rivals):
    test = next(iter(answer.settings))
    assert test in answer.reason
    if test in ("min_lift", "significance") or answer.settings == {"best_per_antecedent": None}:
        assert answer.beaten_by is None
        return
    winner = answer.beaten_by.antecedent, answer.beaten_by.consequent
    if test == "best_per_antecedent":
        assert winner[0] == rule[0]
        assert winner in rivals
    elif test == "min_interest":
        assert winner in rivals
        assert twins.min_interest(oracle, {winner, rule}, 1.3) == {winner}
    else:
        assert twins.drop_redundant(oracle, {winner, rule}, True) == {winner}
