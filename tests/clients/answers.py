"""What a reader must answer, worked out from the oracle by brute force, in a form that JSON can hold."""

import json
import random

from tests.rules.suggesting import Suggester, random_request
from tests.rules.twins import is_category


def key_of(antecedent, consequent):
    """A rule's key on the topic. Python sorts text by code point."""
    return json.dumps([sorted(antecedent), sorted(consequent)], ensure_ascii=False, separators=(",", ":"))


def expected_answers(oracle, baskets=(), nodes=(), requests=(), bare_nodes=()):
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
        return {"extended": sorted(extended), "rules": keys}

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
        "suggestions": expected_suggestions(Suggester(oracle, bare_nodes), requests),
        "by_node": [look_up_node(node) for node in nodes],
    }


def varied_requests(baskets, nodes, number):
    """Each basket under the defaults, so many random requests, and one for every product."""
    draw = random.Random(0)
    drawn = (random_request(draw, nodes) for _ in range(number))
    return [
        *({"basket": basket} for basket in baskets),
        *({"basket": basket} | options for basket, options in drawn),
        {"limit": 1, "only": "products"},
    ]


def listed(suggestions):
    """As (item, score, rule, because, borrowed)."""
    return [
        [item, score, key_of(*rule) if rule else "", list(because), borrowed]
        for item, score, rule, because, borrowed in suggestions
    ]


def expected_suggestions(twin, requests):
    def answer(request):
        if "basket" in request:
            suggestions, unknown = twin.recommend(**request)
            return {"items": listed(suggestions), "unknown": list(unknown)}
        available = sorted(twin.known - twin.uncounted - twin.taxonomy.retired)
        products = [node for node in available if not is_category(twin.oracle, node)]
        pages = {product: twin.recommend([product], **request)[0] for product in products}
        return {"rows": [[product, *each[:2]] for product, page in pages.items() for each in page]}

    return [{"request": request} | answer(request) for request in requests]
