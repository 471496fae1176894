import random
from collections import defaultdict
from dataclasses import replace

import pytest

from stream_miner import Miner
from tests.publishing.shops import Publisher
from tests.rules import suggesting, twins
from tests.rules.shops import TANGLED, mined, random_shop, sides

NODES = [f"i{n}" for n in range(10)] + [f"C{n}" for n in range(6)] + ["never seen"]


def shop(seed, **settings):
    return random_shop(seed, replace(TANGLED, items=10, ignore=seed % 5 == 0), **settings)


def plain(offers):
    found = [(o.item, o.score, o.rule and sides(o.rule), o.because, o.borrowed) for o in offers]
    return found, offers.unknown


def items(offers):
    return [offer.item for offer in offers]


@pytest.mark.parametrize("seed", range(25))
def test_a_model_and_a_reader_suggest_what_brute_force_does(seed):
    model, oracle = shop(seed)
    twin = suggesting.Suggester(oracle, [node.id for node in model.catalogue.nodes()])
    snapshot, draw = Publisher().snapshot(model), random.Random(seed)
    for _ in range(30):
        basket, options = suggesting.random_request(draw, NODES)
        expected = twin.recommend(basket, **options)
        assert plain(model.recommend(basket, **options)) == expected, (basket, options)
        assert plain(snapshot.recommend(basket, **options)) == expected, (basket, options)


def test_ties_go_by_the_order_of_rules_whatever_the_order_of_arrival():
    names = ["é", "b", "ab", "a", "\N{SHORTCAKE}", "\N{FULLWIDTH LATIN SMALL LETTER M}"]
    for arrival in (names, names[::-1]):
        model = mined([arrival, arrival, ["other"]])
        offers = model.recommend(["b", "ab"], limit=10**12, rank="confidence")
        assert items(offers) == sorted(set(names) - {"b", "ab"})
        assert {offer.rule.antecedent for offer in offers} == {frozenset({"ab"})}


@pytest.mark.parametrize("seed", range(6))
def test_the_best_rules_by_score_are_those_of_most_evidence(seed):
    model, oracle = shop(seed, best_per_antecedent=2, best_by="score")
    by_antecedent = defaultdict(list)
    for rule in sorted(
        oracle.rules(), key=lambda r: (-suggesting.evidence(oracle, r), twins.rank(oracle, r))
    ):
        by_antecedent[rule[0]] += [rule] * bool(suggesting.evidence(oracle, rule))
    assert set(map(sides, model.rules)) == {rule for rules in by_antecedent.values() for rule in rules[:2]}


def test_many_baskets_and_the_tables_say_what_single_requests_do():
    model, _ = shop(0)
    draw = random.Random(0)
    baskets = [draw.sample(NODES, draw.randint(0, 3)) for _ in range(250)]  # More than one search takes.
    options = {"limit": 4, "fill": True, "max_per_category": 2, "exclude": ["i3"]}
    answers = [model.recommend(basket, **options) for basket in baskets]
    assert list(map(plain, model.recommend_many(iter(baskets), **options))) == list(map(plain, answers))

    def rows(offers, **first):
        for rank, offer in enumerate(offers, 1):
            rule, kind = offer.rule, "borrowed" if offer.borrowed else "own"
            yield first | {
                "rank": rank,
                "item": offer.item,
                "name": offer.name,
                "score": offer.score,
                "kind": kind if rule else "best seller",
                "antecedent": rule and sorted(rule.antecedent),
                **{name: rule and getattr(rule, name) for name in ("count", "confidence", "lift")},
            }

    table = model.recommendation_table(baskets, **options).to_pylist()
    assert table == [row for number, offers in enumerate(answers) for row in rows(offers, basket=number)]
    assert {row["kind"] for row in table} == {"own", "borrowed", "best seller"}

    model = mined([["tea", "cup"], ["tea", "cup"], ["jam"]], [("tea", "Drinks"), ("new", "Drinks")])
    assert model.recommendation_table(**options).to_pylist() == [
        row
        for product in ("cup", "jam", "new", "tea")
        for row in rows(model.recommend([product], **options), product=product, product_name=product)
    ]


def test_a_model_without_rules_gives_empty_tables_and_best_sellers():
    assert len(mined([]).recommendation_table()) == len(mined([["a"]]).recommendation_table([])) == 0
    model = mined([["tea"], ["jam"], ["tea"]], max_length=1)
    assert [(each.item, each.rule) for each in model.recommend([], fill=True)] == [
        ("tea", None),
        ("jam", None),
    ]


def test_two_weaker_rules_outweigh_one_that_is_stronger():
    pairs = {("a", "x"): 60, ("b", "x"): 60, ("b", "y"): 70, ("c", "y"): 50}
    baskets = (
        [list(pair) for pair, count in pairs.items() for _ in range(count)] + 70 * [["a"]] + 500 * [["z"]]
    )
    model = mined(baskets, min_confidence=0.1)
    assert [(each.item, each.because) for each in model.recommend(["a", "b"])] == [
        ("x", ("a", "b")),
        ("y", ("b",)),
    ]
    assert items(model.recommend(["a", "b"], rank="confidence")) == ["y", "x"]


def test_a_best_seller_yields_to_a_companion_and_is_not_offered_at_a_lift_of_1():
    with_pasta = 60 * [["pasta", "sauce", "milk"]] + 30 * [["pasta", "milk"]] + 10 * [["pasta"]]
    model = mined(with_pasta + 600 * [["milk"]] + 300 * [["tea"]])
    assert items(model.recommend(["pasta"])) == ["sauce", "milk"]
    assert items(model.recommend(["pasta"], rank="confidence")) == ["milk", "sauce"]
    model = mined(with_pasta + 810 * [["milk"]] + 90 * [["tea"]], max_consequent=0)
    for rank in ("score", "confidence"):
        assert items(model.recommend(["pasta"], rank=rank)) == ["sauce"]


def test_a_product_never_sold_borrows_from_its_category():
    model = mined([["milk", "bread"], ["tea"]], [("milk", "Dairy"), ("kefir", "Dairy")])
    (offer,) = model.recommend(["kefir"])
    assert (offer.item, offer.rule.antecedent, offer.because) == ("bread", {"Dairy"}, ("kefir",))
    assert offer.borrowed


def test_an_ignored_category_can_still_be_excluded():
    miner = Miner([("tea", "Hot"), ("Hot", "Drinks")], ignore=["Hot"])
    miner.add([["tea", "cup"], ["jam"]])
    assert items(miner.update().recommend(["cup"], exclude=["Hot"])) == ["Drinks"]


def test_ids_are_read_as_in_baskets():
    model = mined([[7, 8, 9, 10], [11]])
    offers = model.recommend({7, None, " ", 404}, exclude=[9, 405], weights={8: 2, 406: 3})
    assert (items(offers), offers[0].because, offers.unknown) == (["8", "10"], ("7",), ("404", "405"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"basket": "milk"}, "list of items"),
        ({"basket": [1.5]}, "float"),
        ({"basket": range(10_001)}, "10,000"),
        ({"basket": ["x" * 2000]}, "1,024"),
        ({"limit": -1}, "limit"),
        ({"limit": 1.5}, "limit"),
        ({"only": "brands"}, "only"),
        ({"rank": "lift"}, "rank"),
        ({"exclude": "milk"}, "exclude is a list"),
        ({"min_lift": float("nan")}, "min_lift"),
        ({"max_per_category": 0}, "max_per_category"),
        ({"weights": [1]}, "weights"),
        ({"weights": {"milk": "high"}}, "weight of milk"),
    ],
)
def test_a_bad_request_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        mined([["milk", "bread"]]).recommend(**{"basket": []} | arguments)
