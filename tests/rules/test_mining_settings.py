import pytest

from stream_miner import Miner
from stream_miner.cli.mining_flags import MiningFlags
from stream_miner.mining.limits import MAX_LABELS
from stream_miner.mining.recipes import RECIPES
from stream_miner.mining.settings import MiningSettings
from stream_miner.settings import Settings, load_settings


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_equals_its_settings_written_out(recipe):
    written = MiningSettings(**RECIPES[recipe]).model_dump()
    assert Miner(recipe=recipe).engine.mining.model_dump() == written | {"recipe": recipe}


def test_the_file_the_environment_and_flags_each_override_a_recipe(tmp_path, monkeypatch):
    config = tmp_path / "config.toml"
    config.write_text('[mining]\nrecipe = "cross-sell"\nmin_lift = 7\n')
    monkeypatch.setenv("STREAM_MINER_MINING__MIN_CONFIDENCE", "0.9")
    for mining in (
        load_settings(config, mining={"min_count": 77}).mining,
        MiningSettings(**MiningFlags(min_count=77).settings(config)),
    ):
        assert (mining.min_lift, mining.min_confidence, mining.min_count) == (7, 0.9, 77)
        assert mining.min_support == RECIPES["cross-sell"]["min_support"]


def test_a_side_keeps_the_constraints_of_the_recipe_that_are_not_given(monkeypatch):
    monkeypatch.setitem(RECIPES, "cross-sell", {"consequent": {"only": "products"}})
    mining = MiningSettings(recipe="cross-sell", consequent={"subtrees": ["dairy"]})
    assert (mining.consequent.only, mining.consequent.subtrees) == ("products", ("dairy",))
    assert mining.model_dump(exclude_unset=True)["consequent"] == {"subtrees": ("dairy",)}


def test_a_saved_miner_keeps_its_recipe_and_can_take_another(tmp_path):
    saved = Miner(recipe="bought-together", min_confidence=0.3)
    saved.save(tmp_path / "miner")
    assert Miner.load(tmp_path / "miner").engine.mining == saved.engine.mining
    for recipe in ("cross-sell", None):
        loaded = Miner.load(tmp_path / "miner", recipe=recipe)
        assert loaded.engine.mining == MiningSettings(recipe=recipe, min_confidence=0.3)


def test_the_floor_of_a_recipe_allows_a_support_of_zero():
    assert Settings(mining=MiningSettings(recipe="cross-sell", min_support=0)).mining.min_support == 0


@pytest.mark.parametrize("recipe", ["upsell", ["cross-sell"]])
def test_an_unknown_recipe_is_refused_with_the_choices(recipe):
    with pytest.raises(ValueError, match=r"recipe: .*bought-together.*cross-sell"):
        Miner(recipe=recipe)


def test_labels_keep_their_order():
    assert Miner(labels=["store", "channel"]).engine.mining.labels == ("store", "channel")


@pytest.mark.parametrize(
    "labels", ["store", [" "], ["ts"], ["a=b"], ["a", "a"], [f"f{n}" for n in range(MAX_LABELS + 1)]]
)
def test_impossible_labels_are_refused(labels):
    with pytest.raises(ValueError, match="labels: "):
        Miner(labels=labels)
