import pytest

from stream_miner import Miner
from stream_miner.mining.rules.diagnosis import why_no_rules
from tests.rules.shops import mined

BASKETS = [["p", "q"]] * 2 + [["p"], ["q"], ["z"]]


def why(model):
    return why_no_rules(model.table, model.catalogue, model.settings)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"min_support": 0.5}, "Lower min_support"),
        ({"max_length": 1}, "max_length is 1"),
        ({"min_confidence": 0.7}, "min_confidence 0.7; the highest confidence is 0.6666."),
        ({"min_confidence": 0.7, "max_rules": 1}, "min_confidence 0.7"),
        ({"consequent": {"nodes": ["z", "Q"]}}, "the consequent allow no split of a frequent itemset."),
        ({"min_lift": 2, "drop_redundant": True}, "rules: min_lift removes 2. The highest lift is 1.1111."),
        ({"min_lift": 1, "significance": 0.05}, "2 confident rules: significance removes 2."),
    ],
)
def test_the_setting_that_left_no_rule_is_named(settings, cause):
    model = mined(BASKETS, **settings)
    assert not model.rules
    assert cause in why(model)


def test_no_baskets_and_retirement_are_named():
    miner = Miner()
    assert "no baskets" in why(miner.update())
    miner.add(BASKETS)
    miner.change({"op": "retire", "id": "p"})
    assert "retired" in why(miner.update())


@pytest.mark.parametrize("settings", [{}, {"min_lift": 1}])
def test_nothing_is_blamed_when_there_are_rules(settings):
    assert why(mined(BASKETS, **settings)) == ""
