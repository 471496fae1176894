"""A broker that speaks Kafka's protocol on a loopback port, for `dev` and `demo`."""

import json
import subprocess
import sys
import threading
from contextlib import ExitStack

from confluent_kafka import KafkaError

from stream_miner.errors import RefusedError
from stream_miner.local.processes import tethered
from stream_miner.local.server import Running


class LocalBroker(Running):
    """librdkafka's mock cluster in a process of its own.

    It keeps the last 5 MiB of each partition, in memory. It does not compact, fence producers or hide
    aborted records, and it cannot create topics for clients: use `create_topic`.
    """

    program: tuple[str, ...] = ("-m", "stream_miner.local.mock_cluster")

    def _set_up(self, stack: ExitStack) -> None:
        command, self._lock = [sys.executable, "-P", *self.program], threading.Lock()
        self.process = stack.enter_context(
            tethered(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        )
        self.address = self._reply()

    def create_topic(self, name: str, partitions: int = 1) -> None:
        self._control("topic_create", name, partitions, 1)

    def _control(self, function: str, *arguments: object) -> None:
        assert self.process.stdin
        with self._lock:
            self.process.stdin.write(f"{json.dumps([function, *arguments])}\n".encode())
            code = int(self._reply())
        if code:
            raise RefusedError(f"The local broker refused {function}{arguments}: {KafkaError(code).str()}")

    def _reply(self) -> str:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return line.decode().strip()
        raise OSError("The local broker stopped.")
