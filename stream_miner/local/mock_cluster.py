"""The process behind `LocalBroker`: hosts librdkafka's mock cluster.

It prints the cluster's address. Then each line of input is a JSON list, the name of a function of
rdkafka_mock.h and its arguments, and is answered with a line holding the error code.
"""

import ctypes
import json
import sys
from ctypes import c_char_p, c_size_t, c_void_p

from confluent_kafka import cimpl

PRODUCER = 0
BROKER_ID = 1


def serve(library: ctypes.CDLL) -> None:
    library.rd_kafka_conf_new.restype = c_void_p
    library.rd_kafka_new.restype = c_void_p
    library.rd_kafka_mock_cluster_new.restype = c_void_p
    library.rd_kafka_mock_cluster_bootstraps.restype = c_char_p

    config = c_void_p(library.rd_kafka_conf_new())
    library.rd_kafka_conf_set(config, b"log_level", b"3", None, c_size_t(0))
    host = c_void_p(library.rd_kafka_new(PRODUCER, config, None, c_size_t(0)))
    cluster = c_void_p(library.rd_kafka_mock_cluster_new(host, 1))
    library.rd_kafka_mock_set_controller_id(cluster, BROKER_ID)  # Admin calls hang without a controller.
    library.rd_kafka_mock_group_initial_rebalance_delay_ms(cluster, 0)
    print(library.rd_kafka_mock_cluster_bootstraps(cluster).decode(), flush=True)

    for line in sys.stdin:
        name, *arguments = json.loads(line)
        encoded = (each.encode() if isinstance(each, str) else each for each in arguments)
        print(getattr(library, f"rd_kafka_mock_{name}")(cluster, *encoded) or 0, flush=True)


if __name__ == "__main__":
    # Looking a symbol up in the extension also searches the librdkafka that it is linked to.
    serve(ctypes.CDLL(cimpl.__file__))
