"""What a reader must answer, worked out from the oracle by brute force, in a form that JSON can hold."""

import json


def key_of(antecedent, consequent):
    """A rule's key on the topic. Python sorts text by code point."""
    return json.dumps([sorted(antecedent), sorted(consequent)], ensure_ascii=False, separators=(",", ":"))


def expected_answers(oracle, baskets=(), nodes=()):
    """The model, and the look-ups of these baskets and nodes. Rules go by key, in code point order."""
    taxonomy = oracle.taxonomy
    uncounted = taxonomy.deleted | oracle.ignore
    sides = dict(sorted((key_of(*rule), rule) for rule in oracle.rules()))
    counts = {
        key: [oracle.count(left | right), oracle.count(left), oracle.count(right)]
        for key, (left, right) in sides.items()
    }

    def naming(condition):
        return [key for key, (left, right) in sides.items() if any(map(condition, left | right))]

    def look_up_basket(items):
        counted = set(items) - uncounted
        extended = counted.union(*map(taxonomy.ancestors, counted)) - uncounted
        keys = [key for key, (left, _) in sides.items() if left <= extended]
        offers = {}  # The best confidence of each node that the basket lacks.
        for key in keys:
            for node in sorted(sides[key][1] - extended):
                offers[node] = max(offers.get(node, 0), counts[key][0] / counts[key][1])
        return {"extended": sorted(extended), "rules": keys, "offers": offers}

    def look_up_node(node):
        return {
            "name": oracle.name(node),
            "parents": sorted(taxonomy.parents.get(node, ())),
            "counted": node not in uncounted,
            "retired": node in taxonomy.retired,
            "naming": naming(lambda named: named == node),
            "under": naming(lambda named: named == node or node in taxonomy.ancestors(named)),
        }

    named = sorted({node for left, right in sides.values() for node in left | right})
    return {
        "baskets": oracle.baskets,
        "exact": True,
        "max_length": oracle.max_length,
        "shortened": False,
        "rules": counts,
        "names": {node: oracle.name(node) for node in named},
        "by_basket": [look_up_basket(items) for items in baskets],
        "by_node": [look_up_node(node) for node in nodes],
    }
