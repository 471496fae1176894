"""Real inputs with too many rules, at full size and under default settings."""

import re
from pathlib import Path

import pytest

from tests import data
from tests.oracle import Oracle

MEMORY_LIMIT_BYTES = 4 * 2**30  # That of the Kubernetes manifest.
MAX_RULES = 2_000_000


@pytest.fixture
def deployment(apache_deployment):
    del apache_deployment.settings["wave"], apache_deployment.settings["publish"]
    apache_deployment.configure()
    return apache_deployment


def peak_bytes(instance):
    status = Path(f"/proc/{instance.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024


def served(instance, version, **query):
    """The first page of /rules, once it shows that version."""

    def page():
        response = instance.get("/rules", params=query)
        return response and response.is_success and response.json()["version"] >= version and response.json()

    return instance.wait_for(page, "the rules over HTTP")


def assert_shortened_and_able_to_retire(deployment, instance, baskets):
    """The whole model is too large for the oracle, so it counts a sample of the rules."""
    status = instance.wait_exact(len(baskets))
    model, oracle = status["model"], Oracle(max_length=1)
    assert 2 <= model["max_length"] < 4
    assert 0 < model["rules"] <= MAX_RULES
    assert "max_length" in str(status["problems"])
    oracle.add(baskets)
    page = served(instance, model["version"], limit=200)
    assert page["total"] == model["rules"]
    for rule in page["rules"]:
        assert rule["count"] == oracle.count(frozenset(rule["antecedent"] + rule["consequent"]))

    [product] = page["rules"][0]["consequent"]
    naming = served(instance, model["version"], node=product)["total"]
    deployment.change({"op": "retire", "id": product})
    instance.wait_for(lambda: instance.status()["model"]["rules"] == model["rules"] - naming, "fewer rules")
    assert served(instance, instance.status()["model"]["version"], node=product)["total"] == 0
    print(f"{model['rules']:,} rules of {model['max_length']} items, in {peak_bytes(instance) >> 20} MiB")
    assert peak_bytes(instance) < MEMORY_LIMIT_BYTES


def test_online_retail_as_lines_waits_for_baskets_and_then_fits(deployment):
    orders = data.messages("online_retail")[:1000]
    lines = [{"id": each["id"], "items": [item], "append": True} for each in orders for item in each["items"]]
    deployment.send(lines[:1000])
    instance = deployment.start()
    begun = len({line["id"] for line in lines[:1000]})
    instance.wait_for(lambda: f": {begun} so far" in str(instance.status()), "a wait for more baskets")
    assert instance.status()["model"] is None

    instance.kill()  # Or a first model could come before the last order's last line.
    deployment.send(lines[1000:])
    assert_shortened_and_able_to_retire(deployment, deployment.start(), orders)


def test_rules_keep_coming_after_a_run_of_huge_baskets_among_groceries(deployment):
    baskets = data.baskets("groceries")
    deployment.send(baskets)
    instance = deployment.start()
    assert instance.wait_exact(len(baskets))["model"]["max_length"] == 4

    huge = [sorted({item for basket in baskets for item in basket})[:120]] * 110
    deployment.send(huge)
    assert_shortened_and_able_to_retire(deployment, instance, baskets + huge)
    assert "max_basket_size" in str(instance.status()["problems"])
