"""Suggestions straight from docs/suggestions.md, by brute force over the oracle's rules."""

from collections import Counter, defaultdict
from math import ceil, sqrt

from tests.rules.twins import confidence, is_category, lift, rank


def is_borrowed(oracle, rule):
    return any(is_category(oracle, node) for node in rule[0])


def evidence(oracle, rule):
    if len(rule[1]) > 1 or lift(oracle, rule) <= 1:
        return 0
    xy, x, y = map(oracle.count, (rule[0] | rule[1], *rule))
    shrunk, surprise = xy * xy / ((x + 20) * (xy + 5)), (xy * oracle.baskets - x * y) / (xy * y)
    return (
        shrunk
        * shrunk
        * (surprise if is_borrowed(oracle, rule) else sqrt(sqrt(surprise)))
        / len(rule[0]) ** 2
    )


def weights(oracle, rules):
    evidences = {rule: value for rule in rules if (value := evidence(oracle, rule))}
    exposures = Counter()
    for rule, value in evidences.items():
        brought = value * oracle.count(rule[0]) / oracle.baskets
        exposures[rule[1], is_borrowed(oracle, rule)] += ceil(brought * 2**40)

    def weight(rule, value):
        root = sqrt(exposures[rule[1], is_borrowed(oracle, rule)] / 2**40)
        return 0.003 * value / root if is_borrowed(oracle, rule) else value / sqrt(root)

    return {rule: ceil(weight(rule, value) * 2**32) / 2**32 for rule, value in evidences.items()}


class Suggester:
    def __init__(self, oracle, bare_nodes=()):
        """`bare_nodes` are any that the taxonomy has without an edge, which the oracle forgets."""
        self.oracle, self.taxonomy = oracle, oracle.taxonomy
        self.uncounted = self.taxonomy.deleted | oracle.ignore
        rules = sorted(oracle.rules(), key=lambda rule: rank(oracle, rule))
        self.place = {rule: place for place, rule in enumerate(rules)}
        self.weights = weights(oracle, rules)
        singles = {node for itemset in oracle.itemsets() if len(itemset) == 1 for node in itemset}
        by_sales = sorted(singles - self.taxonomy.retired, key=lambda node: (-oracle.count({node}), node))
        products = [node for node in by_sales if not is_category(oracle, node)]
        self.best_sellers = products[:100] + [node for node in by_sales if node not in products][:20]
        self.known = {*bare_nodes, *self.best_sellers, *self.taxonomy.deleted, *self.taxonomy.retired}
        self.known.update(self.taxonomy.parents, *self.taxonomy.parents.values(), *(x | y for x, y in rules))

    def lineage(self, node):
        return {node} | self.taxonomy.ancestors(node)

    def recommend(
        self,
        basket,
        limit=5,
        only=None,
        rank="score",
        exclude=(),
        fill=False,
        min_lift=0,
        max_per_category=None,
        weights=None,
    ):
        """Each suggestion as (item, score, rule, because, borrowed), and the unknown ids."""
        oracle, factors = self.oracle, weights or {}
        items = [item for item in dict.fromkeys(basket) if item not in self.uncounted]
        held = set().union(*map(self.lineage, items)) - self.uncounted

        def may_offer(node, kind):
            is_wanted = not kind or is_category(oracle, node) == (kind == "categories")
            is_open = node not in held and not self.lineage(node) & set(exclude)
            return is_wanted and is_open and factors.get(node, 1) > 0

        offers = defaultdict(dict)
        for rule, weight in self.weights.items():
            [node] = rule[1]
            if rule[0] <= held and float(lift(oracle, rule)) >= min_lift and may_offer(node, only):
                offers[node][rule] = weight if rank == "score" else float(confidence(oracle, rule))
        found = []
        for node, strengths in offers.items():
            best = min(strengths, key=lambda rule: (-strengths[rule], self.place[rule]))
            score = (sum if rank == "score" else max)(strengths.values()) * factors.get(node, 1)
            parts = {
                item: max(
                    (value for rule, value in strengths.items() if rule[0] & self.lineage(item)), default=0
                )
                for item in items
            }
            because = sorted(filter(parts.get, parts), key=lambda item: -parts[item])
            found.append((node, score, best, tuple(because), is_borrowed(oracle, best)))
        found.sort(key=lambda each: (-each[1], self.place[each[2]]))
        for node in self.best_sellers * fill:
            if node not in offers and may_offer(node, only or "products"):
                found.append((node, 0.0, None, (), False))

        chosen, taken = [], Counter()
        for each in found:
            parents = self.taxonomy.parents.get(each[0], ())
            if all(taken[parent] != max_per_category for parent in parents):
                chosen.append(each)
                taken.update(list(parents))
        return chosen[:limit], tuple(
            node for node in dict.fromkeys([*basket, *exclude]) if node not in self.known
        )


def random_request(draw, nodes):
    """A basket, and keyword arguments of `recommend`."""
    choices = {
        "limit": draw.choice([0, 1, 2, 3, 1000]),
        "only": draw.choice(["products", "categories"]),
        "rank": "confidence",
        "exclude": draw.sample(nodes, 2),
        "fill": True,
        "min_lift": draw.choice([0.5, 1.1, 1.25]),
        "max_per_category": draw.randint(1, 2),
        "weights": {node: draw.choice([-1, 0, 0.3, 2, 500]) for node in draw.sample(nodes, 4)},
    }
    options = {name: value for name, value in choices.items() if draw.random() < 0.3}
    return draw.sample(nodes, draw.randint(0, 4)), options
