"""Taking a stopped deployment back to before its first start."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from stream_miner.errors import RefusedError
from stream_miner.kafka.reading import FORGOTTEN, Commit, GroupReader
from stream_miner.kafka.wanted import input_names
from stream_miner.kafka.writing import Transactions
from stream_miner.operations.servers import Servers
from stream_miner.serialization.arrays import DamagedError, NewerFormatError

_JOIN_SECONDS = 90
_POLL_SECONDS = 0.1


def reset(servers: Servers) -> tuple[int, int]:
    """Remove the deployment's rules, offsets and keys, and return how many rules and keys there were.

    Redis goes last. Until then the service can still start, so a reset that is cut short loses nothing.
    """
    kafka = servers.settings.kafka
    with stopped(servers) as group:
        group.commit(dict.fromkeys(group.owned, Commit(0, FORGOTTEN)), wait=True)
    with closing(Transactions(servers.settings)) as transactions:
        transactions.fence()
        own = {topic: _own_keys(servers, topic) for topic in (kafka.rules_topic, kafka.model_topic)}
        transactions.begin(version=time.time_ns() // 1_000_000)
        for topic, keys in own.items():
            transactions.send(topic, ((key, None, partition) for key, partition in keys))
        transactions.commit()
    return len(own[kafka.rules_topic]), servers.store.erase()


@contextmanager
def stopped(servers: Servers) -> Iterator[GroupReader]:
    """Yield the one member of the deployment's consumer group. Raises RefusedError if an instance runs."""
    running = (
        f"An instance of {servers.settings.name} is running, and nothing was changed. Stop them all first."
    )
    with suppress(DamagedError, NewerFormatError):  # Such a state may be replaced.
        servers.require_same_deployment()
    if _is_mining(servers):
        raise RefusedError(running)
    # An instance that only ingests holds no lease, but it would be given some of the partitions.
    partitions = servers.topics.extents(input_names(servers.settings)).keys()
    with closing(GroupReader(servers.settings)) as group:
        if partitions:
            group.join({topic for topic, _ in partitions})
            deadline = time.monotonic() + _JOIN_SECONDS
            while not group.poll(_POLL_SECONDS).reassigned:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"Could not join the consumer group {servers.settings.name}.")
        if group.owned != partitions:
            raise RefusedError(running)
        yield group


def _own_keys(servers: Servers, topic: str) -> list[tuple[bytes, int]]:
    return [key for key, name in servers.latest_writers(topic).items() if name == servers.settings.name]


def _is_mining(servers: Servers) -> bool:
    """A miner that was killed leaves its lease behind, so a held lease counts only if it is renewed."""
    deadline = time.monotonic() + servers.settings.lease.seconds + 1
    try:
        while time.monotonic() < deadline:
            with servers.lease() as was_free:
                if was_free:
                    return False
            time.sleep(_POLL_SECONDS)
    except (DamagedError, NewerFormatError):
        return False  # No instance of this version can run on such a state.
    return True
