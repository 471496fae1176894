"""The measures against mlxtend and SciPy, and the ways to read rules."""

import math

import numpy as np
import pandas
import pytest
from mlxtend.frequent_patterns import apriori, association_rules
from scipy import stats
from scipy.spatial import distance

from stream_miner import Miner
from stream_miner.mining.rules.measures import Counts
from tests.rules.shops import mined


@pytest.fixture(scope="module")
def one_hot():
    """Items that are independent, that avoid each other, that imply another, and one in every basket."""
    draw = np.random.default_rng(1)
    frame = pandas.DataFrame(draw.random((200, 3)) < [0.5, 0.3, 0.6], columns=list("abc"))
    return frame.assign(d=frame.a ^ (draw.random(200) < 0.8), e=frame.a | frame.b, f=True)


@pytest.fixture(scope="module")
def rules(one_hot):
    baskets = [list(one_hot.columns[row]) for row in one_hot.to_numpy()]
    return mined(baskets, min_support=0.03, min_confidence=0.1, max_length=3, max_consequent=0).rules


@pytest.mark.filterwarnings("ignore::RuntimeWarning:mlxtend")
def test_the_frame_equals_mlxtends(one_hot, rules):
    def by_rule(frame):
        keys = zip(frame.antecedents, frame.consequents, strict=True)
        return frame.set_axis([str([sorted(side) for side in key]) for key in keys]).sort_index()

    itemsets = apriori(one_hot, min_support=0.03, max_len=3, use_colnames=True)
    theirs = association_rules(itemsets, len(one_hot), min_threshold=0.1).drop(columns="representativity")
    pandas.testing.assert_frame_equal(by_rule(rules.to_frame()[theirs.columns]), by_rule(theirs), atol=1e-12)


def test_the_other_measures_equal_scipys(one_hot, rules):
    for rule in rules.to_frame().itertuples():
        x, y = (one_hot[list(side)].all(axis=1).to_numpy() for side in (rule.antecedents, rule.consequents))
        cells = [[sum(x & y), sum(x & ~y)], [sum(~x & y), sum(~x & ~y)]]
        odds_ratio, p_value = stats.fisher_exact(cells, alternative="greater")
        chi_squared = 0 if x.all() or y.all() else stats.chi2_contingency(cells, correction=False).statistic
        assert rule.odds_ratio == pytest.approx(odds_ratio, nan_ok=True)
        assert rule.fisher_p == pytest.approx(p_value, rel=1e-9, abs=0)
        assert rule.chi_squared == pytest.approx(chi_squared)
        assert rule.cosine == pytest.approx(1 - distance.cosine(x * 1.0, y * 1.0))
        assert rule.imbalance_ratio == pytest.approx(abs(sum(x) - sum(y)) / sum(x | y))


@pytest.mark.parametrize("baskets", [30, 10**4, 10**7])
def test_fishers_p_equals_scipys_in_both_tails(baskets):
    draw = np.random.default_rng(baskets)
    x, y = np.ceil(baskets ** draw.random((2, 200))).clip(max=baskets - 1).astype(int)
    chance = stats.hypergeom(baskets, x, y)
    both = np.round(chance.mean() + chance.std() * draw.uniform(-8, 25, 200)).clip(*chance.support())
    ours = Counts(both, x * 1.0, y * 1.0, np.full(200, float(baskets))).measure("fisher_p")
    np.testing.assert_allclose(ours, chance.sf(both - 1), rtol=1e-6, atol=1e-300)


def test_every_way_to_read_the_rules_agrees(rules):
    listed, frame = list(rules), rules.to_frame()
    assert [rules[0], rules[-1], *rules[5:20:3]] == [listed[0], listed[-1], *listed[5:20:3]]
    assert len(set(listed)) == len(rules)
    assert frame.antecedents.tolist() == [rule.antecedent for rule in listed]
    for name in ("support", "confidence", "lift", "leverage", "conviction"):
        assert [getattr(rule, name) for rule in listed] == rules.column(name).tolist() == frame[name].tolist()
    with pytest.raises(IndexError):
        rules[len(rules)]
    with pytest.raises(ValueError, match=r"no measure 'lyft'.*lift"):
        rules.column("lyft")


def test_a_rule_prints_with_display_names():
    miner = Miner()
    miner.add([["p", "q"], ["p", "q"], ["r"]])
    miner.change({"op": "rename", "id": "p", "name": "Pears"})
    rules = miner.update().rules
    assert str(rules[0]) == "{Pears} => {q} (support 0.667, confidence 1, lift 1.5)"
    assert str(rules).splitlines()[:2] == ["2 rules", f"  {rules[0]}"]
    assert rules[0].names == {"p": "Pears", "q": "q"}
    assert (rules[0].count, rules[0].baskets, rules[0].exact, rules[0].conviction) == (2, 3, True, math.inf)


@pytest.mark.parametrize("baskets", [[], [["p"], ["q"]]])
def test_a_model_without_rules_can_be_read(baskets, rules):
    model = mined(baskets, min_interest=1.1, best_per_antecedent=1)
    assert list(model.rules) == model.recommend(["p"]) == []
    assert model.rules.to_frame().columns.tolist() == rules.to_frame().columns.tolist()
