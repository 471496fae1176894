"""Every partition of one topic, from its start."""

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Message, TopicPartition

from stream_miner.kafka.clients import REQUEST_SECONDS
from stream_miner.publishing.marker import is_ours

# A missed tombstone, an added partition or a re-created topic: only reading afresh mends these.
STUCK_SECONDS = 20.0
_RECORDS_PER_POLL = 10_000


class UnreadableError(OSError):
    """The topic cannot be read, or not on from where the feed was."""


class Feed:
    def __init__(self, consumer: Consumer, topic: str) -> None:
        self._consumer, self.topic = consumer, topic
        metadata = consumer.list_topics(topic, REQUEST_SECONDS).topics[topic]
        if metadata.error:
            raise UnreadableError(f"topic {topic} cannot be read: {metadata.error.str()}")
        self.unfinished = set(metadata.partitions)
        """The partitions that were not at their end when last heard of."""
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in self.unfinished])

    def poll(self, seconds: float) -> list[tuple[int, bytes, Message]]:
        """The next records that a miner may have written, each after its partition and key."""
        records = []
        for record in self._consumer.consume(_RECORDS_PER_POLL, seconds):
            error, partition, key = record.error(), record.partition() or 0, record.key()
            if error is None:
                self.unfinished.add(partition)
                if is_ours(key):
                    records.append((partition, key, record))
            elif error.code() == KafkaError._PARTITION_EOF:
                self.unfinished.discard(partition)
            elif error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:  # A feed joins no group.
                raise UnreadableError(f"topic {self.topic} cannot be read: {error.str()}")
        return records
