"""Apache Kafka for the tests: at the address in KAFKA_TEST_ADDRESS, or else in a container."""

import os
from contextlib import contextmanager

import pytest
from confluent_kafka.admin import AdminClient, NewTopic


class ApacheKafka:
    def __init__(self, address):
        self.address = address
        self.admin = AdminClient({"bootstrap.servers": address})

    def create_topic(self, name, partitions=1, config=None):
        self.admin.create_topics([NewTopic(name, partitions, config=config or {})])[name].result()


@contextmanager
def running_apache_kafka():
    if address := os.environ.get("KAFKA_TEST_ADDRESS"):
        yield ApacheKafka(address)
        return
    import docker

    try:
        docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        pytest.skip("Apache Kafka needs Docker, or an address in KAFKA_TEST_ADDRESS")
    from testcontainers.community.kafka import KafkaContainer

    with KafkaContainer().with_kraft() as container:
        yield ApacheKafka(container.get_bootstrap_server())
