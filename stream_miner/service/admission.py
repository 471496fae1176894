"""Keeps out an instance whose settings would mix or delete a deployment's data.

The stored state records an identity: the Kafka cluster, the topics and the window. An instance must have the
same cluster and topics, and a window at least as wide. Only `stream-miner adopt` changes them otherwise.
"""

import math

from msgspec.structs import replace

from stream_miner.errors import SettingsError
from stream_miner.kafka.topics import Topics
from stream_miner.kafka.wanted import input_names
from stream_miner.service.context import BlockedError
from stream_miner.settings import Settings
from stream_miner.store.records import Identity, StaleError, State, StoredWindow
from stream_miner.store.store import Store


class Admission:
    """Safe to share between threads. Nothing may be written to Kafka or Redis before `check` has passed."""

    def __init__(self, settings: Settings, store: Store, topics: Topics) -> None:
        self._settings, self._store, self._topics = settings, store, topics
        self._own: Identity | None = None
        self._window_at_start: StoredWindow | None = None

    @property
    def identity(self) -> Identity:
        """What this instance is configured for. Kafka is asked once."""
        if self._own is None:
            settings, inputs = self._settings, tuple(sorted(input_names(self._settings)))
            window = StoredWindow(settings.mining.window_baskets, settings.mining.window_seconds)
            self._own = Identity(self._topics.cluster_id(), inputs, settings.kafka.rules_topic, window)
        return self._own

    @property
    def admitted(self) -> bool:
        return self._window_at_start is not None

    def check(self, state: State | None) -> None:
        """As `require_fit`. A state of format 1 is given this identity."""
        if state is None:
            return
        stored = self.require_fit(state, allow_narrower=self.admitted)
        if state.identity is None and not self._store.amend(state, identity=self.identity):
            self.check(self._store.state())
        elif not self.admitted:
            self._window_at_start = stored.window

    def require_fit(self, state: State, allow_narrower: bool) -> Identity:
        """Returns the stored identity, or raises SettingsError naming each difference. It writes nothing."""
        own, stored = self.identity, stored_identity(state, self.identity, self._topics)
        if differences := mismatches(stored, own) + ([] if allow_narrower else narrowings(stored, own)):
            raise SettingsError(
                f"These settings do not fit the deployment named {self._settings.name} that Redis holds: "
                f"{'; '.join(differences)}. Nothing was changed. Correct them, give a second deployment a "
                "`name` of its own, or make the change on purpose with `stream-miner adopt`."
            )
        return stored

    def check_before_joining(self) -> None:
        """As `check`. Instances that share a consumer group but not a Redis would each miss baskets."""
        # An instance joins only once there is a state, so Kafka is asked before the state is read.
        others_run = self._store.state() is None and self._topics.group_has_members()
        state = self._store.state()
        if others_run and state is None:
            raise BlockedError(
                f"A deployment named {self._settings.name} runs on this Kafka cluster, but this Redis holds "
                "nothing of it. Correct redis.url, or give a second deployment a `name` of its own."
            )
        self.check(state)

    def widen_window(self) -> None:
        """For a new miner. Its wider window is recorded, unless the window has changed since it started."""
        state = self._store.state()
        self.check(state)
        stored = state and state.identity
        is_wider = stored and self._window_at_start == stored.window != self.identity.window
        if state and is_wider and not self._store.amend(state, identity=self.identity):
            raise StaleError("the state changed while a wider window was being recorded")


def stored_identity(state: State, own: Identity, topics: Topics) -> Identity:
    """Format 1 recorded none. What its cursors and its last model do not tell is taken from `own`."""
    if state.identity:
        return state.identity
    ids = {topic: cursor.origin_topic_id and cursor.topic_id for (topic, _), cursor in state.cursors.items()}
    if not ids.keys() >= set(own.inputs):
        return replace(own, inputs=tuple(sorted(ids)))
    found = topics.describe(own.inputs)
    if all(ids[name] and (name not in found or found[name].id not in ("", ids[name])) for name in own.inputs):
        return replace(own, cluster="(not recorded, but its topics are other ones)")
    live = state.published.baskets if state.published else 0
    return replace(
        own, window=replace(own.window, baskets=own.window.baskets and max(own.window.baskets, live))
    )


def mismatches(stored: Identity, own: Identity) -> list[str]:
    """The differences that would mix the data of two deployments."""
    pairs = {
        "the Kafka cluster is": (stored.cluster, own.cluster),
        "the input topics are": (" and ".join(stored.inputs), " and ".join(own.inputs)),
        "kafka.rules_topic is": (stored.rules_topic, own.rules_topic),
    }
    return [f"{what} {now} here, and {was} there" for what, (was, now) in pairs.items() if was != now]


def narrowings(stored: Identity, own: Identity) -> list[str]:
    """The differences that would delete baskets."""
    pairs = {
        "mining.window_baskets": (stored.window.baskets, own.window.baskets),
        "mining.window_seconds": (stored.window.seconds, own.window.seconds),
    }
    return [
        f"{setting} is {now:.15g} here, and {f'{was:.15g}' if was else 'not set'} there"
        for setting, (was, now) in pairs.items()
        if now and now < (was or math.inf)
    ]
