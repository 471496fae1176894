"""The API and the reader on a running deployment."""

from stream_miner import RuleReader
from tests.publishing.shops import BASKETS, TAXONOMY


def offered(instance, item):
    answer = instance.get("/recommend", params={"items": item}).json()
    return [each["item"] for each in answer.get("recommendations", [])]


def test_the_mining_instance_answers_its_first_request_without_the_rules_topic(local_deployment):
    deployment = local_deployment
    deployment.configure(mining={"min_support": 0.3, "min_confidence": 0.5})
    deployment.send([["tea", "jam"], ["tea"]])
    instance = deployment.start()
    instance.wait_exact(2)
    published = sorted(deployment.rules().values(), key=str)
    deployment.broker.delete_topic(deployment.rules_topic)

    rules = instance.wait_for(lambda: instance.get("/rules").json().get("rules"), "the rules")
    assert sorted(rules, key=str) == published


def test_every_instance_answers_without_the_model_topic_and_readers_do_once_it_exists(local_deployment):
    deployment = local_deployment
    deployment.configure(mining={"min_support": 0.3, "min_confidence": 0.6}, kafka={"model_topic": "late"})
    deployment.change([{"op": "insert", "id": child, "parent": parent} for child, parent in TAXONOMY])
    deployment.send(BASKETS)
    instances = [deployment.start(), deployment.start("--role", "ingest")]

    for instance in instances:
        status = instance.wait_exact(len(BASKETS))
        instance.wait_for(
            lambda instance=instance: offered(instance, "jacket") == ["boots"], "recommendations"
        )
        answer = instance.get("/rules").json()
        assert answer["version"] == status["model"]["version"]
        assert sorted(answer["rules"], key=str) == sorted(deployment.rules().values(), key=str)

    deployment.broker.create_topic("late")
    deployment.change(
        {"op": "insert", "id": "parka", "parent": "outerwear"}, {"op": "retire", "id": "clothes"}
    )
    with RuleReader(deployment.broker.address, deployment.rules_topic, "late") as reader:
        instance.wait_for(
            lambda: [offer.item for offer in reader.recommend(["parka"])] == ["boots"], "the reader"
        )
    for instance in instances:
        instance.wait_for(lambda instance=instance: offered(instance, "parka") == ["boots"], "the change")
        assert instance.stop() == 0


def test_a_ready_standby_answers_its_first_request_with_kafka_and_redis_down(local_deployment, redis_server):
    deployment = local_deployment
    deployment.configure(mining={"min_support": 0.3, "min_confidence": 0.5})
    deployment.send([["tea", "jam"], ["tea"], ["cup"]])
    deployment.start().wait_exact(3)
    standby = deployment.start("--role", "miner").wait_ready()
    deployment.broker.set_down()
    redis_server.kill()

    standby.wait_for(
        lambda: "Following the rules has stalled" in str(standby.status()["problems"]), "the stall"
    )
    assert offered(standby, "jam") == ["tea"]
    assert standby.get("/readyz").is_success
    assert "stream_miner_reader_stalled_seconds 0.0" not in standby.get("/metrics").text
