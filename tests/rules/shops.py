"""Small shops for the tests of rules."""

from stream_miner import Miner
from tests.histories import Shape, apply, random_history

# Few items under many categories, so that most rules have several ancestors.
TANGLED = Shape(
    items=7,
    categories=6,
    rounds=3,
    first_baskets=60,
    basket_size=3,
    retirement=True,
    supports=(0.05, 0.1, 0.15),
    lengths=(3, 4),
)


def mined(baskets, taxonomy=(), **settings):
    miner = Miner(taxonomy=list(taxonomy), **settings)
    miner.add(baskets)
    return miner.update()


def random_shop(seed, shape=TANGLED, **rule_settings):
    """A model under the rule settings, and an oracle of the same history without them."""
    history = random_history(seed, shape)
    miner, oracle = Miner(taxonomy=history.taxonomy, **history.settings, **rule_settings), history.oracle()
    for step in history.steps:
        apply(step, miner)
        apply(step, oracle)
    return miner.update(), oracle


def sides(rule):
    return rule.antecedent, rule.consequent


def written(model):
    """The rules as texts such as `p q > r`."""
    return {" > ".join(" ".join(sorted(side)) for side in sides(rule)) for rule in model.rules}
