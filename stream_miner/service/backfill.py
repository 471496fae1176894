"""Whether the inputs have been read up to where they ended when this instance started."""

from stream_miner.kafka.topics import Partition
from stream_miner.kafka.wanted import input_names
from stream_miner.service.context import Context
from stream_miner.store.records import State


class Backfill:
    """Safe to share between threads."""

    def __init__(self, context: Context) -> None:
        self._topics, self._names = context.topics, input_names(context.settings)
        self._goal: tuple[str, dict[Partition, int]] | None = None

    def fetch_ends(self, state: State) -> None:
        """Ask Kafka for the ends, unless they are known. A new generation of the state is a new start."""
        if self._goal is None or self._goal[0] != state.generation:
            extents = self._topics.extents(self._names)
            if {topic for topic, _ in extents} == set(self._names):
                self._goal = state.generation, {partition: at.end for partition, at in extents.items()}

    def is_done(self, state: State) -> bool:
        generation, ends = self._goal or ("", {})
        return generation == state.generation and all(
            partition in state.cursors and state.cursors[partition].offset >= end
            for partition, end in ends.items()
        )
