"""Kafka clients with the deployment's address, security and the properties that its guarantees need."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from stream_miner.errors import SettingsError
from stream_miner.settings import Settings

ClientT = TypeVar("ClientT")

# Every record that a deployment publishes has this header, with the deployment's name.
NAME_HEADER = "name"

REQUEST_SECONDS = 5.0

_log = logging.getLogger("stream_miner.librdkafka")
# One `kafka.client` table serves all clients, and each would warn of the properties meant for the others.
_log.addFilter(lambda record: not record.getMessage().startswith("CONFWARN"))


def client_config(settings: Settings) -> dict[str, Any]:
    """What any client needs to reach the brokers. It holds secrets in the clear: never log it."""
    if settings.kafka.bootstrap_servers is None:
        raise SettingsError("kafka.bootstrap_servers is not set.")
    return {
        "bootstrap.servers": settings.kafka.bootstrap_servers,
        "client.id": settings.name,
        # A topic made by the broker on first use would not be compacted.
        "allow.auto.create.topics": False,
        # A new client waits half of this before each of its first connections.
        "reconnect.backoff.ms": 20,
        "reconnect.backoff.max.ms": 1000,
        "logger": _log,
        **({"oauth_cb": settings.kafka.oauth_cb} if settings.kafka.oauth_cb else {}),
        **{name: value.get_secret_value() for name, value in settings.kafka.client.items()},
    }


def new_producer(settings: Settings, **properties: Any) -> Producer:
    """An idempotent producer that partitions keys as Java clients do.

    `properties` are defaults that `kafka.client` outranks, spelt with underscores for dots.
    """
    defaults = {
        "enable.idempotence": True,
        "partitioner": "murmur2_random",
        "compression.type": "zstd",
        "compression.level": 1,  # On rules it is no larger than the default of 3, and quicker.
    }
    return _build(Producer, settings, defaults, properties)


def new_consumer(settings: Settings, **properties: Any) -> Consumer:
    """A consumer of committed records, which reports the ends of partitions and never skips by itself.

    It joins the deployment's group only if it subscribes. `properties` are as for `new_producer`.
    """
    given = client_config(settings)
    # The session may not outlast the poll interval, and must span several heartbeats.
    limits = [given.get("session.timeout.ms", "6000"), given.get("max.poll.interval.ms", "")]
    session_ms = min((int(limit) for limit in limits if limit.isdigit()), default=6000)
    defaults = {
        "group.id": settings.name,
        "group.protocol": "classic",
        "partition.assignment.strategy": "roundrobin",
        "session.timeout.ms": session_ms,
        "heartbeat.interval.ms": session_ms // 8,
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "auto.offset.reset": "error",
        "isolation.level": "read_committed",
        "fetch.wait.max.ms": 100,
        "fetch.queue.backoff.ms": 10,
        "topic.metadata.refresh.interval.ms": 5000,
    }
    return _build(Consumer, settings, defaults, properties)


def new_admin(settings: Settings, **properties: Any) -> AdminClient:
    return _build(AdminClient, settings, properties, {})


def _build(
    kind: Callable[[dict[str, Any]], ClientT],
    settings: Settings,
    defaults: dict[str, Any],
    properties: dict[str, Any],
) -> ClientT:
    dotted = {
        name if name.endswith("_cb") else name.replace("_", "."): value for name, value in properties.items()
    }
    try:
        return kind(defaults | dotted | client_config(settings))
    except KafkaException as error:
        raise SettingsError(f"kafka.client: {error.args[0].str()}") from None
