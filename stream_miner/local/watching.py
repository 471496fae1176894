"""Following a local deployment's rules topic, a whole version at a time."""

from collections.abc import Iterator
from contextlib import suppress

from stream_miner.errors import RefusedError
from stream_miner.kafka.wanted import input_names
from stream_miner.local.deployment import LocalDeployment
from stream_miner.local.processes import wait_for
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.reader.client import RuleReader
from stream_miner.service.lag import lag_by_topic
from stream_miner.store.records import State

_PATIENCE_SECONDS = 900


class Watcher:
    def __init__(self, deployment: LocalDeployment) -> None:
        self._deployment, self._servers, kafka = deployment, deployment.servers, deployment.settings.kafka
        self._reader = RuleReader(kafka.bootstrap_servers or "", kafka.rules_topic, kafka.model_topic)
        self.close = self._reader.close
        self._version = 0

    def versions(self, until_exact: bool) -> Iterator[Snapshot]:
        """The next version, and if asked all further ones until one is exact for everything sent."""
        yield wait_for(self._news, "the next model", _PATIENCE_SECONDS)
        while until_exact:
            news = wait_for(self._news_or_rest, "an exact model", _PATIENCE_SECONDS)
            if not isinstance(news, Snapshot):
                return
            yield news

    def _news(self) -> Snapshot | None:
        self._deployment.check_running()
        state = self._servers.store.state()
        if state and state.report.failure:
            raise RefusedError(state.report.failure)
        if state and state.last_version > self._version:
            with suppress(TimeoutError):
                if (snapshot := self._reader.snapshot(0)) and snapshot.version > self._version:
                    self._version = snapshot.version
                    return snapshot
            if self._reader.stalled:
                raise RefusedError("There are more rules than the local broker keeps. Raise --min-support.")
        return None

    def _news_or_rest(self) -> Snapshot | bool:
        state = self._servers.state()
        return self._news() or (state.last_version <= self._version and self._is_at_rest(state))

    def _is_at_rest(self, state: State) -> bool:
        # An exact update is published first, and then its checkpoint empties the journal.
        if state.backlog_bytes or not (state.published and state.published.exact):
            return False
        extents = self._servers.topics.extents(input_names(self._servers.settings))
        return not any(lag_by_topic(state, extents).values())
