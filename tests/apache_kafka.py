"""Apache Kafka for the tests: a Java process, a container, or the cluster at KAFKA_TEST_ADDRESS."""

import os
from contextlib import contextmanager

from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic

from stream_miner.local.apache_kafka import ApacheKafka
from stream_miner.local.processes import wait_for

# Tests wait for compaction and retention, which by default look for work every 15 and 300 seconds.
EAGER_CLEANING = {
    "log.cleaner.backoff.ms": 200,
    "log.retention.check.interval.ms": 500,
    "log.initial.task.delay.ms": 0,
}


class KafkaCluster:
    """A running cluster, with an admin client."""

    def __init__(self, address):
        self.address = address
        self.admin = AdminClient({"bootstrap.servers": address})

    def create_topic(self, name, partitions=1, config=None, **placement):
        """`placement` is `replication_factor` or `replica_assignment`."""
        topic = NewTopic(name, partitions, config=config or {}, **placement)
        self.admin.create_topics([topic])[name].result()
        wait_for(lambda: name in self.admin.list_topics(timeout=30).topics, f"topic {name} to appear")

    def delete_topic(self, name):
        self.admin.delete_topics([name])[name].result()
        wait_for(lambda: name not in self.admin.list_topics(timeout=30).topics, f"topic {name} to go")

    def delete_records(self, topic, partition, before_offset):
        """As retention would. Kafka refuses this on a compacted topic."""
        [deleted] = self.admin.delete_records([TopicPartition(topic, partition, before_offset)]).values()
        deleted.result()

    def alter_topic(self, name, config):
        entries = [ConfigEntry(*each, incremental_operation=AlterConfigOpType.SET) for each in config.items()]
        resource = ConfigResource("topic", name, incremental_configs=entries)
        self.admin.incremental_alter_configs([resource])[resource].result()


@contextmanager
def running_apache_kafka():
    if address := os.environ.get("KAFKA_TEST_ADDRESS"):
        yield KafkaCluster(address)
    elif os.environ.get("KAFKA_TEST_DOCKER"):
        from testcontainers.community.kafka import KafkaContainer

        container = KafkaContainer().with_kraft()
        for name, value in EAGER_CLEANING.items():
            container.with_env("KAFKA_" + name.upper().replace(".", "_"), str(value))
        with container:
            yield KafkaCluster(container.get_bootstrap_server())
    else:
        with ApacheKafka(EAGER_CLEANING) as kafka:
            yield KafkaCluster(kafka.address)
