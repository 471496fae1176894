import json

import pytest

from stream_miner.service.applier import read_journal
from stream_miner.settings import Settings
from stream_miner.store.records import FORMAT_VERSION
from stream_miner.store.store import Store
from tests.format_1 import live_in_format_1
from tests.oracle import Oracle
from tests.service.stored_state import FOLDER, NAME, load


@pytest.mark.parametrize("wave", [{}, {"bin_size": 7}], ids=["resumed", "mined again"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_state_of_every_format_opens_and_gives_the_oracles_model(redis_server, version, wave):
    stored = json.loads((FOLDER / f"format-{version}.json").read_text())
    load(redis_server.client, stored["keys"])
    settings = Settings(mining=stored["mining"], wave=wave | {"base_length": 1})
    applier, snapshot = read_journal(Store(redis_server.client, NAME), settings)
    assert snapshot.journal
    assert "itemsets" in snapshot.manifest.parts
    messages, oracle = stored["messages"], Oracle(**stored["mining"])
    if version == 1:
        saved, window = snapshot.manifest.position.baskets, stored["mining"]["window_baskets"]
        messages = live_in_format_1(messages[:saved], window) + messages[saved:]
    oracle.add(messages)
    for change in stored["changes"]:
        oracle.change(change)
    model = applier.engine.update()
    assert (model.baskets, dict(model.itemsets)) == (oracle.baskets, oracle.itemsets())
    assert {(rule.antecedent, rule.consequent): rule.count for rule in model.rules} == oracle.rules()
    assert oracle.rules()
