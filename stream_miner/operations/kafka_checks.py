"""Whether Kafka has a deployment's topics, set up as they must be, and lets this client use them."""

from collections.abc import Iterator
from contextlib import closing

from confluent_kafka import KafkaException, TopicCollection
from confluent_kafka.admin import AclOperation, ConfigResource, ResourceType  # type: ignore[attr-defined]

from stream_miner.kafka import topics
from stream_miner.kafka.clients import REQUEST_SECONDS
from stream_miner.kafka.reading import Reader
from stream_miner.kafka.topics import WantedTopic
from stream_miner.kafka.writing import Transactions
from stream_miner.operations.findings import Finding
from stream_miner.operations.servers import Servers
from stream_miner.service.gaps import find_gaps


def check_topics(servers: Servers) -> Iterator[Finding]:
    settings = servers.settings
    outputs = [topics.rules_topic(settings), topics.model_topic(settings)]
    needs = [
        *((topic, {AclOperation.READ}) for topic in topics.input_topics(settings)),
        *((topic, {AclOperation.READ, AclOperation.WRITE}) for topic in outputs),
        (topics.dead_letter_topic(settings), {AclOperation.WRITE}),
    ]
    found = servers.topics.describe([topic.name for topic, _ in needs])
    yield Finding("ok", f"Kafka at {settings.kafka.bootstrap_servers} answers.")
    for topic, operations in needs:
        if topic.name not in found:
            fact = f"Topic {topic.name} is missing, or closed to this client."
            config = "".join(f" with {setting}={value}" for setting, value in topic.config.items())
            yield Finding("warning", fact, f"Unless the service may create topics, create it{config}.")
            continue
        findings = [*_check_access(servers, topic.name, operations), *_check_config(servers, topic)]
        if topic in topics.taxonomy_topics(settings) and found[topic.name].partitions > 1:
            fact = f"Topic {topic.name} has several partitions, so its changes have no order."
            findings.append(Finding("fault", fact, "Create it again with one partition."))
        yield from findings or [Finding("ok", f"Topic {topic.name} is in order.")]


def check_ownership(servers: Servers) -> Iterator[Finding]:
    kafka, name = servers.settings.kafka, servers.settings.name
    for topic in kafka.rules_topic, kafka.model_topic:
        for other in sorted(set(filter(None, servers.latest_writers(topic).values())) - {name}):
            fact = f"Topic {topic} holds the records of another deployment, {other!r}."
            yield Finding("fault", fact, "Give each its own kafka.rules_topic and kafka.model_topic.")


def check_group(servers: Servers) -> Iterator[Finding]:
    if partitions := servers.topics.extents(topics.input_names(servers.settings)):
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
        for gap in find_gaps(state.cursors, servers.topics.extents(topics.input_names(servers.settings))):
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
    for setting, wanted in topic.config.items():
        remedy = f"Set {setting}={wanted}, or its oldest records will be deleted."
        resource = ConfigResource(ResourceType.TOPIC, topic.name)
        answers = servers.topics.admin.describe_configs([resource], request_timeout=REQUEST_SECONDS)
        try:
            value = answers[resource].result()[setting].value
        except (KafkaException, KeyError):
            fact = f"The broker does not tell the {setting} of topic {topic.name}."
            yield Finding("warning", fact, f"Make sure that it is {wanted}.")
        else:
            if value != wanted:
                yield Finding("warning", f"Topic {topic.name} has {setting}={value}.", remedy)
