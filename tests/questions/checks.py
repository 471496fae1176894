"""Asks a miner random questions of all four kinds, and checks each answer against an oracle."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from math import inf

import pytest

from stream_miner import Miner
from tests.histories import LABELS, apply
from tests.mining.checks import assert_exact


def ask_throughout(history, random, every=1, **settings):
    miner, oracle = Miner(history.taxonomy, **history.settings | settings), history.oracle()
    for number, steps in enumerate(history.rounds):
        for step in steps:
            apply(step, miner)
            apply(step, oracle)
        if random.random() < 0.5:  # Answers must be the same before and after an update.
            assert_exact(miner.update(), oracle)
        if number % every == 0:
            one, other, overrides = (
                random_slice(oracle, random),
                random_slice(oracle, random),
                _settings(random),
            )
            print(f"round {number}: {one}, {other}, {overrides}")  # shown if a check fails
            check_counts(miner, oracle, one, random)
            check_model(miner, oracle, one, overrides, random)
            check_comparison(miner, oracle, one, other, overrides)
    assert_exact(miner.update(), oracle)


def random_slice(oracle, random):
    """Bounds are baskets' own times, where inclusive and exclusive differ."""
    times = [basket.time_ms for basket in oracle.stored() if basket.time_ms > -inf] or [1.7e12]
    since, until = sorted(random.choices(times, k=2))
    where = {
        name: random.sample([value for value in [*values, "nowhere"] if value and value != " "], 2)
        for name, values in LABELS.items()
        if random.random() < 0.4
    }
    return {
        name: value
        for name, value in {"where": where, "since": since, "until": until}.items()
        if random.random() < 0.5
    }


def check_counts(miner, oracle, part, random):
    sliced, nodes = oracle.sliced(**part), _nodes(oracle)
    assert miner.count([], **part) == sliced.baskets
    for size in (1, 2, 2, 3):
        itemset = random.sample(nodes, size)
        assert miner.count(itemset, **part) == sliced.count(itemset), itemset
    itemset, by = random.sample(nodes, random.randint(1, 2)), random.choice(["day", "week", "month", *LABELS])
    found = {
        point.key: (point.count, point.baskets)
        for point in miner.series(itemset, by, **part)
        if point.baskets
    }
    assert found == _series(sliced, itemset, by), (itemset, by)


def check_model(miner, oracle, part, overrides, random):
    sliced = oracle.sliced(**part, **overrides)
    assert_exact(miner.mine(**part, **overrides), sliced)
    rules, nodes = sliced.rules(), _nodes(oracle)
    made_up = [random.sample(nodes, size) for size in (2, 2, 2, 2, 3, 3, 4)]
    cuts = [(each, random.randrange(1, len(each))) for each in made_up]
    candidates = [(frozenset(each[:cut]), frozenset(each[cut:])) for each, cut in cuts]
    for rule in candidates + random.sample(
        sorted(rules, key=lambda rule: [*map(sorted, rule)]), min(2, len(rules))
    ):
        answer = miner.explain(*rule, **part, **overrides)
        assert_figures(answer, sliced, rule, rules)
        assert (answer.reason is None) == answer.holds
        if answer.settings:
            assert rule in oracle.sliced(**part, **overrides | dict(answer.settings)).rules(), answer
        elif not answer.holds:
            assert rule not in oracle.sliced(**part, **overrides | _loosest(rule, sliced)).rules(), answer


def check_comparison(miner, oracle, before, after, overrides):
    sides = [oracle.sliced(**part, **overrides) for part in (before, after)]
    rules = [side.rules() for side in sides]
    changes = list(miner.compare(before, after, **overrides))
    assert len(changes) == len(rules[0] | rules[1])
    assert {(change.antecedent, change.consequent) for change in changes} == {*rules[0], *rules[1]}
    for change in changes[:: len(changes) // 60 + 1]:
        for figures, side, own in zip((change.before, change.after), sides, rules, strict=True):
            assert_figures(figures, side, (change.antecedent, change.consequent), own)
        assert change.lift_change == change.after.lift - change.before.lift


def assert_figures(figures, oracle, rule, rules):
    both, leading, following = map(oracle.count, (rule[0] | rule[1], *rule))
    counts = figures.count, figures.antecedent_count, figures.consequent_count, figures.baskets
    assert (*counts, figures.holds) == (both, leading, following, oracle.baskets, rule in rules), rule
    measures = both and (both / oracle.baskets, both / leading, both * oracle.baskets / leading / following)
    assert (figures.support, figures.confidence, figures.lift) == pytest.approx(measures or (0, 0, 0))


def _settings(random):
    choices = {
        "min_support": [0.1, 0.2],
        "min_confidence": [0.4, 0.9],
        "max_length": [2, 3],
        "max_basket_size": [None, 3],
        "ignore": [[], ["i1", "C2"]],
    }
    return {name: random.choice(values) for name, values in choices.items() if random.random() < 0.3}


def _loosest(rule, oracle):
    length = len(rule[0] | rule[1])
    limits = {"min_support": 0, "min_count": max(oracle.count(rule[0] | rule[1]), 1), "node_support": {}}
    return limits | {"min_confidence": 0, "max_length": length, "max_consequent": len(rule[1])}


def _nodes(oracle):
    """Common ones come most often, and a deleted, a retired or an unknown one now and then."""
    items = {item for basket in oracle.stored() for item in basket.items if not item.startswith("rare")}
    taxonomy = oracle.taxonomy
    return sorted(
        {"mistyped", "i0", "i1", "C0", *items, *taxonomy.parents, *taxonomy.deleted, *taxonomy.retired}
    )


def _series(oracle, itemset, by):
    def key_of(basket):
        if by in LABELS:
            return basket.labels.get(by)
        if basket.time_ms == -inf:
            return None
        day = datetime.fromtimestamp(basket.time_ms / 1000, UTC).date()
        return str({"day": day, "week": day - timedelta(day.weekday()), "month": day.replace(day=1)}[by])

    dropped, points = oracle.taxonomy.deleted | oracle.ignore, defaultdict(lambda: (0, 0))
    for basket in oracle.stored():
        if (items := basket.items - dropped) and len(basket.items) <= oracle.max_basket_size:
            held = items.union(*map(oracle.taxonomy.ancestors, items)) - dropped
            count, baskets = points[key_of(basket)]
            points[key_of(basket)] = count + held.issuperset(itemset), baskets + 1
    return points
