"""Questions to a running deployment: every instance answers for the same version, and so does the command."""

import json

from tests.questions.shop import MESSAGES, TAXONOMY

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
