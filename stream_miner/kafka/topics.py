"""What the brokers know of topics, and creating those that are missing."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from confluent_kafka import (
    ConsumerGroupState,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
    Uuid,
)
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ConfigResource,
    NewTopic,
    OffsetSpec,
    ResourceType,
)

from stream_miner.kafka.clients import REQUEST_SECONDS, new_admin
from stream_miner.kafka.wanted import BROKER_DEFAULT, MAX_REPLICAS, WantedTopic
from stream_miner.settings import Settings

Partition = tuple[str, int]
Answer = TypeVar("Answer")

# The time-outs of a request's first tries. Its last has `REQUEST_SECONDS`.
_QUICK_TRIES_SECONDS = (0.5, 1.0, 1.0, 1.5)

_ABSENT = (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError.TOPIC_AUTHORIZATION_FAILED)
_UNANSWERED = (KafkaError._TIMED_OUT, KafkaError._TIMED_OUT_QUEUE, KafkaError._TRANSPORT)
_AGAINST_POLICY = (
    KafkaError.POLICY_VIOLATION,
    KafkaError.INVALID_CONFIG,
    KafkaError.INVALID_REPLICATION_FACTOR,
)
_IN_USE = (
    ConsumerGroupState.STABLE,
    ConsumerGroupState.PREPARING_REBALANCING,
    ConsumerGroupState.COMPLETING_REBALANCING,
)
_NO_ID = str(Uuid(0, 0))


@dataclass(frozen=True)
class Topic:
    id: str  # Changes when the topic is re-created. Empty if the broker does not tell.
    partitions: int
    replicas: int = 1
    offline: frozenset[int] = frozenset()  # The partitions without a leader.


@dataclass(frozen=True)
class Extent:
    """The records that a partition holds: from `start` up to, but without, `end`."""

    topic_id: str
    start: int
    end: int


class Topics:
    """Safe to share between threads. Calls block for some seconds at most, then raise KafkaException."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.admin = new_admin(settings)
        self._saw_controller = False

    def cluster_id(self) -> str:
        return self._cluster().cluster_id or ""

    def brokers(self) -> int:
        return len(self._cluster().brokers)

    def describe(self, names: Collection[str]) -> dict[str, Topic]:
        """Those of the topics that exist and that this client may see."""
        if self._has_controller():
            return self._ask(partial(_describe, names))
        counts = {name: _count_partitions(self._cluster(name).topics[name]) for name in names}
        return {
            name: Topic("", count) for name, count in counts.items() if count
        }  # Plain metadata has no ids.

    def config(self, name: str) -> dict[str, str]:
        """A topic's settings, or none if the cluster does not tell them to this client."""
        resource = ConfigResource(ResourceType.TOPIC, name)

        def request(admin: AdminClient, seconds: float) -> dict[str, str]:
            answer = admin.describe_configs([resource], request_timeout=seconds)[resource]
            return {setting: entry.value for setting, entry in answer.result().items()}

        return self._ask_if_allowed(request) or {}

    def group_has_members(self) -> bool:
        """Whether the deployment's consumer group is in use. False if the cluster does not tell."""

        def request(admin: AdminClient, seconds: float) -> bool:
            # Describing the group would be direct, but librdkafka aborts if its coordinator dies meanwhile.
            groups = admin.list_consumer_groups(request_timeout=seconds).result().valid
            return any(group.group_id == self._settings.name and group.state in _IN_USE for group in groups)

        return bool(self._ask_if_allowed(request))

    def extents(self, names: Collection[str]) -> dict[Partition, Extent]:
        """Every partition of those of the topics that exist. Open transactions lie past the end."""
        topics = self.describe(names)
        extents = self.available_extents(topics)
        for name, number in unavailable(topics, extents):
            reason = f"topic {name} partition {number} has no leader that answers"
            raise KafkaException(KafkaError(KafkaError.LEADER_NOT_AVAILABLE, reason))
        return extents

    def available_extents(self, topics: dict[str, Topic]) -> dict[Partition, Extent]:
        """As `extents`, for topics just described, without the partitions whose leader does not answer."""
        online = [
            (name, number)
            for name, topic in topics.items()
            for number in range(topic.partitions)
            if number not in topic.offline
        ]
        starts = self._offsets(online, OffsetSpec.earliest())  # type: ignore[no-untyped-call]
        ends = self._offsets(list(starts), OffsetSpec.latest())  # type: ignore[no-untyped-call]
        return {at: Extent(topics[at[0]].id, starts[at], ends[at]) for at in online if at in ends}

    def ensure(self, wanted: Collection[WantedTopic]) -> list[WantedTopic]:
        """Create those that are missing, where the cluster allows it. Returns those still missing."""
        found = self.describe([topic.name for topic in wanted])
        missing = [topic for topic in wanted if topic.name not in found]
        return [topic for topic in missing if not (self._has_controller() and self._create(topic))]

    def _create(self, topic: WantedTopic) -> bool:
        """Managed clusters often dictate the replicas and the segments, so the last try leaves them open."""
        replicas = min(self.brokers(), MAX_REPLICAS)
        for new in (
            NewTopic(topic.name, topic.partitions, replicas, config={**topic.config, **topic.tuning}),
            NewTopic(topic.name, topic.partitions, replicas, config=dict(topic.config)),
            NewTopic(topic.name, topic.partitions, BROKER_DEFAULT, config=dict(topic.config)),
        ):
            try:
                self.admin.create_topics([new], request_timeout=REQUEST_SECONDS)[topic.name].result()
            except KafkaException as error:
                if error.args[0].code() not in _AGAINST_POLICY:
                    return bool(error.args[0].code() == KafkaError.TOPIC_ALREADY_EXISTS)
            else:
                return True
        return False

    def _ask(self, request: Callable[[AdminClient, float], Answer]) -> Answer:
        """Make a request, with a new client after each try that gets no answer.

        librdkafka sends admin requests to the broker that it takes for the controller, and under KRaft that
        is a random one. If it hangs, only a new client turns to another before the socket times out.
        """
        for seconds in _QUICK_TRIES_SECONDS:
            admin = self.admin
            try:
                return request(admin, seconds)
            except KafkaException as error:
                if error.args[0].code() not in _UNANSWERED:
                    raise
                if self.admin is admin:
                    self.admin = new_admin(self._settings)
        return request(self.admin, REQUEST_SECONDS)

    def _ask_if_allowed(self, request: Callable[[AdminClient, float], Answer]) -> Answer | None:
        try:
            return self._ask(request) if self._has_controller() else None
        except KafkaException as error:
            if error.args[0].code() in _UNANSWERED:
                raise
            return None

    def _has_controller(self) -> bool:
        """Admin calls wait in vain on a cluster that names none."""
        if not self._saw_controller:
            cluster = self._cluster()
            self._saw_controller = cluster.controller_id in cluster.brokers
        return self._saw_controller

    def _cluster(self, topic: str | None = None) -> Any:
        """Naming a topic spares the metadata of all the others."""
        return self._ask(
            lambda admin, wait: admin.list_topics(topic or self._settings.kafka.rules_topic, wait)
        )

    def _offsets(self, partitions: list[Partition], which: OffsetSpec) -> dict[Partition, int]:
        """Of those of the partitions whose leader answers."""

        def request(admin: AdminClient, seconds: float) -> dict[Partition, int]:
            answers = admin.list_offsets(
                {TopicPartition(*partition): which for partition in partitions},
                isolation_level=IsolationLevel.READ_COMMITTED,
                request_timeout=seconds,
            )
            offsets = {}
            for at, answer in answers.items():
                with suppress(KafkaException):
                    offsets[at.topic, at.partition] = answer.result().offset
            if not offsets:
                answer.result()  # Raises the cause.
            # A leader that has just died leaves an invalid offset, and no error.
            return {partition: offset for partition, offset in offsets.items() if offset >= 0}

        return self._ask(request) if partitions else {}


def unavailable(topics: dict[str, Topic], extents: Collection[Partition]) -> list[Partition]:
    """The partitions of these topics that have no extent."""
    partitions = ((name, number) for name, topic in topics.items() for number in range(topic.partitions))
    return [partition for partition in partitions if partition not in extents]


def _describe(names: Collection[str], admin: AdminClient, seconds: float) -> dict[str, Topic]:
    admin.poll(0)  # Hands the client's log lines to Python.
    topics = {}
    for name, answer in admin.describe_topics(TopicCollection(list(names)), request_timeout=seconds).items():
        try:
            topics[name] = _topic_of(answer.result())
        except KafkaException as error:
            if error.args[0].code() not in _ABSENT:
                raise
    return topics


def _count_partitions(metadata: Any) -> int:
    if metadata.error and metadata.error.code() not in _ABSENT:
        raise KafkaException(metadata.error)
    return len(metadata.partitions)


def _topic_of(description: Any) -> Topic:
    topic_id, partitions = str(description.topic_id), description.partitions
    return Topic(
        "" if topic_id == _NO_ID else topic_id,
        len(partitions),
        min((len(partition.replicas) for partition in partitions), default=0),
        frozenset(each.id for each in partitions if each.leader is None or each.leader.id < 0),
    )
