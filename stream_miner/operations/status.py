"""How a deployment is doing, as Kafka and Redis tell it. No instance of the service needs to be running."""

import time
from dataclasses import dataclass

from stream_miner.errors import SettingsError
from stream_miner.kafka.topics import unavailable
from stream_miner.kafka.wanted import input_names
from stream_miner.operations.servers import Servers
from stream_miner.service.gaps import find_gaps
from stream_miner.service.ingest import reason_to_pause
from stream_miner.service.instance import awaited_by
from stream_miner.service.lag import lag_by_topic, offline_problem
from stream_miner.store.memory import Memory, read_memory
from stream_miner.store.records import MinerReport, Published
from stream_miner.store.roster import Roster


@dataclass(frozen=True)
class Status:
    name: str
    miner: str | None
    baskets_ingested: int
    late_baskets: int
    lag: dict[str, int] | None  # By topic. None while Kafka does not answer.
    model: Published | None
    model_age_seconds: float | None
    exact_model_age_seconds: float | None
    journal_bytes: int
    checkpoint_bytes: int
    redis_memory: Memory | None
    awaiting: str | None
    problems: list[str]


def read_status(servers: Servers) -> Status:
    state = servers.store.state()
    report, model = (state.report, state.published) if state else (MinerReport(), None)
    problems = report.problems + Roster(servers.store.keys).disagreements()
    lag = None
    try:
        with servers.errors():
            names = input_names(servers.settings)
            servers.require_same_deployment()
            topics = servers.topics.describe(names)
            extents = servers.topics.available_extents(topics)
    except (OSError, SettingsError) as error:
        problems.append(str(error))
    else:
        lag = lag_by_topic(state, extents)
        gaps = find_gaps(state.cursors, extents) if state else []
        problems += [f"{gap} Ingest waits for `stream-miner accept-gap`." for gap in gaps]
        problems += map(offline_problem, unavailable(topics, extents))
        problems += [
            f"Topic {name} is missing, or closed to this client." for name in names if name not in topics
        ]
    memory, now = read_memory(servers.store.keys.client), time.time()
    paused = reason_to_pause(servers.settings, state, memory) if state else None
    return Status(
        name=servers.settings.name,
        miner=state.miner if state else None,
        baskets_ingested=state.head.baskets if state else 0,
        late_baskets=report.late_baskets,
        lag=lag,
        model=model,
        model_age_seconds=now - model.published_at if model else None,
        exact_model_age_seconds=now - model.exact_at if model else None,
        journal_bytes=state.backlog_bytes if state else 0,
        checkpoint_bytes=state.checkpoint_bytes if state else 0,
        redis_memory=memory,
        awaiting=paused or awaited_by(state),
        problems=problems,
    )
