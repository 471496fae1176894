"""A deployment's taxonomy, read without its history."""

from collections.abc import Iterator
from functools import partial

from stream_miner.errors import RefusedError
from stream_miner.kafka.loads import LoadDecoder
from stream_miner.kafka.reading import Reader
from stream_miner.messages.decoding import Decoder, EventSettings
from stream_miner.mining.engine import Engine
from stream_miner.mining.settings import split_settings
from stream_miner.mining.taxonomy.catalogue import Node
from stream_miner.operations.servers import Servers
from stream_miner.service.applier import apply_change
from stream_miner.service.journal_batch import JournalBatch
from stream_miner.settings import Settings
from stream_miner.store.checkpoints import StoredParts, unpack_blobs
from stream_miner.store.records import Cursor, LostError, StateSnapshot
from stream_miner.store.store import Store

_NEEDS_REDIS = "The file must be compared with the deployment's taxonomy, which needs redis.url here"


def deployed_nodes(settings: Settings) -> list[Node]:
    """The taxonomy that the deployment will have once it has read all that is on the taxonomy topic now.

    The model topic would not do: it lags behind the changes, and is empty until the first model.
    """
    if settings.redis.url is None and settings.events != EventSettings():
        raise RefusedError(f"{_NEEDS_REDIS}: with [events], changes can come from other topics.")
    servers = Servers(settings)
    with servers.errors():
        snapshot = servers.store.snapshot() if settings.redis.url else None
        try:
            engine = _stored_taxonomy(servers.store, snapshot) if snapshot else Engine(*split_settings())
        except LostError:
            if snapshot and (latest := servers.store.snapshot()) and latest.manifest == snapshot.manifest:
                raise
            return deployed_nodes(settings)  # A new checkpoint has just replaced what was being read.
        cursor = dict(snapshot.cursors).get((settings.kafka.taxonomy_topic, 0)) if snapshot else None
        for change in _unread_changes(servers, cursor):
            apply_change(engine, change)
    return list(engine.catalogue.nodes())


def _stored_taxonomy(store: Store, snapshot: StateSnapshot) -> Engine:
    """An engine with no baskets."""
    parts = {name: part.arrays() for name, part in Engine(*split_settings()).checkpoint().items()}
    if snapshot.manifest.parts:
        stored = StoredParts(store.keys, snapshot.manifest.history)
        parts |= {name: dict(stored[name]) for name in stored if name.startswith(("vocabulary", "taxonomy"))}
    engine = Engine.restore(parts, *split_settings())
    for entry, _ in snapshot.entries:
        for _, changes in JournalBatch.from_arrays(unpack_blobs(store.keys, [entry.batch])).changes:
            for change in changes:
                apply_change(engine, change)
    return engine


def _unread_changes(servers: Servers, cursor: Cursor | None) -> Iterator[bytes]:
    settings, topic = servers.settings, servers.settings.kafka.taxonomy_topic
    extent = servers.topics.extents([topic]).get((topic, 0))
    if extent is None:
        return
    if settings.redis.url is None and extent.start:
        raise RefusedError(f"{_NEEDS_REDIS}: topic {topic} no longer holds its first changes.")
    if cursor and (cursor.offset < extent.start or cursor.topic_id not in ("", extent.topic_id)):
        raise RefusedError(f"Topic {topic} has lost changes that were never read. See `stream-miner status`.")
    decoder = Decoder(settings.events, settings.kafka.transactions_topic, topic)
    loads = LoadDecoder(decoder, servers.topics, partial(Reader, settings))
    for record in servers.records(topic, {(topic, 0): cursor.offset if cursor else 0}):
        yield from (change for _, change in loads.decode([record], 0).changes)
