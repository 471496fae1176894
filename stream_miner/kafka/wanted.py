"""The topics that a deployment uses, and how each must be configured."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from stream_miner.settings import Settings

BROKER_DEFAULT = -1
MAX_REPLICAS = 3

COMPACTED = {"cleanup.policy": "compact"}

# The cleaner never touches the active segment, which by default grows to 1 GiB or for 7 days. With these, a
# reader replays a third more than is kept, and one small segment. 1 MiB is the least that Kafka 4 accepts.
SHORT_REPLAY = {
    "segment.bytes": str(2**20),
    "segment.ms": "60000",
    "min.cleanable.dirty.ratio": "0.25",
    "min.compaction.lag.ms": "0",
    "delete.retention.ms": "3600000",  # Tombstones and transaction markers are replayed for this long.
}


@dataclass(frozen=True)
class WantedTopic:
    name: str
    partitions: int = 1
    config: Mapping[str, str] = field(default_factory=dict)
    tuning: Mapping[str, str] = field(default_factory=dict)  # Left out where the cluster's policy forbids it.

    @property
    def requirements(self) -> str:
        settings = [f"{name}={value}" for name, value in {**self.config, **self.tuning}.items()]
        return ", ".join(["one partition"] * (self.partitions == 1) + settings)

    @property
    def remedy(self) -> str:
        return (
            f"Topic {self.name} is missing, or closed to this client, and could not be created: "
            f"create it{' with ' * bool(self.requirements)}{self.requirements}."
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
    return WantedTopic(settings.kafka.rules_topic, config=COMPACTED, tuning=SHORT_REPLAY)


def model_topic(settings: Settings) -> WantedTopic:
    return WantedTopic(settings.kafka.model_topic, config=COMPACTED, tuning=SHORT_REPLAY)
