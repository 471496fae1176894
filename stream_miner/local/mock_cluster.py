"""The process behind `LocalBroker`: hosts librdkafka's mock cluster.

It prints the cluster's address. Then each line of input is a JSON list, the name of a function of
rdkafka_mock.h and its arguments, and is answered with a line holding the error code.
"""

import ctypes
import json
import sys
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p

from confluent_kafka import cimpl

PRODUCER = 0

# Each function's result, and its arguments after the cluster.
CONTROLS: dict[str, tuple[type | None, list[type]]] = {
    "topic_create": (c_int, [c_char_p, c_int, c_int]),
    "topic_delete": (c_int, [c_char_p]),
    "partition_delete_records": (c_int, [c_char_p, c_int, c_int64]),
    "broker_set_down": (c_int, [c_int]),
    "broker_set_up": (c_int, [c_int]),
    "broker_set_rtt": (c_int, [c_int, c_int]),
    "broker_set_host_port": (None, [c_int, c_char_p, c_int]),
    "push_request_errors_array": (None, [ctypes.c_int16, c_size_t, ctypes.POINTER(c_int)]),
    "clear_request_errors": (None, [ctypes.c_int16]),
    "group_initial_rebalance_delay_ms": (None, [c_int]),
    "set_controller_id": (None, [c_int]),
}


def as_c(value: str | int | list[int]) -> object:
    if isinstance(value, list):
        return (c_int * len(value))(*value)
    return value.encode() if isinstance(value, str) else value


def serve() -> None:
    # Looking a symbol up in the extension also searches the librdkafka that it is linked to.
    library = ctypes.CDLL(cimpl.__file__)
    library.rd_kafka_conf_new.restype = c_void_p
    library.rd_kafka_new.restype = c_void_p
    library.rd_kafka_mock_cluster_new.restype = c_void_p
    library.rd_kafka_mock_cluster_bootstraps.restype = c_char_p

    config = c_void_p(library.rd_kafka_conf_new())
    library.rd_kafka_conf_set(config, b"log_level", b"3", None, c_size_t(0))
    host = c_void_p(library.rd_kafka_new(PRODUCER, config, None, c_size_t(0)))
    cluster = c_void_p(library.rd_kafka_mock_cluster_new(host, 1))
    print(library.rd_kafka_mock_cluster_bootstraps(cluster).decode(), flush=True)

    for line in sys.stdin:
        name, *arguments = json.loads(line)
        function = library[f"rd_kafka_mock_{name}"]
        result, types = CONTROLS[name]
        function.restype, function.argtypes = result, [c_void_p, *types]
        print(function(cluster, *map(as_c, arguments)) or 0, flush=True)


if __name__ == "__main__":
    serve()
