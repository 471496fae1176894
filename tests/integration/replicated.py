"""A KRaft cluster of several brokers, each of which a test may kill, hang or start again."""

import signal
from contextlib import ExitStack, contextmanager

from confluent_kafka import KafkaException

from stream_miner.local.apache_kafka import ApacheKafka
from stream_miner.local.processes import free_port, wait_for
from tests.apache_kafka import KafkaCluster
from tests.deployment import PATIENCE_SECONDS

# With one partition each, the leader of that partition is everybody's coordinator.
GROUPS_TOPIC, TRANSACTIONS_TOPIC = "__consumer_offsets", "__transaction_state"


class ReplicatedCluster(KafkaCluster):
    """`brokers` go by their ids, from 1. The controller is a process of its own, which stays up."""

    def __init__(self, stack, size, properties):
        listener = f"127.0.0.1:{free_port()}"
        self.brokers, self._stack = {}, stack
        self._properties = {
            "controller.quorum.voters": f"0@{listener}",
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": size,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": size,
            "transaction.state.log.min.isr": size // 2 + 1,
            "auto.leader.rebalance.enable": "false",
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 5000,
        } | properties
        role = {"process.roles": "controller", "node.id": 0, "listeners": f"CONTROLLER://{listener}"}
        self._controller = stack.enter_context(ApacheKafka(self._properties | role))
        for _ in range(size):
            self.add_broker()
        super().__init__(",".join(broker.address for broker in self.brokers.values()))

    def add_broker(self):
        """Start one more broker, and return its id. Clients learn of it from the others."""
        number, address = len(self.brokers) + 1, f"127.0.0.1:{free_port()}"
        role = {"process.roles": "broker", "node.id": number, "listeners": f"PLAINTEXT://{address}"}
        broker = ApacheKafka(self._properties | role, self._controller.cluster_id)
        broker.address = address
        self.brokers[number] = self._stack.enter_context(broker)
        return number

    def create_topic(self, name, partitions=1, config=None, **placement):
        placement = placement or {"replication_factor": len(self.brokers)}
        super().create_topic(name, partitions, config, **placement)

    def partitions(self, topic):
        """The metadata of the topic's partitions, by number."""

        def ask():
            try:
                return self.admin.list_topics(timeout=5).topics
            except KafkaException:
                return {}

        return wait_for(lambda: ask().get(topic), f"the metadata of {topic}", PATIENCE_SECONDS).partitions

    def leader(self, topic, partition=0):
        """A broker's id, or -1 for a partition that is offline."""
        return self.partitions(topic)[partition].leader

    def heal(self):
        """Start the brokers that were killed, and wait until every replica is in sync."""
        for broker in self.brokers.values():
            if broker.process.poll() is not None:
                broker.start()

        def in_sync():
            topics = self.admin.list_topics(timeout=PATIENCE_SECONDS).topics.values()
            return all(set(at.isrs) == set(at.replicas) for each in topics for at in each.partitions.values())

        wait_for(in_sync, "the replicas to be in sync", PATIENCE_SECONDS)


@contextmanager
def replicated_cluster(size, properties=None):
    with ExitStack() as stack:
        yield ReplicatedCluster(stack, size, properties or {})


@contextmanager
def frozen(process):
    """Its connections stay open, and nothing answers on them."""
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)
