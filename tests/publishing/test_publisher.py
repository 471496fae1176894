"""The publisher on real servers, while mining fails and across restarts."""

import json

import pytest

from stream_miner import RuleReader
from stream_miner.mining.engine import Engine
from stream_miner.mining.itemsets import TooManyItemsetsError
from tests.operations.scene import BASKETS, expected_rules, prepare
from tests.service.conftest import start_instance as start_instance


@pytest.fixture
def deployment(apache_deployment):
    prepare(apache_deployment)
    return apache_deployment


def model(instance):
    return instance.status()["model"]


def next_model(instance, before):
    return instance.until(lambda: model(instance)["version"] > before["version"] and model(instance))


def marker(deployment):
    return json.loads(deployment.records(deployment.model_topic)[-1].value())


def test_while_mining_fails_rules_lose_retired_and_deleted_nodes_and_get_new_names(
    deployment, start_instance, monkeypatch
):
    def fail(*_):
        raise TooManyItemsetsError("there are too many")

    instance = start_instance(deployment)
    instance.until_exact(len(BASKETS))
    exact, rules = model(instance), expected_rules()
    assert (marker(deployment)["max_length"], marker(deployment)["shortened"]) == (4, False)
    assert exact["max_length"] == 4

    with monkeypatch.context() as patch:
        patch.setattr(Engine, "update", fail)
        deployment.change(
            [{"op": "retire", "id": "boots"}, {"op": "rename", "id": "footwear", "name": "Feet"}]
        )
        first = next_model(instance, exact)
        rules = {sides: count for sides, count in rules.items() if "boots" not in sides[0] | sides[1]}
        assert deployment.rule_counts() == rules != {}
        assert all(rule["names"]["footwear"] == "Feet" for rule in deployment.rules().values())
        assert (first["exact"], first["baskets"], first["exact_at"]) == (False, 6, exact["exact_at"])

        instance.stop()
        instance = start_instance(deployment)
        second = next_model(instance, first)
        with RuleReader(deployment.broker.address, deployment.rules_topic) as reader:
            assert (reader.snapshot().version, reader.snapshot().exact) == (second["version"], False)
            assert reader.snapshot().rules[0].names["footwear"] == "Feet"
        assert instance.instance.miner.term.publisher.snapshot.rules[0].names["footwear"] == "Feet"

        deployment.change({"op": "delete", "id": "footwear"})
        assert next_model(instance, second)["exact_at"] == exact["exact_at"]
        assert deployment.rule_counts() == {}

    deployment.change([{"op": "insert", "id": "boots"}])
    instance.until_exact(len(BASKETS))
    assert model(instance)["exact_at"] > exact["exact_at"]
    assert all(rule["exact"] for rule in deployment.rules().values())
    assert deployment.rules()


def test_only_a_new_exact_model_moves_the_time_of_the_last(deployment, start_instance):
    instance = start_instance(deployment)
    instance.until_exact(len(BASKETS))
    first = model(instance)

    deployment.produce(deployment.rules_topic, [b"{}"], [b'[["ghost"],["tea"]]'])
    repaired = next_model(instance, first)
    instance.stop()
    instance = start_instance(deployment)
    restarted = next_model(instance, repaired)
    assert first["exact_at"] == repaired["exact_at"] == restarted["exact_at"]

    deployment.send(BASKETS)
    instance.until_exact(2 * len(BASKETS))
    assert model(instance)["exact_at"] > restarted["published_at"]
