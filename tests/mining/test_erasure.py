"""Nothing of a removed basket is saved, and the codes of items that are gone are freed."""

import pytest

from stream_miner import Miner
from tests.mining.checks import counts
from tests.mining.stored import Checkpoints, unpacked_bytes

SETTINGS = [{}, {"memory_limit": 1}, {"itemsets": "maximal"}]


def shop_with_secrets(**settings):
    """Every id and item with "secret" in it belongs to a basket that is no longer live."""
    miner = Miner([("tea", "drinks")], window_seconds=1000, **settings)
    miner.add([{"id": "secret-expired", "items": ["tea", "secret-1"], "ts": 1}])
    miner.add([{"id": f"kept-{at}", "items": ["tea", "cake"], "ts": 500} for at in range(600)])
    miner.add([{"id": "secret-deleted", "items": ["tea", "secret-2"], "ts": 500, "revision": 1}])
    miner.add([{"id": "replaced", "items": ["secret-3"], "ts": 500, "revision": 5}])
    miner.update()
    miner.add(
        [
            {"id": "replaced", "items": ["scone"], "ts": 1200, "revision": 6},
            {"id": "replaced", "items": ["secret-stale"], "ts": 1200, "revision": 4},
            {"id": "secret-deleted", "deleted": True, "revision": 2},
            {"id": "secret-late", "items": ["secret-4"], "ts": 2},
        ]
    )
    return miner


@pytest.mark.parametrize("updated", [False, True])
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_a_saved_miner_holds_no_id_or_item_of_a_removed_basket(settings, updated, tmp_path):
    miner = shop_with_secrets(**settings)
    if updated:
        miner.update()
    miner.save(tmp_path / "miner")
    content = unpacked_bytes(tmp_path / "miner")
    assert b"kept-599" in content
    assert b"scone" in content
    assert b"secret" not in content
    loaded = Miner.load(tmp_path / "miner")
    loaded.add([{"id": "secret-deleted", "items": ["tea"], "ts": 1200, "revision": 1}])
    assert loaded.update().baskets == 601
    assert loaded.update().itemsets == miner.update().itemsets


def test_a_purge_reaches_a_store_that_rewrites_only_changed_parts():
    checkpoints, engine = Checkpoints(), shop_with_secrets().engine
    checkpoints.save(engine)
    assert b"secret" in checkpoints.content
    engine = checkpoints.restore(engine)
    assert engine.needs_purge
    engine.purge()
    checkpoints.save(engine)
    assert b"secret" not in checkpoints.content
    assert not checkpoints.restore(engine).needs_purge
    engine.purge()
    assert checkpoints.save(engine) == 0


def test_a_purge_that_frees_no_code_keeps_the_counts():
    miner = Miner(strategy="idte2", ignore=["bag"], node_support={"x": 0.5})
    miner.add([{"id": at, "items": ["p", "q"]} for at in range(3)])
    miner.update()
    miner.add([{"id": 0, "deleted": True}])
    miner.engine.purge()
    model = miner.update()
    assert (model.report.kind, model.itemsets) == ("idte2", counts(p=2, q=2, pq=2))


@pytest.mark.parametrize("settings", SETTINGS[:2], ids=str)
def test_ever_new_item_ids_level_off_under_a_window(settings):
    miner, checkpoints = Miner([("p", "letters")], window_baskets=2000, **settings), Checkpoints()
    codes, stored = [], []
    for first in range(0, 60_000, 2000):
        miner.add([["p", *(f"{at}-{n}" for n in range(5))] for at in range(first, first + 2000)])
        model = miner.update()
        assert model.itemsets == {frozenset({"p"}): 2000, frozenset({"letters"}): 2000}
        checkpoints.save(miner.engine)
        codes.append(model.catalogue.size)
        stored.append(checkpoints.size)
    assert max(codes) < 50_000  # of 300,000 ids
    assert max(stored[15:]) < 1.5 * max(stored[:8])


def test_a_new_node_rewrites_little_of_a_large_vocabulary():
    miner, checkpoints = Miner(), Checkpoints()
    miner.add([[f"{at * 7919:x}"] for at in range(300_000)])
    whole = checkpoints.save(miner.engine)
    miner.change({"op": "rename", "id": "never seen", "name": "Tea"})
    assert checkpoints.save(miner.engine) < whole / 20
    assert checkpoints.restore(miner.engine).catalogue.ids == miner.engine.catalogue.ids
