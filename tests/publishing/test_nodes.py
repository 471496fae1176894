import json
from dataclasses import replace
from zlib import crc32

from stream_miner.publishing.nodes import NodeRecords, NodeWriter
from tests.histories import CORRECTED
from tests.publishing.shops import Publisher, as_read, clothes_shop, models_of_history, pairs

MARKER = b'["version"]'


def summary(values):
    return len(values), sum(map(crc32, values)) % 2**32


def test_the_topic_equals_the_taxonomy_and_the_marker_sums_up_both_topics():
    for seed in range(10):
        publisher, topic = Publisher(), {}
        for model in models_of_history(seed, replace(CORRECTED, ignore=True)):
            records = publisher.publish(model).model_records
            assert all(topic.get(key) != value for key, value in records)
            topic |= dict(records)
            marker = json.loads(topic.pop(MARKER))

            ignored = model.settings.ignore
            assert {tuple(json.loads(key)): json.loads(value) for key, value in topic.items()} == {
                ("node", node.id): {
                    "id": node.id,
                    "name": node.name,
                    "parents": list(node.parents),
                    "counted": not node.deleted and node.id not in ignored,
                    "retired": node.retired,
                }
                for node in model.catalogue.nodes()
            }
            assert (marker["baskets"], marker["exact"]) == (model.baskets, model.exact)
            assert (marker["rules"], marker["rules_checksum"]) == summary(publisher.topic.values())
            assert (marker["nodes"], marker["nodes_checksum"]) == summary(topic.values())


def test_a_successor_sends_only_what_differs():
    first = Publisher().publish(clothes_shop().update())
    successor, junk = NodeWriter(), [(b'["node","ghost"]', b"{}"), (b'["node","shirt"]', b"junk")]
    successor.read(0, as_read(first.model_records + junk))

    records = dict(pairs(successor.update(NodeRecords(clothes_shop().update().catalogue), first.marker)))

    assert records.keys() == {b'["node","ghost"]', b'["node","shirt"]', MARKER}
    assert records[b'["node","ghost"]'] is None
    assert records[MARKER] == dict(first.model_records)[MARKER]


def test_a_node_that_retention_dropped_is_sent_again():
    publisher, model = Publisher(), clothes_shop().update()
    sent = publisher.publish(model).model_records
    publisher.node_writer.read(0, as_read(sent))
    publisher.node_writer.lose(0, start=1, unread=False)

    assert [key for key, _ in publisher.publish(model).model_records] == [sent[0][0], MARKER]
