"""Deriving, constraining and pruning, each against its brute-force twin on random taxonomies."""

import random
from dataclasses import replace

import pytest

from tests.rules import twins
from tests.rules.shops import TANGLED, random_shop, sides

SHAPES = (TANGLED, replace(TANGLED, node_support=True, supports=(0.03, 0.1, 0.3)))


def random_side(draw):
    nodes = [f"i{n}" for n in range(7)] + [f"C{n}" for n in range(6)] + ["never seen"]
    options = {
        "nodes": draw.sample(nodes, 6),
        "subtrees": draw.sample(nodes[7:], 2),
        "exclude_nodes": draw.sample(nodes, 2),
        "exclude_subtrees": draw.sample(nodes[9:], 1),
        "levels": draw.sample(range(3), 2),
        "only": draw.choice(["products", "categories"]),
    }
    return dict(draw.sample(sorted(options.items()), draw.randint(0, 2)))


def constraints(draw):
    return {"antecedent": random_side(draw), "consequent": random_side(draw)}


def several(draw):
    settings = {}
    for choose in draw.sample([choose for choose in CHOICES.values() if choose is not several], 3):
        settings |= choose(draw)
    return settings


CHOICES = {
    "constraints": constraints,
    "lift": lambda draw: {"min_lift": draw.choice([1, 1.1, 1.5])},
    "redundancy": lambda _: {"drop_redundant": True},
    "interest": lambda draw: {"min_interest": draw.choice([0.9, 1, 1.05, 1.2])},
    "significance": lambda draw: {"significance": draw.choice([0.01, 0.05, 0.5])},
    "best": lambda draw: {"best_per_antecedent": draw.randint(1, 3)},
    "several": several,
}


@pytest.mark.parametrize("choice", CHOICES)
def test_selection_equals_its_twin(choice):
    partly_removed = 0
    for seed in range(40):
        settings = CHOICES[choice](random.Random(seed))
        model, oracle = random_shop(seed, SHAPES[seed % 2], **settings)
        expected = twins.select(oracle, **settings)
        assert len(model.rules) == len(expected), (seed, settings)
        assert set(map(sides, model.rules)) == expected, (seed, settings)
        partly_removed += 0 < len(expected) < len(oracle.rules())
    assert partly_removed >= 10


def test_rules_are_the_oracles_by_confidence_lift_and_key():
    for seed in range(20):
        model, oracle = random_shop(seed, SHAPES[seed % 2])
        expected = sorted(oracle.rules().items(), key=lambda rule: twins.rank(oracle, rule[0]))
        assert [(sides(rule), rule.count) for rule in model.rules] == expected, seed
