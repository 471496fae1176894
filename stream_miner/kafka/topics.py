"""What the brokers know of topics, and creating those that are missing."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicCollection, TopicPartition, Uuid
from confluent_kafka.admin import NewTopic, OffsetSpec  # type: ignore[attr-defined]

from stream_miner.kafka.clients import REQUEST_SECONDS, new_admin
from stream_miner.settings import Settings

Partition = tuple[str, int]

BROKER_DEFAULT = -1

_ABSENT = (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError.TOPIC_AUTHORIZATION_FAILED)
_NO_ID = str(Uuid(0, 0))


@dataclass(frozen=True)
class Topic:
    id: str  # Changes when the topic is re-created. Empty if the broker does not tell.
    partitions: int


@dataclass(frozen=True)
class Extent:
    """The records that a partition holds: from `start` up to, but without, `end`."""

    topic_id: str
    start: int
    end: int


@dataclass(frozen=True)
class WantedTopic:
    name: str
    partitions: int = 1
    config: Mapping[str, str] = field(default_factory=dict)

    @property
    def remedy(self) -> str:
        needs = ["one partition"] * (self.partitions == 1) + [f"{k}={v}" for k, v in self.config.items()]
        return (
            f"Topic {self.name} is missing, or closed to this client, and could not be created: "
            f"create it{' with ' * bool(needs)}{' and '.join(needs)}."
        )


def basket_topics(settings: Settings) -> list[WantedTopic]:
    names = settings.events.basket_topics(settings.kafka.transactions_topic)
    return [WantedTopic(name, BROKER_DEFAULT) for name in names]


def taxonomy_topics(settings: Settings) -> list[WantedTopic]:
    names = settings.events.taxonomy_topics(settings.kafka.taxonomy_topic)
    return [WantedTopic(name, config={"retention.ms": "-1"}) for name in names]


def input_topics(settings: Settings) -> list[WantedTopic]:
    return basket_topics(settings) + taxonomy_topics(settings)


def input_names(settings: Settings) -> list[str]:
    return [topic.name for topic in input_topics(settings)]


def dead_letter_topic(settings: Settings) -> WantedTopic:
    return WantedTopic(settings.kafka.dead_letter_topic, BROKER_DEFAULT)


def rules_topic(settings: Settings) -> WantedTopic:
    return WantedTopic(settings.kafka.rules_topic, config={"cleanup.policy": "compact"})


def model_topic(settings: Settings) -> WantedTopic:
    return WantedTopic(settings.kafka.model_topic, config={"cleanup.policy": "compact"})


class Topics:
    """Safe to share between threads. Calls block for a few seconds at most, then raise KafkaException."""

    def __init__(self, settings: Settings) -> None:
        self.admin = new_admin(settings)
        self._has_controller = False

    def describe(self, names: Collection[str]) -> dict[str, Topic]:
        """Those of the topics that exist and that this client may see."""
        self.admin.poll(0)  # Hands the client's log lines to Python.
        if not self._has_controller:
            # Admin calls wait in vain on a cluster that names no controller; plain metadata has no ids.
            listed = {name: self._count_partitions(name) for name in names}
            if not self._has_controller:
                return {name: Topic("", partitions) for name, partitions in listed.items() if partitions}
        answers = self.admin.describe_topics(TopicCollection(list(names)), request_timeout=REQUEST_SECONDS)
        topics = {}
        for name, answer in answers.items():
            try:
                description = answer.result()
            except KafkaException as error:
                if error.args[0].code() not in _ABSENT:
                    raise
            else:
                topic_id = str(description.topic_id)
                topics[name] = Topic("" if topic_id == _NO_ID else topic_id, len(description.partitions))
        return topics

    def extents(self, names: Collection[str]) -> dict[Partition, Extent]:
        """Every partition of those of the topics that exist. Open transactions lie past the end."""
        topics = self.describe(names)
        partitions = [(name, number) for name, topic in topics.items() for number in range(topic.partitions)]
        if not partitions:
            return {}
        starts = self._offsets(partitions, OffsetSpec.earliest())  # type: ignore[no-untyped-call]
        ends = self._offsets(partitions, OffsetSpec.latest())  # type: ignore[no-untyped-call]
        return {at: Extent(topics[at[0]].id, starts[at], ends[at]) for at in partitions}

    def ensure(self, wanted: Collection[WantedTopic]) -> list[WantedTopic]:
        """Create those that are missing, where the cluster allows it. Returns those still missing."""
        found = self.describe([topic.name for topic in wanted])
        missing = {topic.name: topic for topic in wanted if topic.name not in found}
        if missing and self._has_controller:
            new = [NewTopic(t.name, t.partitions, config=dict(t.config)) for t in missing.values()]
            for name, answer in self.admin.create_topics(new, request_timeout=REQUEST_SECONDS).items():
                with suppress(KafkaException):
                    answer.result()
                    del missing[name]
        return list(missing.values())

    def _count_partitions(self, name: str) -> int:
        cluster = self.admin.list_topics(name, timeout=REQUEST_SECONDS)
        self._has_controller = cluster.controller_id in cluster.brokers
        topic = cluster.topics[name]
        if topic.error and topic.error.code() not in _ABSENT:
            raise KafkaException(topic.error)
        return len(topic.partitions)

    def _offsets(self, partitions: list[Partition], which: OffsetSpec) -> dict[Partition, int]:
        answers = self.admin.list_offsets(
            {TopicPartition(*partition): which for partition in partitions},
            isolation_level=IsolationLevel.READ_COMMITTED,
            request_timeout=REQUEST_SECONDS,
        )
        return {(at.topic, at.partition): answer.result().offset for at, answer in answers.items()}
