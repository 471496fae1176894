"""Where reading begins, and what to do when Kafka no longer holds the record that comes next."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from stream_miner.kafka.reading import Commit
from stream_miner.kafka.topics import Extent, Partition, Topics
from stream_miner.store.records import Cursor
from stream_miner.store.store import Store

# A partition that ends before its cursor can grow past it again, and the gap would no longer show.
# So the cursor's topic id is replaced by one of these.
REPLACED, TRUNCATED = "(replaced)", "(truncated)"


@dataclass(frozen=True)
class Gap:
    partition: Partition
    cursor: Cursor
    extent: Extent

    @property
    def lost(self) -> int | None:
        """How many offsets were never read, if that can be told."""
        return (
            None if self.marked.topic_id in (REPLACED, TRUNCATED) else self.extent.start - self.cursor.offset
        )

    @property
    def marked(self) -> Cursor:
        """A cursor with which the gap shows whatever the partition holds later."""
        cursor, extent = self.cursor, self.extent
        if is_other_topic(cursor, extent.topic_id):
            return cursor if cursor.topic_id == TRUNCATED else replace(cursor, topic_id=REPLACED)
        if cursor.offset <= extent.end:
            return cursor
        if cursor.topic_id and extent.topic_id:
            return truncated(cursor, extent.end)
        return replace(cursor, topic_id=REPLACED)

    @property
    def accepted(self) -> Cursor:
        """The cursor after the gap. It never leads to a record that was counted."""
        marked, extent = self.marked, self.extent
        offset = extent.start
        if marked.topic_id == TRUNCATED:
            offset = min(max(marked.offset, extent.start), extent.end)
        if self.cursor.offset == self.cursor.origin_offset and self.lost is not None:
            return Cursor.starting(offset, extent.topic_id)  # No history came from before the gap.
        return marked.moved_to(offset, extent.topic_id)

    def __str__(self) -> str:
        where = "Topic {} partition {}".format(*self.partition)
        if self.lost is not None:
            return (
                f"{where} has a gap: {self.lost} records are lost, as it now begins at offset "
                f"{self.extent.start} and offset {self.cursor.offset} is the next to count."
            )
        what = "truncated" if self.marked.topic_id == TRUNCATED else "re-created"
        return f"{where} has a gap: it was {what}, and an unknown number of records are lost."


def truncated(cursor: Cursor, offset: int | None) -> Cursor:
    """Marks a log that departs from what was read at this offset, if that is known."""
    return cursor.moved_to(cursor.offset if offset is None else offset, TRUNCATED)


def is_other_topic(cursor: Cursor, topic_id: str) -> bool:
    if cursor.topic_id in (REPLACED, TRUNCATED):
        return True
    return bool(cursor.topic_id and topic_id and cursor.topic_id != topic_id)


def find_gaps(cursors: Mapping[Partition, Cursor], extents: Mapping[Partition, Extent]) -> list[Gap]:
    """Read the cursors before the extents: one that was read later may rightly lie past the end."""
    return [
        Gap(partition, cursor, extent)
        for partition, cursor in sorted(cursors.items())
        if (extent := extents.get(partition))
        and (is_other_topic(cursor, extent.topic_id) or not extent.start <= cursor.offset <= extent.end)
    ]


def accept_gaps(store: Store, topics: Topics, names: list[str]) -> list[Gap]:
    """Move the cursors of these topics past their gaps, and return those. Running instances go on at once."""
    while state := store.state():
        gaps = find_gaps(state.cursors, topics.available_extents(topics.describe(names)))
        if not gaps or store.amend(state, {gap.partition: gap.accepted for gap in gaps}):
            return gaps
    return []


def commit_of(cursor: Cursor) -> Commit:
    """The note keeps the cursor's origin in Kafka, for the day when Redis is empty."""
    return Commit(cursor.offset, f"{cursor.origin_offset} {cursor.origin_topic_id}")


def first_cursors(
    extents: Mapping[Partition, Extent], commits: Mapping[Partition, Commit], has_rules: Callable[[], bool]
) -> dict[Partition, Cursor]:
    """The cursors for an empty Redis.

    At a first start, each partition is read from wherever it begins. If the deployment has run before, it
    is read from where it was first read, or from 0 if that is not known, and what is gone shows as a gap.
    """
    trimmed = any(extent.start for extent in extents.values())
    if not commits and not (trimmed and has_rules()):
        return {partition: Cursor.starting(at.start, at.topic_id) for partition, at in extents.items()}
    return {partition: _first_read(at, commits.get(partition)) for partition, at in extents.items()}


def new_cursors(
    cursors: Mapping[Partition, Cursor], extents: Mapping[Partition, Extent]
) -> dict[Partition, Cursor]:
    """For partitions that have none. One that was added to a known topic must be read from offset 0."""
    known_topics = {topic for topic, _ in cursors}
    return {
        partition: Cursor.starting(0 if partition[0] in known_topics else extent.start, extent.topic_id)
        for partition, extent in extents.items()
        if partition not in cursors
    }


def _first_read(extent: Extent, commit: Commit | None) -> Cursor:
    offset, _, topic_id = commit.note.partition(" ") if commit else ("", "", "")
    cursor = (
        Cursor.starting(int(offset), topic_id) if offset.isdecimal() else Cursor.starting(0, extent.topic_id)
    )
    return replace(cursor, topic_id=REPLACED) if commit and commit.offset > extent.end else cursor
