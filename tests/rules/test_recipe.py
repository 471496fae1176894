from benchmarks.engine.recommend import RECIPE, hit_rates, recipe
from stream_miner.settings import load_settings
from tests import data


def test_the_recipe_is_a_valid_configuration():
    assert load_settings(RECIPE).mining.consequent.only == "products"


def test_the_recipe_suggests_products_and_beats_best_sellers():
    edges = data.edges("fruithut/taxonomy.csv")
    model, _, by_rules, by_sales = hit_rates(data.baskets("fruithut"), edges, recipe(), most_trials=4000)
    assert by_rules > by_sales
    assert not {node for rule in model.rules for node in rule.names} & {parent for _, parent in edges}
