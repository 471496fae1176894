"""Each way of choosing rules, straight from its definition, in fractions, over the oracle's rules."""

from fractions import Fraction
from functools import cache
from itertools import permutations
from math import comb, prod


def confidence(oracle, rule):
    return Fraction(oracle.count(rule[0] | rule[1]), oracle.count(rule[0]))


def lift(oracle, rule):
    return confidence(oracle, rule) * Fraction(oracle.baskets, oracle.count(rule[1]))


def rank(oracle, rule):
    return -confidence(oracle, rule), -lift(oracle, rule), sorted(rule[0]), sorted(rule[1])


def is_category(oracle, node):
    return any(node in parents for parents in oracle.taxonomy.parents.values())


def level(oracle, node):
    return min((level(oracle, parent) + 1 for parent in oracle.taxonomy.parents.get(node, ())), default=0)


def may_stand(
    oracle, node, nodes=(), subtrees=(), exclude_nodes=(), exclude_subtrees=(), levels=(), only=None
):
    lineage = {node} | oracle.taxonomy.ancestors(node)
    return (
        (not (nodes or subtrees) or node in nodes or bool(lineage & set(subtrees)))
        and node not in exclude_nodes
        and not lineage & set(exclude_subtrees)
        and (not levels or level(oracle, node) in levels)
        and (only is None or is_category(oracle, node) == (only == "categories"))
    )


def min_lift(oracle, rules, least):
    return {rule for rule in rules if lift(oracle, rule) >= Fraction(str(least))}


def drop_redundant(oracle, rules, _):
    return {
        (x, y)
        for x, y in rules
        if not any(
            part < x and same == y and confidence(oracle, (part, y)) >= confidence(oracle, (x, y))
            for part, same in rules
        )
    }


def significance(oracle, rules, level):
    def p_value(rule):
        n, both, x, y = oracle.baskets, oracle.count(rule[0] | rule[1]), *map(oracle.count, rule)
        return Fraction(sum(comb(x, k) * comb(n - x, y - k) for k in range(both, min(x, y) + 1)), comb(n, y))

    kept = set()
    for rule in sorted(rules, key=p_value):
        if p_value(rule) > Fraction(str(level)) / (len(rules) - len(kept)):
            break
        kept.add(rule)
    return kept


def min_interest(oracle, rules, ratio):
    ratio = Fraction(str(ratio))
    lineage = cache(lambda node: {node} | oracle.taxonomy.ancestors(node))

    @cache
    def replacements(side, general):
        """The (node, ancestor) pairs that turn one side into the other, or None."""
        if len(side) == len(general):
            for order in permutations(general):
                pairs = list(zip(side, order, strict=True))
                if all(above in lineage(node) for node, above in pairs):
                    return pairs
        return None

    def is_above(general, rule):
        return general != rule and replacements(rule[0], general[0]) and replacements(rule[1], general[1])

    def share(side, general):
        pairs = replacements(side, general)
        return prod(Fraction(oracle.count({node}), oracle.count({above})) for node, above in pairs)

    def beats(rule, general):
        left, right = share(rule[0], general[0]), share(rule[1], general[1])
        return (
            oracle.count(rule[0] | rule[1]) >= ratio * oracle.count(general[0] | general[1]) * left * right
            or confidence(oracle, rule) >= ratio * confidence(oracle, general) * right
        )

    @cache
    def is_kept(rule):
        above = [general for general in rules if is_above(general, rule) and is_kept(general)]
        closest = [general for general in above if not any(is_above(general, other) for other in above)]
        return all(beats(rule, general) for general in closest)

    return set(filter(is_kept, rules))


def select(oracle, antecedent=None, consequent=None, best_per_antecedent=None, **tests):
    allowed = {
        (x, y)
        for x, y in oracle.rules()
        if all(may_stand(oracle, node, **antecedent or {}) for node in x)
        and all(may_stand(oracle, node, **consequent or {}) for node in y)
    }
    twins = {twin.__name__: twin for twin in (min_lift, drop_redundant, significance, min_interest)}
    passed = allowed.intersection(*(twins[name](oracle, allowed, value) for name, value in tests.items()))
    by_antecedent = {}
    for rule in sorted(passed, key=lambda rule: rank(oracle, rule)):
        by_antecedent.setdefault(rule[0], []).append(rule)
    return {rule for group in by_antecedent.values() for rule in group[:best_per_antecedent]}
