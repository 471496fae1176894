import json

import pytest

from stream_miner.service.replica import read_replica
from stream_miner.settings import Settings
from stream_miner.store.records import FORMAT_VERSION
from stream_miner.store.store import Store
from tests.oracle import Oracle
from tests.service.stored_state import FOLDER, NAME, load


@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_state_of_every_format_opens_and_gives_the_oracles_model(redis_server, version, cache):
    stored = json.loads((FOLDER / f"format-{version}.json").read_text())
    load(redis_server.client, stored["keys"])
    oracle = Oracle(**stored["mining"])
    oracle.add(stored["messages"])
    for change in stored["changes"]:
        oracle.change(change)

    replica, snapshot = read_replica(
        Store(redis_server.client, NAME), Settings(mining=stored["mining"]), cache
    )
    assert snapshot.journal
    assert "itemsets" in snapshot.manifest.parts
    model = replica.engine.update()
    assert (model.baskets, dict(model.itemsets)) == (oracle.baskets, oracle.itemsets())
    assert {(rule.antecedent, rule.consequent): rule.count for rule in model.rules} == oracle.rules()
    assert oracle.rules()
