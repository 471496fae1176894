"""The taxonomy that `send --sync` compares a file with."""

from contextlib import suppress

import msgspec

from stream_miner.formats.decoding import Decoder, EventSettings
from stream_miner.mining.catalogue import Catalogue
from stream_miner.mining.changes import parse_changes
from stream_miner.mining.engine import Engine
from stream_miner.operations.servers import Servers
from stream_miner.service.replica import read_replica
from stream_miner.settings import Settings


def deployed_taxonomy(settings: Settings) -> Catalogue:
    """The taxonomy that the deployment will have once it has read all that is on the taxonomy topic now.

    The model topic would not do: it lags behind the changes, and is empty until the first model.
    """
    servers, topic = Servers(settings), settings.kafka.taxonomy_topic
    if settings.redis.url is None and settings.events != EventSettings():
        raise ValueError("--sync needs redis.url here: with [events], changes can come from other topics.")
    with servers.errors():
        stored = read_replica(servers.store, settings, cache=False) if settings.redis.url else None
        engine = stored[0].engine if stored else Engine(settings.mining, settings.wave)
        cursor = dict(stored[1].cursors).get((topic, 0)) if stored else None
        extent = servers.topics.extents([topic]).get((topic, 0))
        if extent is None:
            return engine.catalogue
        if settings.redis.url is None and extent.start:
            raise ValueError(f"--sync needs redis.url here: topic {topic} no longer holds its first changes.")
        if cursor and (cursor.offset < extent.start or cursor.topic_id not in ("", extent.topic_id)):
            raise ValueError(
                f"Topic {topic} has lost changes that were never read. See `stream-miner status`."
            )
        decoder = Decoder(settings.events, settings.kafka.transactions_topic, topic)
        first = cursor.offset if cursor else 0
        for record in servers.records(topic) if first < extent.end else ():
            for _, change in decoder.decode([record], 0).changes if (record.offset() or 0) >= first else ():
                with suppress(ValueError):  # The miner will refuse it too.
                    engine.change(parse_changes(msgspec.json.decode(change)))
    return engine.catalogue
