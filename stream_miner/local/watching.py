"""Following a local deployment's rules topic, a whole version at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from stream_miner.errors import RefusedError
from stream_miner.kafka.topics import Partition
from stream_miner.kafka.wanted import input_names
from stream_miner.local.deployment import LocalDeployment
from stream_miner.local.processes import wait_for
from stream_miner.publishing.marker import VERSION_HEADER
from stream_miner.service.lag import lag_by_topic
from stream_miner.store.records import Published, State

Rule = dict[str, Any]

_PATIENCE_SECONDS = 900


class Version(NamedTuple):
    model: Published
    entered: list[Rule]
    left: list[Rule]
    updated: list[tuple[Rule, Rule]]  # Each before and after.


class Watcher:
    def __init__(self, deployment: LocalDeployment) -> None:
        self.rules: dict[bytes | None, Rule] = {}
        self._deployment, self._servers = deployment, deployment.servers
        self._offsets: dict[Partition, int] = {}
        self._version = 0

    def versions(self, until_exact: bool) -> Iterator[Version]:
        """The next version, and if asked all further ones until one is exact for everything sent."""
        yield self._read(wait_for(self._news, "the next model", _PATIENCE_SECONDS))
        while until_exact:
            news = wait_for(self._news_or_rest, "an exact model", _PATIENCE_SECONDS)
            if not isinstance(news, Published):
                return
            yield self._read(news)

    def _news(self) -> Published | None:
        self._deployment.check_running()
        state = self._servers.store.state()
        if state and state.report.failure:
            raise RefusedError(state.report.failure)
        return state.published if state and state.last_version > self._version else None

    def _news_or_rest(self) -> Published | bool:
        state = self._servers.state()
        return self._news() or self._is_at_rest(state)

    def _is_at_rest(self, state: State) -> bool:
        # An exact update is published first, and then its checkpoint empties the journal.
        if state.backlog_bytes or not (state.published and state.published.exact):
            return False
        extents = self._servers.topics.extents(input_names(self._servers.settings))
        return not any(lag_by_topic(state, extents).values())

    def _read(self, model: Published) -> Version:
        before, topic = dict(self.rules), self._servers.settings.kafka.rules_topic
        for record in self._servers.records(topic, dict(self._offsets)):
            if int(dict(record.headers() or ())[VERSION_HEADER] or 0) <= model.version:
                self._offsets[topic, record.partition() or 0] = (record.offset() or 0) + 1
                if value := record.value():
                    self.rules[record.key()] = msgspec.json.decode(value)
                else:
                    self.rules.pop(record.key(), None)
        if len(self.rules) != model.rules:
            raise RefusedError(
                f"{model.rules:,} rules are more than the local broker keeps. Raise --min-support."
            )
        self._version = model.version
        return Version(
            model,
            entered=[rule for key, rule in self.rules.items() if key not in before],
            left=[rule for key, rule in before.items() if key not in self.rules],
            updated=[
                (old, new) for key, old in before.items() if (new := self.rules.get(key, old)) is not old
            ],
        )
