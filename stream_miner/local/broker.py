"""A broker that speaks Kafka's protocol on a loopback port, with controls for causing faults."""

import json
import subprocess
import sys
import threading
from contextlib import ExitStack
from enum import IntEnum
from typing import Self

from confluent_kafka import KafkaError

from stream_miner.errors import RefusedError
from stream_miner.local.processes import tethered

BROKER_ID = 1


class Request(IntEnum):
    """Kafka's numbers for its kinds of request."""

    PRODUCE = 0
    FETCH = 1
    LIST_OFFSETS = 2
    METADATA = 3
    OFFSET_COMMIT = 8
    OFFSET_FETCH = 9
    FIND_COORDINATOR = 10
    JOIN_GROUP = 11
    HEARTBEAT = 12
    INIT_PRODUCER_ID = 22
    ADD_PARTITIONS_TO_TXN = 24
    END_TXN = 26


class LocalBroker:
    """librdkafka's mock cluster in a process of its own, running while entered.

    It keeps the last 5 MiB of each partition, in memory. It does not compact, fence producers or hide
    aborted records, and it cannot create topics for clients: use `create_topic`.
    """

    def __enter__(self) -> Self:
        command = [sys.executable, "-P", "-m", "stream_miner.local.mock_cluster"]
        self._lock = threading.Lock()
        with ExitStack() as stack:
            self.process = stack.enter_context(
                tethered(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
            )
            self.address = self._reply()
            self._control("set_controller_id", BROKER_ID)  # Admin calls hang without a controller.
            self.delay_first_rebalance(0)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def create_topic(self, name: str, partitions: int = 1) -> None:
        self._control("topic_create", name, partitions, 1)

    def delete_topic(self, name: str) -> None:
        self._control("topic_delete", name)

    def delete_records(self, topic: str, partition: int, before_offset: int) -> None:
        """Drop the start of a partition, as retention does."""
        self._control("partition_delete_records", topic, partition, before_offset)

    def advertise(self, port: int) -> None:
        """Send clients to another loopback port, where a proxy stands in front of this broker."""
        self._control("broker_set_host_port", BROKER_ID, "127.0.0.1", port)

    def set_down(self) -> None:
        """Close every connection and accept none until `set_up`. Records are kept."""
        self._control("broker_set_down", BROKER_ID)

    def set_up(self) -> None:
        self._control("broker_set_up", BROKER_ID)

    def set_latency(self, milliseconds: int) -> None:
        self._control("broker_set_rtt", BROKER_ID, milliseconds)

    def fail_next(self, request: Request, *error_codes: int) -> None:
        """Answer the next requests of a kind with these `KafkaError` codes. `_TRANSPORT` disconnects."""
        self._control("push_request_errors_array", request, len(error_codes), error_codes)

    def clear_failures(self, request: Request) -> None:
        self._control("clear_request_errors", request)

    def delay_first_rebalance(self, milliseconds: int) -> None:
        self._control("group_initial_rebalance_delay_ms", milliseconds)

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
