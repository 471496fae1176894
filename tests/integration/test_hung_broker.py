"""A broker that holds none of the deployment's partitions stops answering."""

import pytest

from tests.integration.replicated import frozen, replicated_cluster


@pytest.fixture
def broker():
    """It is never taken for dead, so clients are told of it throughout, now and then as the controller."""
    with replicated_cluster(1, {"broker.session.timeout.ms": 3_600_000}) as cluster:
        yield cluster


def test_a_hung_broker_without_our_partitions_does_not_stop_ingest(broker, deployment, shop):
    # Longer than the test waits, so whatever waits for a hung broker to time out fails it.
    deployment.configure(kafka={"client": {"socket.timeout.ms": 300_000}})
    shop.send_baskets(50)
    first = deployment.start()
    shop.assert_published(first)  # By now every topic, and each coordinator, is on broker 1.
    assert first.stop() == 0
    spares = [broker.add_broker(), broker.add_broker()]
    instances = [deployment.start(), deployment.start()]
    for instance in instances:
        instance.wait_ready()

    for spare in spares:
        with frozen(broker.brokers[spare].process):
            for _ in range(3):
                for partition in range(deployment.partitions):
                    shop.send_baskets(20, partition=partition)
                instances[0].wait_exact(shop.oracle.baskets)
                assert [instance.get("/readyz").status_code for instance in instances] == [200, 200]
    shop.assert_published(instances[0])
