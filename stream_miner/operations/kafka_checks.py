"""Whether Kafka has a deployment's topics, set up as they must be, and lets this client use them."""

from collections.abc import Iterator
from contextlib import closing

from confluent_kafka import TopicCollection
from confluent_kafka.admin import AclOperation  # type: ignore[attr-defined]

from stream_miner.kafka import wanted
from stream_miner.kafka.clients import REQUEST_SECONDS
from stream_miner.kafka.reading import Reader
from stream_miner.kafka.wanted import MAX_REPLICAS, WantedTopic
from stream_miner.kafka.writing import Transactions
from stream_miner.operations.findings import Finding
from stream_miner.operations.servers import Servers
from stream_miner.service.batching import compaction_fault, is_compacted
from stream_miner.service.gaps import find_gaps
from stream_miner.settings import Settings
from stream_miner.store.roster import Roster

# A topic may differ this far from those that the service creates, and still replay quickly.
_LONGEST_SEGMENT_BYTES = 16 * 2**20
_LONGEST_CLEANER_WAIT_MS = 600_000
_LONGEST_TOMBSTONE_MS = 6 * 3_600_000
_HIGHEST_DIRTY_RATIO = 0.75


def check_topics(servers: Servers) -> Iterator[Finding]:
    settings = servers.settings
    outputs = [wanted.rules_topic(settings), wanted.model_topic(settings)]
    needs = [
        *((topic, {AclOperation.READ}) for topic in wanted.input_topics(settings)),
        *((topic, {AclOperation.READ, AclOperation.WRITE}) for topic in outputs),
        (wanted.dead_letter_topic(settings), {AclOperation.WRITE}),
    ]
    found = servers.topics.describe([topic.name for topic, _ in needs])
    yield Finding("ok", f"Kafka at {settings.kafka.bootstrap_servers} answers.")
    replicas = min(servers.topics.brokers(), MAX_REPLICAS)
    for topic, operations in needs:
        if topic.name not in found:
            fact = f"Topic {topic.name} is missing, or closed to this client."
            config = f" with {topic.requirements}" if topic.requirements else ""
            yield Finding("warning", fact, f"Unless the service may create topics, create it{config}.")
            continue
        findings = [*_check_access(servers, topic.name, operations), *_check_config(servers, topic)]
        if found[topic.name].replicas < replicas:
            fact = f"Topic {topic.name} has {found[topic.name].replicas} of {replicas} possible replicas."
            findings.append(
                Finding("warning", fact, "Reassign its partitions, so that it outlives a broker.")
            )
        if topic in wanted.taxonomy_topics(settings) and found[topic.name].partitions > 1:
            fact = f"Topic {topic.name} has several partitions, so its changes have no order."
            findings.append(Finding("fault", fact, "Create it again with one partition."))
        yield from findings or [Finding("ok", f"Topic {topic.name} is in order.")]


def check_identity(servers: Servers) -> Iterator[Finding]:
    """Whether an instance with these settings may start, and agrees with those that run."""
    if state := servers.store.state():
        servers.admission.require_fit(state, allow_narrower=False)
        yield Finding("ok", "The stored deployment has this cluster, these topics and no wider window.")
        for disagreement in Roster(servers.store.keys).disagreements():
            yield Finding("warning", disagreement, "Restart them all with the same settings.")


def check_ownership(servers: Servers) -> Iterator[Finding]:
    kafka, name = servers.settings.kafka, servers.settings.name
    for topic in kafka.rules_topic, kafka.model_topic:
        for other in sorted(set(filter(None, servers.latest_writers(topic).values())) - {name}):
            fact = f"Topic {topic} holds the records of another deployment, {other!r}."
            yield Finding("fault", fact, "Give each its own kafka.rules_topic and kafka.model_topic.")


def check_group(servers: Servers) -> Iterator[Finding]:
    if partitions := servers.topics.extents(wanted.input_names(servers.settings)):
        with closing(Reader(servers.settings)) as reader:
            reader.committed(partitions)
        yield Finding("ok", f"The offsets of consumer group {servers.settings.name} can be read.")


def check_transactions(servers: Servers) -> Iterator[Finding]:
    """Trying the transactional id shuts out whoever uses it, so this takes the lease first, as miners do."""
    with servers.lease() as was_free:
        if was_free:
            with closing(Transactions(servers.settings)) as transactions:
                transactions.fence()
            yield Finding("ok", f"The transactional id {servers.settings.name} can be used.")


def check_gaps(servers: Servers) -> Iterator[Finding]:
    if state := servers.store.state():
        for gap in find_gaps(state.cursors, servers.topics.extents(wanted.input_names(servers.settings))):
            yield Finding("fault", str(gap), "Run `stream-miner accept-gap` to go on without them.")


def _check_access(servers: Servers, name: str, needed: set[AclOperation]) -> Iterator[Finding]:
    answers = servers.topics.admin.describe_topics(
        TopicCollection([name]), include_authorized_operations=True, request_timeout=REQUEST_SECONDS
    )
    allowed = answers[name].result().authorized_operations
    # A broker that lists nothing, not even the DESCRIBE that it has just allowed, does not tell.
    if allowed and (denied := sorted(operation.name for operation in needed - set(allowed))):
        operations = " and ".join(denied)
        yield Finding("fault", f"This client lacks {operations} on topic {name}.", "Grant that in an ACL.")


def _check_config(servers: Servers, topic: WantedTopic) -> Iterator[Finding]:
    config = servers.topics.config(topic.name)
    if is_compacted(config):
        yield from _check_compacted(servers.settings, topic)
        if topic in wanted.taxonomy_topics(servers.settings) and "delete" not in config["cleanup.policy"]:
            return  # Retention does not apply to it.
    for setting, needed in topic.config.items():
        if setting not in config:
            fact = f"The broker does not tell the {setting} of topic {topic.name}."
            yield Finding("warning", fact, f"Make sure that it is {needed}.")
        elif config[setting] != needed:
            remedy = f"Set {setting}={needed}, or its oldest records will be deleted."
            yield Finding("warning", f"Topic {topic.name} has {setting}={config[setting]}.", remedy)
    if slow := topic.tuning and _slow_to_compact(config):
        yield Finding(
            "warning",
            f"Topic {topic.name} has {', '.join(f'{setting}={config[setting]}' for setting in slow)}, "
            "so a takeover or a new reader may replay millions of stale records.",
            f"Set {', '.join(f'{setting}={topic.tuning[setting]}' for setting in slow)}.",
        )


def _check_compacted(settings: Settings, topic: WantedTopic) -> Iterator[Finding]:
    remedy = "Set cleanup.policy=delete."
    if topic.name in settings.events.append_topics(settings.kafka.transactions_topic):
        yield Finding("fault", compaction_fault(topic.name))
    elif topic in wanted.basket_topics(settings):
        fact = f"Topic {topic.name} is compacted: each basket needs its own key, and `append` is refused."
        yield Finding("warning", fact, remedy)
    elif topic == wanted.dead_letter_topic(settings):
        yield Finding(
            "warning", f"Topic {topic.name} is compacted, so it keeps one dead letter a key.", remedy
        )


def _slow_to_compact(config: dict[str, str]) -> list[str]:
    """The settings that keep stale records from the cleaner."""

    def above(setting: str, limit: float) -> list[str]:
        return [setting] if float(config.get(setting, 0)) > limit else []

    segment = above("segment.bytes", _LONGEST_SEGMENT_BYTES) + above("segment.ms", _LONGEST_CLEANER_WAIT_MS)
    return [
        *(segment if len(segment) == 2 else []),  # Either limit closes a segment.
        *above("min.compaction.lag.ms", _LONGEST_CLEANER_WAIT_MS),
        *above("delete.retention.ms", _LONGEST_TOMBSTONE_MS),
        *above("min.cleanable.dirty.ratio", _HIGHEST_DIRTY_RATIO),
    ]
