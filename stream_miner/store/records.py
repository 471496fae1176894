"""What the store holds, and how reading or writing it can fail."""

import hashlib
from typing import TypeVar

import msgspec

from stream_miner.serialization.arrays import DamagedError

# Format 2 added the identity, leader epochs in cursors, and more columns and parts. It reads format 1 as is.
FORMAT_VERSION = 2

# The miner can work these parts of a checkpoint out again from the others, which are the history.
CACHE_PARTS = ("itemsets", "bins")  # Only format 1 has the second.

NO_EPOCH = -1

Partition = tuple[str, int]
RecordT = TypeVar("RecordT")


class StaleError(Exception):
    """The caller has lost the lease, or the journal has gone back past its position. Nothing was written."""


class LostError(Exception):
    """Something that the state names is not in Redis: it was lost, or a newer checkpoint replaced it."""


class Cursor(msgspec.Struct, frozen=True, array_like=True):
    """The next offset to read in a partition, and its origin: the first offset that the history holds."""

    offset: int
    topic_id: str
    origin_offset: int
    origin_topic_id: str
    leader_epoch: int = (
        NO_EPOCH  # Of the record before `offset`. Kafka can tell from it that a log was truncated.
    )

    @classmethod
    def starting(cls, offset: int, topic_id: str) -> "Cursor":
        return cls(offset, topic_id, offset, topic_id)

    def moved_to(self, offset: int, topic_id: str) -> "Cursor":
        """After a jump, which leaves the origin as it was and the leader epoch unknown."""
        return Cursor(offset, topic_id, self.origin_offset, self.origin_topic_id)

    def at_origin(self) -> "Cursor":
        return Cursor.starting(self.origin_offset, self.origin_topic_id)


class Position(msgspec.Struct, frozen=True):
    """A position in the journal. The digest covers every entry up to it, and so do the sums."""

    sequence: int
    digest: str
    baskets: int = 0
    size_bytes: int = 0


class Entry(msgspec.Struct, frozen=True):
    """One append. A move is a field of the state, with its value before (empty if none) and after."""

    moves: list[tuple[str, str, str]]
    batch: str = msgspec.field(default="", name="bin")  # The blob that holds the journal batch.
    baskets: int = 0
    size_bytes: int = 0


class StoredPart(msgspec.Struct, frozen=True):
    token: str  # A digest of the token that the part had in the engine.
    blobs: tuple[str, ...]
    size_bytes: int


class Manifest(msgspec.Struct, frozen=True):
    """A checkpoint: the miner's state at `position`."""

    position: Position
    parts: dict[str, StoredPart] = {}

    @property
    def blobs(self) -> list[str]:
        return [blob for part in self.parts.values() for blob in part.blobs]

    @property
    def size_bytes(self) -> int:
        return sum(part.size_bytes for part in self.parts.values())

    @property
    def history(self) -> "Manifest":
        parts = {name: part for name, part in self.parts.items() if name not in CACHE_PARTS}
        return msgspec.structs.replace(self, parts=parts)


class Published(msgspec.Struct, frozen=True):
    """The last model on the rules topic. Times are epoch seconds."""

    version: int
    baskets: int
    exact: bool
    rules: int
    published_at: float
    exact_at: float
    max_length: int | None = None  # None for a model that format 1 recorded.


class MinerReport(msgspec.Struct, frozen=True):
    """What the miner tells the other instances and `status`. Texts are sentences."""

    awaiting: str | None = None
    failure: str | None = None
    warnings: tuple[str, ...] = ()
    shortened: str | None = None  # Why the model has a lower `max_length` than the settings.
    late_baskets: int = 0  # Those that arrived already outside the window, over the deployment's life.
    ahead: tuple[Partition, ...] = ()  # The partitions that ingest should leave until the others catch up.

    @property
    def problems(self) -> list[str]:
        return [problem for problem in (self.failure, self.shortened, *self.warnings) if problem]


class StoredWindow(msgspec.Struct, frozen=True):
    baskets: int | None = None
    seconds: float | None = None


class Identity(msgspec.Struct, frozen=True):
    """What every instance of a deployment must agree on, or data would be mixed or deleted."""

    cluster: str
    inputs: tuple[str, ...]
    rules_topic: str
    window: StoredWindow


class Purge(msgspec.Struct, frozen=True):
    """The last time that deleted and expired baskets were dropped from Redis, and the request it served."""

    at: float = 0
    request: str = ""


class State(msgspec.Struct, frozen=True):
    generation: str  # Changes when reading starts afresh: at a first start, an import or an accepted gap.
    epoch: str  # An append names it. Changing it refuses every append that is under way.
    head: Position
    backlog_bytes: int  # The journal past the checkpoint.
    checkpoint_bytes: int
    cursors: dict[Partition, Cursor]
    miner: str | None  # The host and process that hold the lease.
    published: Published | None
    report: MinerReport
    format: int
    identity: Identity | None  # None in format 1.
    purge: Purge
    purge_request: str

    @property
    def last_version(self) -> int:
        return self.published.version if self.published else 0


class StateSnapshot(msgspec.Struct, frozen=True):
    """All but the blobs, as of one moment. It can be written as JSON."""

    cursors: list[tuple[Partition, Cursor]]
    manifest: Manifest
    journal: list[str] = []
    identity: Identity | None = None

    @property
    def entries(self) -> list[tuple[Entry, Position]]:
        return follow_chain(self.manifest.position, self.journal)

    @property
    def blobs(self) -> list[str]:
        return self.manifest.blobs + [entry.batch for entry, _ in self.entries]


def follow_chain(position: Position, lines: list[str]) -> list[tuple[Entry, Position]]:
    """The entries that follow a position, each with the position after it. A line is a digest and JSON."""
    entries = []
    for line in lines:
        digest, _, text = line.partition(" ")
        what = f"journal entry {position.sequence + 1}"
        if digest != digest_of(position.digest + text):
            raise damaged(what, "its hash does not match")
        entry = decode(text, Entry, what)
        sums = position.baskets + entry.baskets, position.size_bytes + entry.size_bytes
        position = Position(position.sequence + 1, digest, *sums)
        entries.append((entry, position))
    return entries


def digest_of(text: str) -> str:
    """As Lua's `redis.sha1hex`."""
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()


def encode(record: object) -> str:
    return msgspec.json.encode(record).decode()


def decode(text: str, kind: type[RecordT], what: str) -> RecordT:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise damaged(what, error) from None


def damaged(what: str, cause: object) -> DamagedError:
    return DamagedError(
        f"The stored state is damaged at {what}: {cause}. It was left as it is. "
        "Restore an export with `stream-miner import`, or start again with `stream-miner reset`."
    )
