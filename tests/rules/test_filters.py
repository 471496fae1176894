import numpy as np
import pytest

from stream_miner import Miner
from tests.rules.shops import mined, random_shop, sides


class Tree:
    """A catalogue's taxonomy as plain dictionaries."""

    def __init__(self, catalogue):
        self.parents = {node.id: node.parents for node in catalogue.nodes()}

    def above(self, node):
        return {node}.union(*map(self.above, self.parents.get(node, ())))

    def level(self, node):
        return min(map(self.level, self.parents.get(node, ())), default=-1) + 1

    def branches(self, side, level):
        return {top for node in side for top in self.above(node) if self.level(top) == level}


@pytest.mark.parametrize("seed", range(6))
def test_each_filter_keeps_what_its_definition_does(seed):
    model, _ = random_shop(seed)
    rules, tree = model.rules, Tree(model.catalogue)
    assert rules

    def check(keeps, **filters):
        assert list(map(sides, rules.where(**filters))) == [sides(rule) for rule in rules if keeps(rule)]

    for at in range(3):
        check(
            lambda rule, at=at: not set.intersection(*(tree.branches(s, at) for s in sides(rule))), across=at
        )
        check(lambda rule, at=at: {*map(tree.level, rule.names)} <= {at, 1}, level=[at, 1])
        check(lambda rule, at=at: len(rule.names) == at + 2, length=at + 2)
    for top in tree.parents:
        check(lambda rule, top=top: any(top in tree.above(n) for n in rule.antecedent), antecedent=top)
        check(lambda rule, top=top: any(top in tree.above(n) for n in rule.consequent), consequent=[top, "?"])
        check(lambda rule, top=top: tree.above(top) & {*rule.names}, node=top, through_categories=True)


def test_a_side_is_named_by_an_integer_or_a_display_name_in_any_case():
    miner = Miner([(7, "Dairy")])
    miner.change({"op": "rename", "id": 7, "name": "Whole Milk"})
    miner.add([[7, 8]])
    rules = miner.update().rules
    for name in (7, np.int64(7), "7", "whole milk"):
        assert list(map(sides, rules.where(antecedent=name))) == [({"7"}, {"8"})]
    assert len(rules.where(antecedent="dairy")) == 2
    assert len(rules.where(antecedent="Dairy", only="categories")) == len(rules.where(antecedent="milk")) == 0


@pytest.mark.parametrize(
    "filters", [{"across": -1}, {"length": 1}, {"colour": "red"}, {"antecedent": [1.5]}, {"node": ["a"] * 21}]
)
def test_an_impossible_filter_is_refused_by_its_name(filters):
    with pytest.raises(ValueError, match=f"^{next(iter(filters))}"):
        mined([["a", "b"]]).highlights(**filters)
