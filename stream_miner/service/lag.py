"""How far ingest is behind the input topics, and which partitions it does not get on with."""

from collections import Counter
from collections.abc import Mapping

from stream_miner.kafka.topics import Extent, Partition, unavailable
from stream_miner.kafka.wanted import input_names
from stream_miner.service.context import Context
from stream_miner.store.records import State

STALLED_SECONDS = 30


class LagWatch:
    """One thread looks, and any may read what it found."""

    def __init__(self, context: Context) -> None:
        self.lag: int | None = None
        self.problems: list[str] = []  # One for each partition that is offline or has stalled.
        self._context = context
        self._waiting_since: dict[tuple[Partition, int], float] = {}  # By the next offset to read.

    def look(self, state: State | None, is_paused: bool) -> None:
        context, now = self._context, self._context.clock.monotonic()
        topics = context.topics.describe(input_names(context.settings))
        extents = context.topics.available_extents(topics)
        lags = lag_by_topic(state, extents)
        for topic, lag in lags.items():
            context.metrics.lag.labels(topic).set(lag)
        self.lag = sum(lags.values())
        self._waiting_since = {
            (at, unread.start): self._waiting_since.get((at, unread.start), now)
            for at, unread in _unread(state, extents).items()
            if unread and state and not is_paused and at not in state.report.ahead
        }
        self.problems = [offline_problem(at) for at in unavailable(topics, extents)] + [
            f"Reading topic {topic} partition {number} has stalled at offset {offset}."
            for ((topic, number), offset), since in self._waiting_since.items()
            if now - since >= STALLED_SECONDS
        ]


def offline_problem(partition: Partition) -> str:
    return "Topic {} partition {} has no leader that answers. The other partitions are read.".format(
        *partition
    )


def lag_by_topic(state: State | None, extents: Mapping[Partition, Extent]) -> dict[str, int]:
    """The offsets of each input topic that are not journalled yet."""
    lags: Counter[str] = Counter()
    for (topic, _), unread in _unread(state, extents).items():
        lags[topic] += len(unread)
    return dict(lags)


def _unread(state: State | None, extents: Mapping[Partition, Extent]) -> dict[Partition, range]:
    cursors = state.cursors if state else {}
    return {
        at: range(cursors[at].offset if at in cursors else extent.start, extent.end)
        for at, extent in extents.items()
    }
