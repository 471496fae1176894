"""Brokers of a replicated cluster crash under a running deployment."""

import pytest

from stream_miner.local.processes import wait_for
from tests.deployment import Deployment
from tests.integration.replicated import GROUPS_TOPIC, TRANSACTIONS_TOPIC, frozen, replicated_cluster
from tests.random_shop import RandomShop


@pytest.fixture(scope="module")
def three_brokers():
    with replicated_cluster(3) as cluster:
        yield cluster


@pytest.fixture
def broker(three_brokers):
    three_brokers.heal()
    return three_brokers


def wait_for_more_rules(instance):
    """Until a model is out that holds baskets which had not been ingested when this was called."""
    ingested = instance.wait_for(instance.status, "a status")["baskets_ingested"]
    instance.wait_for(lambda: (instance.status()["model"] or {}).get("baskets", 0) > ingested, "new rules")


def test_created_topics_have_three_replicas(broker, deployment):
    # The fixture creates the usual inputs, so the service is given other ones.
    inputs = {topic: f"{deployment.name}-new-{topic}" for topic in ("transactions_topic", "taxonomy_topic")}
    deployment.configure(kafka=inputs)
    deployment.start().wait_ready()
    outputs = [deployment.rules_topic, deployment.model_topic, deployment.dead_letter_topic]
    replicas = {topic: len(broker.partitions(topic)[0].replicas) for topic in [*inputs.values(), *outputs]}
    assert replicas == dict.fromkeys(replicas, 3)


@pytest.mark.timeout(600)  # Brokers start four times.
def test_the_leaders_and_both_coordinators_are_killed_in_mid_stream(broker, deployment, shop):
    instances = [deployment.start(), deployment.start()]
    with shop.streaming():
        for topic in (
            deployment.transactions_topic,
            TRANSACTIONS_TOPIC,
            GROUPS_TOPIC,
            deployment.rules_topic,
        ):
            broker.heal()
            wait_for_more_rules(instances[0])
            victim = broker.leader(topic)
            broker.brokers[victim].kill()
            wait_for(lambda: broker.leader(topic) not in (victim, -1), "an election")  # noqa: B023
            wait_for_more_rules(instances[0])
    shop.assert_published(instances[0])
    assert [instance.wait_ready().stop() for instance in instances] == [0, 0]
    assert not any("truncated" in instance.log() for instance in instances)  # These elections lose nothing.


def test_an_offline_input_partition_leaves_instances_ready_and_the_others_read(broker, deployment, shop):
    deployment.partitions = 3
    deployment.create_topics(replica_assignment=[[1], [2], [3]])
    for partition in range(3):
        shop.send_baskets(50, partition=partition)
    instances = [deployment.start(), deployment.start()]
    shop.assert_published(instances[0])
    for instance in instances:
        instance.wait_ready()

    broker.brokers[3].kill()
    wait_for(lambda: broker.leader(deployment.transactions_topic, 2) == -1, "the partition to go offline")
    for instance in instances:
        instance.wait_for(lambda: instance.status()["problems"], "the outage to show")  # noqa: B023
    for partition in (0, 1):
        shop.send_baskets(50, partition=partition)
        shop.assert_published(instances[0])
        assert [instance.get("/readyz").status_code for instance in instances] == [200, 200]

    # A rebalance makes the survivor look for its offsets while the partition is still offline.
    instances.pop().kill()
    for partition in (0, 1):
        shop.send_baskets(50, partition=partition)
    shop.assert_published(instances[0])
    assert instances[0].get("/readyz").is_success

    broker.heal()
    shop.send_baskets(50, partition=2)
    shop.assert_published(instances[0])


def test_an_unclean_election_is_a_gap_though_the_log_has_grown_past_the_cursor(
    broker, redis_server, tmp_path
):
    """One instance sleeps through it with its consumer open. The other has only its cursor in Redis."""
    unclean = {"unclean.leader.election.enable": "true", "min.insync.replicas": "1"}
    with (
        Deployment(broker, redis_server.url, tmp_path) as sleeping,
        Deployment(broker, redis_server.url, tmp_path) as restarted,
    ):
        shops = [RandomShop(sleeping), RandomShop(restarted, seed=1)]
        topics = [shop.deployment.transactions_topic for shop in shops]
        for shop in shops:
            shop.deployment.partitions = 1
            shop.deployment.create_topics(replica_assignment=[[1, 2]], config=unclean)
            shop.send_baskets(100)
        instances = [sleeping.start(), restarted.start()]
        for instance in instances:
            instance.wait_exact(100)

        broker.brokers[2].kill()
        for shop, instance in zip(shops, instances, strict=True):
            shop.send_baskets(50)  # Only broker 1 gets these.
            shop.assert_published(instance)
        instances[1].kill()
        with frozen(instances[0].process):
            broker.brokers[1].kill()
            broker.brokers[2].start()
            wait_for(lambda: list(map(broker.leader, topics)) == [2, 2], "the unclean elections")
            for shop in shops:
                baskets = shop.baskets(80)
                shop.deployment.send(baskets)  # The shop's own producer would notice the loss, and stop.
                shop.oracle.add(baskets)
        instances[1] = restarted.start()

        for shop, instance in zip(shops, instances, strict=True):
            status = instance.wait_for(lambda: gap_or_progress(instance, 150), "a gap")  # noqa: B023
            assert status["baskets_ingested"] == 150
            check = shop.deployment.command("check")
            assert check.returncode == 1
            assert "truncated" in check.stdout
            accepted = shop.deployment.command("accept-gap")
            assert accepted.returncode == 0, accepted.stderr
            shop.assert_published(instance)


def gap_or_progress(instance, baskets):
    status = instance.status()
    return (
        status and (status["baskets_ingested"] > baskets or "truncated" in str(status["problems"])) and status
    )
