import random
from dataclasses import replace

import pytest

from tests.rules import twins
from tests.rules.shops import TANGLED, mined, random_shop, sides


def test_recommendations_equal_their_twin():
    offered = 0
    nodes = [f"i{n}" for n in range(10)] + [f"C{n}" for n in range(6)] + ["never seen"]
    for seed in range(25):
        draw = random.Random(seed)
        model, oracle = random_shop(seed, replace(TANGLED, items=10, ignore=seed % 5 == 0))
        for _ in range(12):
            basket, limit = draw.sample(nodes, draw.randint(0, 4)), draw.choice([0, 1, 2, 3, 10**12])
            only = draw.choice([None, None, "products", "categories"])
            found = [(offer.item, sides(offer.rule)) for offer in model.recommend(basket, limit, only=only)]
            assert found == twins.recommend(oracle, basket, limit, only), (seed, basket, limit, only)
            offered += len(found) > 1
    assert offered > 30


def test_an_item_that_two_rules_offer_comes_once():
    model = mined([["p", "r"], ["q", "r"]])
    assert [offer.item for offer in model.recommend(["p", "q", "never-seen"])] == ["r"]


def test_a_product_never_sold_matches_through_its_category():
    model = mined([["milk", "bread"], ["tea"]], [("milk", "Dairy"), ("kefir", "Dairy")])
    (offer,) = model.recommend(["kefir"])
    assert (offer.item, offer.name, offer.rule.antecedent) == ("bread", "bread", {"Dairy"})


def test_items_are_read_as_in_baskets():
    model = mined([[7, 8]])
    assert [offer.item for offer in model.recommend({7, None, " "})] == ["8"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"basket": "milk"}, "list of items"),
        ({"basket": [1.5]}, "float"),
        ({"basket": [], "limit": -1}, "limit"),
        ({"basket": [], "only": "brands"}, "only"),
    ],
)
def test_a_bad_request_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        mined([["milk", "bread"]]).recommend(**arguments)
