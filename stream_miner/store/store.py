"""The journal and the cursors of a deployment, which change together or not at all."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from msgspec.structs import astuple

from stream_miner.store import scripts
from stream_miner.store.connection import Client
from stream_miner.store.keyspace import Keyspace, random_word
from stream_miner.store.records import (
    FORMAT_VERSION,
    NO_EPOCH,
    Cursor,
    Entry,
    Identity,
    LostError,
    Manifest,
    MinerReport,
    Partition,
    Position,
    Published,
    Purge,
    State,
    StateSnapshot,
    damaged,
    decode,
    digest_of,
    encode,
    follow_chain,
)

MAX_READ_ENTRIES = 1000

# Roughly what Redis spends on a batch besides its bytes, so that a backlog of tiny batches is bounded too.
_BATCH_OVERHEAD_BYTES = 300


class Store:
    """Safe to share between threads. Methods that take the lease's `token` raise StaleError without it."""

    def __init__(self, client: Client, name: str) -> None:
        self.keys = Keyspace(client, name)

    def state(self) -> State | None:
        """None while Redis holds nothing of this deployment."""
        pairs, lease = self.keys.run(scripts.STATE)
        return self._parse_state(_fields(pairs), _text(lease)) if pairs else None

    def snapshot(self) -> StateSnapshot | None:
        """While a miner runs, the blobs that it names may be gone when read: take another on LostError."""
        pairs, manifest, lines = self.keys.run(scripts.SNAPSHOT)
        if not pairs:
            return None
        fields = _fields(pairs)
        state, where = self._parse_state(fields, ""), f"the manifest of {self.keys.prefix}*"
        if not manifest:
            raise LostError(f"Redis does not hold {where}")
        if digest_of(_text(manifest)) != fields.get("manifest_digest"):
            raise damaged(where, "its hash does not match")
        checkpoint = decode(_text(manifest), Manifest, where)
        if checkpoint.position.sequence + len(lines) != state.head.sequence:
            raise LostError(f"Redis does not hold the whole journal of {self.keys.prefix}*")
        return StateSnapshot(
            sorted(state.cursors.items()), checkpoint, [_text(line) for line in lines], state.identity
        )

    def begin(
        self, cursors: Mapping[Partition, Cursor], identity: Identity | None = None, token: str = ""
    ) -> bool:
        """Start an empty history at these cursors. Only the lease's holder may replace one that exists."""
        empty = Manifest(Position(0, random_word()))
        return self.install(StateSnapshot(list(cursors.items()), empty, identity=identity), token)

    def install(self, snapshot: StateSnapshot, token: str = "") -> bool:
        """Make a snapshot the state, once its blobs are in place. False if there is a state already."""
        entries = snapshot.entries
        head = entries[-1][1] if entries else snapshot.manifest.position
        fields = {
            "format": FORMAT_VERSION,
            "generation": random_word(),
            "epoch": random_word(),
            "identity": encode(snapshot.identity) if snapshot.identity else "",
            **{name: getattr(head, name) for name in Position.__struct_fields__},
            **_manifest_fields(snapshot.manifest),
            **{_cursor_field(partition): _cursor_text(cursor) for partition, cursor in snapshot.cursors},
        }
        texts = encode({name: str(value) for name, value in fields.items()})
        return bool(
            self.keys.run(scripts.INSTALL, token, texts, encode(snapshot.manifest), *snapshot.journal)
        )

    def append(
        self,
        epoch: str,
        before: Mapping[Partition, Cursor],
        after: Mapping[Partition, Cursor],
        serialized_batch: bytes | None = None,
        baskets: int = 0,
    ) -> bool:
        """Move cursors, and journal the batch if there is one, provided that they still stand at `before`.

        That condition is what counts each record once: a repeated or stale append changes nothing.
        """
        moves = _moves(before, after)
        if serialized_batch is None:
            return bool(self.keys.run(scripts.APPEND, epoch, encode(Entry(moves))))
        entry = Entry(
            moves,
            self.keys.put("bin", serialized_batch),
            baskets,
            len(serialized_batch) + _BATCH_OVERHEAD_BYTES,
        )
        if self.keys.run(scripts.APPEND, epoch, encode(entry)):
            return True
        self.keys.delete([entry.batch])
        return False

    def amend(
        self, state: State, cursors: Mapping[Partition, Cursor] = {}, identity: Identity | None = None
    ) -> bool:
        """Move cursors without reading, or record an identity. False if either has changed since `state`."""
        moves = _moves(state.cursors, cursors)
        if cursors:
            moves.append(("generation", state.generation, random_word()))
        if identity:
            moves.append(("identity", encode(state.identity) if state.identity else "", encode(identity)))
            moves.append(("format", str(state.format), str(FORMAT_VERSION)))
        return bool(self.keys.run(scripts.APPEND, state.epoch, encode(Entry(moves))))

    def read(self, token: str, after: Position) -> tuple[list[tuple[Entry, Position]], int]:
        """Some of the entries after a position, and the sequence number of the journal's last entry."""
        head, lines = self.keys.run(scripts.READ, token, after.sequence, after.digest, MAX_READ_ENTRIES)
        if not lines and int(head) != after.sequence:
            raise LostError(f"Redis does not hold the whole journal of {self.keys.prefix}*")
        return follow_chain(after, [_text(line) for line in lines]), int(head)

    def rewind(self, token: str, to: Position) -> None:
        """Take back the entries after a position with their cursors, so that ingest reads them again."""
        self.keys.run(scripts.REWIND, token, to.sequence, to.digest, to.baskets, to.size_bytes)

    def new_gc_token(self, token: str, refuse_appends: bool = False) -> str:
        """Store a random GC token. While it stands, Redis has lost nothing that was written before it."""
        gc_token = random_word()
        epoch = ("epoch", gc_token) if refuse_appends else ()
        self.keys.run(scripts.SET_FIELDS, token, "seal", gc_token, *epoch)
        return gc_token

    def switch_checkpoint(self, token: str, gc_token: str, manifest: Manifest) -> tuple[str, list[str]]:
        """Adopt a checkpoint and trim the journal to it. Returns a new GC token, and the old blobs."""
        at, new_gc_token = manifest.position, random_word()
        fields = chain(*(_manifest_fields(manifest) | {"seal": new_gc_token}).items())
        old = self.keys.run(
            scripts.CHECKPOINT, token, at.sequence, at.digest, gc_token, encode(manifest), *fields
        )
        return new_gc_token, decode(_text(old), Manifest, "the manifest").blobs if old else []

    def announce(self, token: str, report: MinerReport, published: Published | None) -> None:
        """Store the miner's report and last model for the other instances and for `status`."""
        model = ("published", encode(published)) if published else ()
        self.keys.run(scripts.SET_FIELDS, token, "report", encode(report), *model)

    def request_purge(self) -> None:
        """Ask the miner for a purge. It is done once `State.purge` names `State.purge_request`."""
        self.keys.run(scripts.REQUEST_PURGE, random_word())

    def note_purge(self, token: str, purge: Purge) -> None:
        self.keys.run(scripts.SET_FIELDS, token, "purge", encode(purge))

    def check_lease(self, token: str) -> None:
        self.keys.run(scripts.CHECK_LEASE, token)

    def erase(self) -> int:
        """Delete every key of the deployment, and return how many. Stop its instances first."""
        names = sorted(self.keys.names(), key=lambda name: not name.startswith("{"))  # The state goes first.
        self.keys.delete(names)
        return len(names)

    def _parse_state(self, fields: dict[str, str], lease: str) -> State:
        where = f"the state of {self.keys.prefix}*"
        cursors = {name: decode(text, Cursor, where) for name, text in fields.items() if " " in name}
        published = decode(fields["published"], Published, where) if "published" in fields else None
        report = decode(fields.get("report", "{}"), MinerReport, where)
        identity = decode(fields["identity"], Identity, where) if fields.get("identity") else None
        purge = decode(fields.get("purge", "{}"), Purge, where)
        try:
            size_bytes = int(fields["size_bytes"])
            return State(
                generation=fields["generation"],
                epoch=fields["epoch"],
                head=Position(int(fields["sequence"]), fields["digest"], int(fields["baskets"]), size_bytes),
                backlog_bytes=size_bytes - int(fields["base_size_bytes"]),
                checkpoint_bytes=int(fields["checkpoint_bytes"]),
                cursors={(name.split()[0], int(name.split()[1])): at for name, at in cursors.items()},
                miner=lease.rpartition(" ")[0] or None,
                published=published,
                report=report,
                format=int(fields["format"]),
                identity=identity,
                purge=purge,
                purge_request=fields.get("purge_request", ""),
            )
        except (LookupError, ValueError) as error:
            raise damaged(where, repr(error)) from None


def _cursor_field(partition: Partition) -> str:
    return "{} {}".format(*partition)  # No other field has a space, and no topic's name.


def _moves(
    before: Mapping[Partition, Cursor], after: Mapping[Partition, Cursor]
) -> list[tuple[str, str, str]]:
    return [
        (_cursor_field(at), _cursor_text(before[at]) if at in before else "", _cursor_text(cursor))
        for at, cursor in after.items()
    ]


def _cursor_text(cursor: Cursor) -> str:
    """Cursors are compared as text, and format 1 wrote no leader epoch."""
    fields = astuple(cursor)
    return encode(fields[:-1] if cursor.leader_epoch == NO_EPOCH else fields)


def _manifest_fields(manifest: Manifest) -> dict[str, Any]:
    return {
        "base_sequence": manifest.position.sequence,
        "base_digest": manifest.position.digest,
        "base_size_bytes": manifest.position.size_bytes,
        "checkpoint_bytes": manifest.size_bytes,
        "manifest_digest": digest_of(encode(manifest)),
    }


def _fields(pairs: list[bytes]) -> dict[str, str]:
    return dict(zip(map(_text, pairs[::2]), map(_text, pairs[1::2]), strict=True))


def _text(value: bytes) -> str:
    return value.decode(errors="replace")  # Damage then shows as a wrong hash or field, with its key.
