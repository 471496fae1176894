"""Making the stored deployment take a configuration's cluster, topics or window, on purpose."""

from dataclasses import dataclass

from stream_miner.errors import RefusedError
from stream_miner.kafka.topics import Extent, Partition
from stream_miner.operations.servers import Servers
from stream_miner.service.admission import mismatches, narrowings, stored_identity
from stream_miner.service.applier import read_journal
from stream_miner.store.records import Cursor, Identity, State


@dataclass(frozen=True)
class Adoption:
    state: State
    identity: Identity
    cursors: dict[Partition, Cursor]  # Of the partitions that are read from their start.
    differences: list[str]
    consequences: list[str]


def plan_adoption(servers: Servers) -> Adoption | None:
    """What would change, and what that loses. None if the stored deployment is as configured."""
    state, own = servers.state(), servers.admission.identity
    stored = stored_identity(state, own, servers.topics)
    if stored == own:
        return None
    consequences, cursors = [], {}
    moves_cluster = stored.cluster != own.cluster
    if left := [topic for topic in stored.inputs if moves_cluster or topic not in own.inputs]:
        consequences.append(f"What is still unread on the former {' and '.join(left)} never counts.")
    if joined := [topic for topic in own.inputs if moves_cluster or topic not in stored.inputs]:
        if missing := sorted(set(joined) - servers.topics.describe(joined).keys()) if moves_cluster else []:
            raise RefusedError(f"Create {' and '.join(missing)} on the new cluster first.")
        extents = servers.topics.extents(joined)
        cursors = _cursors_from_start(state, extents)
        after = state.cursors | cursors
        records = sum(max(0, extent.end - after[at].offset) for at, extent in extents.items())
        consequences.append(
            f"The stored history stays, and up to {records:,} records on the new {' and '.join(joined)} are "
            "added to it. If they are copies of stored baskets, those without an id count twice."
        )
    if moves_cluster or stored.rules_topic != own.rules_topic:
        consequences.append(f"The rules on the former {stored.rules_topic} are no longer kept current.")
    if narrower := narrowings(stored, own):
        consequences.append(_deletion(servers, own))
    differences = mismatches(stored, own) + narrower or ["the window is wider here"]
    return Adoption(state, own, cursors, differences, consequences)


def adopt(servers: Servers, adoption: Adoption) -> None:
    """A running miner takes the new window at once. Instances with the former cluster or topics stop."""
    state = servers.state()
    if state.identity != adoption.state.identity or not servers.store.amend(
        state, adoption.cursors, adoption.identity
    ):
        raise RefusedError("The stored state changed meanwhile, and nothing was adopted. Try again.")


def _cursors_from_start(state: State, extents: dict[Partition, Extent]) -> dict[Partition, Cursor]:
    """A topic that was read before goes on where it was left. A cursor keeps the origin of its history."""
    cursors = {}
    for at, extent in extents.items():
        if at not in state.cursors:
            cursors[at] = Cursor.starting(extent.start, extent.topic_id)
        elif state.cursors[at].topic_id != extent.topic_id or not extent.topic_id:
            cursors[at] = state.cursors[at].moved_to(extent.start, extent.topic_id)
    return cursors


def _deletion(servers: Servers, identity: Identity) -> str:
    def live_baskets(under: Identity | None) -> int:
        stored = read_journal(servers.store, servers.settings, under)
        return stored[0].engine.baskets_stored if stored else 0

    before, after = live_baskets(None), live_baskets(identity)
    lost = max(0, before - after)
    return f"{lost:,} of the {before:,} stored baskets are deleted for good. To keep them, `export` first."
