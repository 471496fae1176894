"""Apache Kafka as a plain Java process on loopback, with no Docker and no root."""

import subprocess
import uuid
from base64 import urlsafe_b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path

from stream_miner.local.java import SMALL_JVM, JavaServer, fetch_jars, java_command
from stream_miner.local.processes import free_port

KAFKA_VERSION = "4.4.0"
LOGGING_JAR = "org.slf4j:slf4j-simple:1.7.36"

ONE_BROKER = {
    "log.dirs": "data",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 2,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 2,
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.dedupe.buffer.size": 32 * 2**20,
}


def kafka_jars(version: str = KAFKA_VERSION) -> Path:
    return fetch_jars(f"org.apache.kafka:kafka_2.13:{version}", LOGGING_JAR)


class ApacheKafka(JavaServer):
    """One KRaft node, by default broker and controller at once. `properties` outrank those defaults."""

    def __init__(
        self,
        properties: Mapping[str, object] = {},
        cluster_id: str | None = None,
        jvm_options: Sequence[str] = SMALL_JVM,
    ) -> None:
        self.address, controller = (f"127.0.0.1:{free_port()}" for _ in range(2))
        # A first byte of zero keeps the id from beginning with a dash, which would read as an option.
        self.cluster_id = cluster_id or urlsafe_b64encode(b"\0" + uuid.uuid4().bytes[1:]).decode().rstrip("=")
        defaults = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
        }
        command = java_command(kafka_jars(), "kafka.Kafka", "server.properties", jvm_options=jvm_options)
        files = {"server.properties": {**defaults, **ONE_BROKER, **properties}}
        super().__init__("Apache Kafka", command, files, started="Kafka Server started")

    def _prepare(self) -> None:
        super()._prepare()
        arguments = ["format", "--config", "server.properties", "--cluster-id", self.cluster_id]
        command = java_command(kafka_jars(), "kafka.tools.StorageTool", *arguments)
        tool = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if tool.returncode:
            raise OSError(f"Apache Kafka could not prepare its folder: {tool.stderr[-1000:]}")
