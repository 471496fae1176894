"""Questions to three instances, which answer for the same version through a failover, and to workers."""

import json
from dataclasses import replace
from random import Random

import pytest

from stream_miner.mining.history import history
from tests.cluster.servers import DaskCluster
from tests.histories import random_history
from tests.questions.checks import ask_throughout
from tests.questions.shop import MESSAGES, TAXONOMY
from tests.questions.test_random_histories import LABELLED

NORTH = {"item": ["tree", "ornaments"], "where": "store=north"}


def counted(instance, **params):
    answer = instance.get("/count", params=params).json()
    return answer.get("version"), answer.get("count"), answer.get("baskets")


def test_every_instance_answers_for_the_published_version(local_deployment):
    deployment = local_deployment
    deployment.configure(
        mining={"min_support": 0.05, "labels": ["store"], "memory_limit": 1}, wave={"base_length": 150}
    )
    deployment.change([{"op": "insert", "id": child, "parent": parent} for child, parent in TAXONOMY])
    deployment.send(MESSAGES[:90])
    ingest = deployment.start("--role", "ingest").wait_ready()
    assert "No miner" in ingest.get("/count").json()["detail"]

    miner = deployment.start("--role", "miner").wait_ready()
    standby = deployment.start("--role", "miner")
    assert counted(ingest, **NORTH) == (None, 0, 30)  # Before the first model.

    deployment.send(MESSAGES[90:])
    version = miner.wait_exact(180)["model"]["version"]
    for instance in (miner, standby.wait_ready(), ingest):
        assert counted(instance, **NORTH) == (version, 20, 60)
        # A slice has thresholds of its own, without the floor that base_length puts under N.
        rules = instance.get("/slice/rules", params={"where": "store=north", "min_support": 0.3}).json()
        assert (rules["version"], rules["total"]) == (version, 8)
    assert 'question_duration_seconds_count{path="/count",status="200"} 2.0' in ingest.get("/metrics").text

    asked = deployment.command("compare", "--last", "month", "--format", "jsonl")
    assert (
        list(map(json.loads, asked.stdout.splitlines())) == ingest.get("/compare?last=month").json()["rules"]
    )
    assert f"version {version}" in asked.stderr

    deployment.change({"op": "move", "id": "star", "parent": None})
    assert miner.stop() == 0
    later = ingest.wait_for(lambda: (answer := counted(ingest, **NORTH))[1] == 0 and answer, "the successor")
    assert later[0] > version


@pytest.mark.filterwarnings("ignore:.*unknown")
def test_answers_on_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "MAX_ROWS", 16)
    with DaskCluster(tmp_path) as cluster:
        cluster.start_scheduler()
        cluster.start_workers(2)
        shape = replace(LABELLED, rounds=4, lengths=(2,))
        ask_throughout(random_history(8, shape), Random(8), scheduler=cluster.address)
