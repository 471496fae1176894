"""Reading a deployment's current rules from a command."""

from pathlib import Path

from stream_miner.cli.operating import deployment
from stream_miner.cli.terminal import progress
from stream_miner.errors import RefusedError
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.reader import RuleReader


def published_snapshot(config: Path | None, timeout: float = 300) -> Snapshot:
    """One whole version, read from Kafka."""
    with deployment(config) as servers:
        servers.topics  # noqa: B018  # Names the cause if Kafka is out of reach, which a reader would wait out.
        kafka = servers.settings.kafka
        reader = RuleReader(
            kafka.bootstrap_servers or "", kafka.rules_topic, kafka.model_topic, kafka.client, kafka.oauth_cb
        )
        with reader, progress(f"Reading {kafka.rules_topic}"):
            snapshot = reader.snapshot(timeout)
        if not snapshot:
            raise RefusedError(
                f"No model has been published to {kafka.rules_topic}. `stream-miner status` says why."
            )
        return snapshot
