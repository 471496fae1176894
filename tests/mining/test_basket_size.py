"""`max_basket_size`, and the error that suggests it."""

import re

import pytest

from stream_miner import Miner, TooManyItemsetsError
from tests import data
from tests.mining.checks import counts, mined
from tests.mining.stored import restored


def test_a_basket_past_the_limit_counts_nowhere_until_it_shrinks_or_the_limit_goes():
    miner = Miner(max_basket_size=2, max_length=1, strategy="idte2")
    miner.add([["p", "p", "q", "q"], ["p", "q", "r"], {"id": "a", "items": ["p", "s"]}])
    assert miner.update().itemsets == counts(p=2, q=1, s=1)
    miner.add([{"id": "a", "items": ["t"], "append": True}])
    model = miner.update()
    assert (model.baskets, model.itemsets) == (1, counts(p=1, q=1))
    miner.engine.purge()
    assert restored(miner.engine, max_basket_size=None).update().itemsets == counts(p=3, q=2, r=1, s=1, t=1)
    assert restored(miner.engine, max_basket_size=1).update().baskets == 0
    miner.add([{"id": "a", "items": ["t"]}])
    assert miner.update().itemsets == counts(p=1, q=1, t=1)


@pytest.mark.parametrize(
    "baskets",
    [
        lambda: data.baskets("online_retail")[:1000],
        lambda: data.baskets("groceries") + [[f"bulk {number}" for number in range(120)]] * 110,
    ],
    ids=["wholesale orders", "a bot"],
)
def test_too_many_itemsets_from_a_few_large_baskets_suggest_a_limit_that_works(baskets):
    with pytest.raises(TooManyItemsetsError, match="max_basket_size") as refusal:
        mined(baskets(), max_itemsets=200_000)
    size = int(re.search(r"max_basket_size = (\d+)", str(refusal.value))[1])
    model = mined(baskets(), max_itemsets=200_000, max_basket_size=size)
    assert model.baskets > 0.9 * len(baskets())
    assert model.rules


def test_no_limit_is_suggested_where_ordinary_baskets_are_the_cause():
    with pytest.raises(TooManyItemsetsError) as refusal:
        mined([list(range(30))] * 200 + [list(range(500))], max_itemsets=1000)
    assert "max_basket_size" not in str(refusal.value)
