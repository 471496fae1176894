"""Reading whole versions: the rules from their topic, and the marker and the taxonomy that go with them."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from confluent_kafka import Message

from stream_miner.kafka.following import FollowError, TopicFollower
from stream_miner.kafka.reading import Reader
from stream_miner.kafka.topics import Partition, Topics
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.publishing.marker import MARKER_KEY, Checksum, Marker, digests, is_ours
from stream_miner.publishing.nodes import read_catalogue, read_marker
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.reader.assembly import Assembly
from stream_miner.settings import Settings
from stream_miner.store.model_copy import ModelCopy

# How often the topics are surveyed while the newest version is incomplete, and otherwise.
SURVEY_SECONDS = 1.0
_IDLE_SURVEY_SECONDS = 30.0
# After so many surveys that find everything read, a tombstone was missed or records are lost.
_SURVEYS_UNTIL_STUCK = 4


class VersionFollower:
    """One reading of the topics from their start. After a FollowError, only a new one can go on."""

    def __init__(self, settings: Settings, copy: ModelCopy | None, resources: ExitStack) -> None:
        self.marker: Marker | None = None  # The newest.
        self.awaited: str | None = None  # The topic from which part of its version has yet to come.
        self._settings, self._resources, self._topics = settings, resources, Topics(settings)
        self._followers: list[TopicFollower] = []
        self._models = copy or _ModelTopic(partial(self._follow, settings.kafka.model_topic))
        self._rules: TopicFollower | None = None
        self._assembly = Assembly()
        self._surveyed_at = self._whole_at = time.monotonic()
        self._vain_surveys = 0

    @property
    def is_emptied(self) -> bool:
        """Whether the marker and every rule have gone, as after a reset."""
        return bool(self._rules) and not self.marker and not self._assembly.state.checksum().size

    def poll(self, seconds: float) -> Snapshot | None:
        """The next whole version, or else None after reading on for that long."""
        kafka, assembly = self._settings.kafka, self._assembly
        self._survey()
        self.marker, catalogue = self._models.newest()
        if self.marker and not self._rules:  # Before the first version, the topic may not exist.
            self._rules = self._follow(kafka.rules_topic, assembly.add)
        at_end = not self._rules or self._rules.at_end
        snapshot = assembly.advance(self.marker, catalogue, at_end, time.monotonic())
        self.awaited = kafka.rules_topic if catalogue else kafka.model_topic
        if snapshot or not self.marker or (catalogue and assembly.reached):
            self.awaited, self._whole_at, self._vain_surveys = None, time.monotonic(), 0
        if not snapshot:
            (self._rules.poll if self._rules else time.sleep)(seconds)
        return snapshot

    def _follow(self, topic: str, on_records: Callable[[Partition, list[Message]], None]) -> TopicFollower:
        follower = TopicFollower(self._topics, partial(Reader, self._settings), [topic], on_records)
        self._followers.append(self._resources.enter_context(closing(follower)))
        return follower

    def _survey(self) -> None:
        due_at = max(self._surveyed_at, self._whole_at) + SURVEY_SECONDS
        if time.monotonic() < (due_at if self.awaited else self._surveyed_at + _IDLE_SURVEY_SECONDS):
            return
        all_read = all(follower.at_end for follower in self._followers)
        for follower in self._followers:
            follower.survey()
        self._surveyed_at, self._vain_surveys = time.monotonic(), self._vain_surveys + all_read
        if self._vain_surveys > _SURVEYS_UNTIL_STUCK:
            raise FollowError(
                f"topic {self.awaited} lacks part of the last version; "
                "it must be compacted, and large enough for all the model"
            )


class _ModelTopic:
    def __init__(self, follow: Callable[..., TopicFollower]) -> None:
        self._marker: Marker | None = None
        self._nodes: dict[bytes, bytes] = {}
        self._checksum: Checksum | None = None  # Of the nodes from which `_catalogue` was made.
        self._catalogue: Catalogue | None = None
        self._follower = follow(self._read)
        self._follower.read_to_end(time.monotonic)  # Markers older than the last are of no use.

    def newest(self) -> tuple[Marker | None, Catalogue | None]:
        """There is no catalogue while the nodes read are not those of the marker."""
        self._follower.read_on()
        marker = self._marker
        if marker and (wanted := (marker.nodes, marker.nodes_checksum)) != self._checksum:
            if (checksum := Checksum.of(digests(self._nodes.values()))) != wanted:
                return marker, None
            self._checksum, self._catalogue = checksum, read_catalogue(self._nodes.values())
        return marker, self._catalogue

    def _read(self, _: Partition, records: list[Message]) -> None:
        for record in records:
            key, value = record.key(), record.value()
            if key == MARKER_KEY:
                self._marker = None if value is None else read_marker(value) or self._marker
            elif is_ours(key) and value is None:
                self._nodes.pop(key, None)
            elif is_ours(key) and value is not None:
                self._nodes[key] = value
