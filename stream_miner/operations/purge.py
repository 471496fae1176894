"""Dropping deleted, replaced and expired baskets from Redis at once."""

import time

from stream_miner.kafka.wanted import input_names
from stream_miner.operations.servers import Servers
from stream_miner.service.context import Context
from stream_miner.service.journal_follower import JournalFollower
from stream_miner.service.lag import lag_by_topic
from stream_miner.store.roster import Roster

_INGEST_SECONDS = 10
_POLL_SECONDS = 0.1


def purge(servers: Servers) -> int:
    """Have the miner purge, or do it here if there is none. Returns the input records still unread."""
    servers.admission.check(servers.state())
    unread = _wait_for_ingest(servers)
    servers.store.request_purge()
    while (state := servers.state()).purge.request != state.purge_request:
        with servers.lease() as token:
            if token:
                context = Context.real(servers.settings, servers.store.keys.client)
                JournalFollower(context, token).save()
        time.sleep(_POLL_SECONDS)
    return unread


def _wait_for_ingest(servers: Servers) -> int:
    """A delete that was sent a moment ago should be purged too."""
    extents = servers.topics.extents(input_names(servers.settings))
    is_running = bool(Roster(servers.store.keys).settings())
    deadline = time.monotonic() + _INGEST_SECONDS * is_running
    while (unread := sum(lag_by_topic(servers.state(), extents).values())) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return unread
