"""A model that does not fit is shortened, and the rules keep coming."""

import json

import pytest

from stream_miner.service import fitting
from tests import data
from tests.operations.scene import operate
from tests.service.stepping import BASKETS, rules_of

WIDE = {"id": "wholesale", "items": list("abcdefghij")}


@pytest.fixture
def deployment(apache_deployment, monkeypatch):
    monkeypatch.setattr(fitting, "_PAUSE_PER_SECOND_OF_TRYING", 1)
    return apache_deployment


def marker(deployment):
    latest = {record.key(): record.value() for record in deployment.records(deployment.model_topic)}
    return json.loads(latest[b'["version"]'])


@pytest.mark.parametrize(
    ("mining", "publish", "longest", "limit"),
    [
        ({"max_itemsets": 100}, {}, 2, "max_itemsets"),
        ({}, {"max_rules": 600}, 3, "publish.max_rules"),
        ({"max_length": 0}, {"max_rules": 2_600}, 5, "publish.max_rules"),
    ],
)
def test_the_longest_model_that_fits_is_published_and_the_full_one_returns(
    deployment, start_instance, mining, publish, longest, limit
):
    deployment.configure(mining=mining, publish=publish)
    deployment.send([*BASKETS, WIDE])
    instance = start_instance(deployment)
    instance.until_exact(7)
    assert deployment.rule_counts() == rules_of([*BASKETS, WIDE], max_length=longest)
    assert limit in instance.until_problem(f"at most {longest} nodes")
    assert (instance.status()["model"]["max_length"], marker(deployment)["max_length"]) == (longest, longest)
    instance.until(lambda: instance.metric("model_shortened"))
    assert "holds just its" in operate(deployment, "check", "--verify").stdout

    deployment.change({"op": "retire", "id": "a"})
    instance.until(lambda: not any("a" in left | right for left, right in deployment.rules()))
    deployment.send([{"id": "wholesale", "deleted": True}])
    instance.until(lambda: not instance.status()["problems"] and not instance.metric("model_shortened"))
    instance.until_exact(6, ingested=8)
    assert deployment.rule_counts() == rules_of(BASKETS)
    assert instance.status()["model"]["max_length"] == mining.get("max_length", 4)


def test_if_not_even_pairs_fit_the_last_rules_stay_less_retired_nodes(deployment, start_instance):
    deployment.configure(mining={"max_itemsets": 30})
    deployment.send(BASKETS)
    instance = start_instance(deployment)
    instance.until_exact(len(BASKETS))
    deployment.send([WIDE])
    instance.until_problem("the last good rules stay")
    instance.until(lambda: instance.metric("mining_failed"))
    assert deployment.rule_counts() == rules_of(BASKETS)
    deployment.change({"op": "retire", "id": "jam"})
    left = {sides: count for sides, count in rules_of(BASKETS).items() if "jam" not in sides[0] | sides[1]}
    instance.until(lambda: deployment.rule_counts() == left)

    instance.stop()
    deployment.configure(mining={"max_basket_size": 5})
    instance = start_instance(deployment, "miner")
    instance.until_exact(6, ingested=7)
    assert not instance.status()["problems"]


def test_base_length_counts_baskets_and_not_their_lines(deployment, start_instance):
    orders = data.messages("online_retail")
    lines = [
        {"id": n, "items": [item], "append": True}
        for n, order in enumerate(orders[:200])
        for item in order["items"]
    ][:1_000]
    deployment.configure(wave={"base_length": 1_000})
    deployment.send(lines)
    instance = start_instance(deployment)
    instance.until(instance.instance.ready)
    assert f"1000 baskets (wave.base_length): {lines[-1]['id'] + 1} so far" in instance.status()["awaiting"]
    assert instance.status()["model"] is None
