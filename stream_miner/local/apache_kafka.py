"""Apache Kafka as a plain Java process on loopback, with no Docker and no root."""

import subprocess
import tempfile
import uuid
from base64 import urlsafe_b64encode
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from stream_miner.local.java import fetch_jars, java_command
from stream_miner.local.processes import free_port, tethered, wait_for

KAFKA_VERSION = "4.4.0"

_SMALL_CLUSTER = {
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 2,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 2,
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.dedupe.buffer.size": 32 * 2**20,
}


def kafka_jars(version: str = KAFKA_VERSION) -> Path:
    return fetch_jars(f"org.apache.kafka:kafka_2.13:{version}", "org.slf4j:slf4j-simple:1.7.36")


def new_cluster_id() -> str:
    # A first byte of zero keeps the id from beginning with a dash, which would read as an option.
    return urlsafe_b64encode(b"\0" + uuid.uuid4().bytes[1:]).decode().rstrip("=")


class ApacheKafka:
    """One KRaft node, broker and controller at once, in a temporary folder. It runs while entered.

    `properties` outrank those of a cluster of one, and `format_options` go to Kafka's storage tool.
    """

    process: subprocess.Popen[bytes]

    def __init__(self, properties: Mapping[str, object] = {}, format_options: Sequence[str] = ()) -> None:
        self.address, controller = (f"127.0.0.1:{free_port()}" for _ in range(2))
        self.cluster_id = new_cluster_id()
        self.properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            **_SMALL_CLUSTER,
            **properties,
        }
        self._format_options = format_options
        self._running = ExitStack()

    def __enter__(self) -> Self:
        self._jars = kafka_jars()
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stream-miner-")))
            self.log = self.folder / "kafka.log"
            self._format()
            stack.callback(self.kill)
            self.start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def start(self) -> None:
        """Start on whatever data the folder holds, and return once the node serves clients."""
        command = java_command(self._jars, "kafka.Kafka", "server.properties")
        with self.log.open("wb") as log:
            self.process = self._running.enter_context(
                tethered(command, cwd=self.folder, stdout=log, stderr=log)
            )
        wait_for(self._has_started, "Apache Kafka to start")

    def kill(self) -> None:
        """Stop as a crash would. The data stays for the next `start`."""
        self._running.close()

    def _format(self) -> None:
        properties = self.properties | {"log.dirs": "data"}
        (self.folder / "server.properties").write_text("".join(f"{k}={v}\n" for k, v in properties.items()))
        arguments = ["format", "--config", "server.properties", "--cluster-id", self.cluster_id]
        command = java_command(self._jars, "kafka.tools.StorageTool", *arguments, *self._format_options)
        tool = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if tool.returncode:
            raise OSError(f"Apache Kafka could not prepare its folder: {tool.stderr[-1000:]}")

    def _has_started(self) -> bool:
        log = self.log.read_text(errors="replace")
        if self.process.poll() is not None:
            raise OSError(f"Apache Kafka stopped: {log[-1000:]}")
        return "Kafka Server started" in log
