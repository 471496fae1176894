from stream_miner import Miner
from stream_miner.settings import load_settings
from tests import data
from tests.test_docs import blocks


def test_the_configuration_names_the_recipe(pytestconfig):
    assert load_settings(pytestconfig.rootpath / "config/bought-together.toml").mining.best_by == "score"


def test_the_recipe_beats_the_baselines_and_fills_nearly_every_page_with_few_best_sellers():
    miner = Miner(data.edges("fruithut/taxonomy.csv"), recipe="bought-together")
    miner.add(data.baskets("fruithut"))
    rules, *baselines = miner.evaluate().methods
    assert rules.hit_rate_unfilled > max(each.hit_rate for each in baselines)
    assert rules.coverage >= 0.9
    assert rules.best_sellers <= 1 / 3


def test_the_example_in_the_manual_holds(pytestconfig):
    (example,) = blocks(pytestconfig.rootpath / "docs/suggestions.md", "python")
    exec(example, {})
