"""The embedded broker with controls for causing faults. As a program, this file is its process."""

import ctypes
from ctypes import c_char_p, c_int, c_int16, c_int64, c_size_t, c_void_p
from enum import IntEnum

from confluent_kafka import cimpl

from stream_miner.local.broker import LocalBroker
from stream_miner.local.mock_cluster import BROKER_ID, serve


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


class FaultyBroker(LocalBroker):
    program = (__file__,)

    def delete_topic(self, name):
        self._control("topic_delete", name)

    def delete_records(self, topic, partition, before_offset):
        """Drop the start of a partition, as retention does."""
        self._control("partition_delete_records", topic, partition, before_offset)

    def advertise(self, port):
        """Send clients to another loopback port, where a proxy stands in front of this broker."""
        self._control("broker_set_host_port", BROKER_ID, "127.0.0.1", port)

    def set_down(self):
        """Close every connection and accept none until `set_up`. Records are kept."""
        self._control("broker_set_down", BROKER_ID)

    def set_up(self):
        self._control("broker_set_up", BROKER_ID)

    def set_latency(self, milliseconds):
        self._control("broker_set_rtt", BROKER_ID, milliseconds)

    def fail_next(self, request, *error_codes):
        """Answer the next requests of a kind with these `KafkaError` codes. `_TRANSPORT` disconnects."""
        self._control("push_request_errors_array", request, len(error_codes), error_codes)

    def clear_failures(self, request):
        self._control("clear_request_errors", request)

    def delay_first_rebalance(self, milliseconds):
        self._control("group_initial_rebalance_delay_ms", milliseconds)


class IntArray:
    @staticmethod
    def from_param(values):
        return (c_int * len(values))(*values)


# The result of each function, and its arguments after the cluster, where ctypes' defaults are wrong.
SIGNATURES = {
    "partition_delete_records": (c_int, [c_char_p, c_int, c_int64]),
    "broker_set_host_port": (None, [c_int, c_char_p, c_int]),
    "push_request_errors_array": (None, [c_int16, c_size_t, IntArray]),
    "clear_request_errors": (None, [c_int16]),
    "group_initial_rebalance_delay_ms": (None, [c_int]),
}

if __name__ == "__main__":
    library = ctypes.CDLL(cimpl.__file__)
    for name, (result, arguments) in SIGNATURES.items():
        function = getattr(library, f"rd_kafka_mock_{name}")
        function.restype, function.argtypes = result, [c_void_p, *arguments]
    serve(library)
