"""Labels and times from Kafka to the stored history, and the dead letters past the limit on values."""

import json

import numpy as np
import pytest

from stream_miner import Miner
from stream_miner.kafka.topics import Extent
from stream_miner.kafka.writing import Original
from stream_miner.messages.baskets import batch_of_messages
from stream_miner.mining.history import labels
from stream_miner.service.applier import read_journal
from stream_miner.service.journal_batch import BatchSource, JournalBatch, Resent
from stream_miner.service.label_limit import as_received, within_label_limits
from tests.mining.stored import unpacked_bytes
from tests.mining.stored_labels import times_and_labels
from tests.operations.scene import operate

NAMES = ["store", "channel"]


@pytest.fixture(autouse=True)
def three_values(monkeypatch):
    monkeypatch.setattr(labels, "MAX_LABEL_VALUES", 3)


def order(number, store, **fields):
    return {"id": f"o{number}", "items": ["tea", "milk"], "ts": number, "store": store, **fields}


def history_of(instance):
    return times_and_labels(read_journal(instance.store, instance.settings)[0].engine)


@pytest.mark.parametrize("window", [{}, {"window_baskets": 100}], ids=["no window", "window"])
def test_a_record_past_the_limit_is_a_dead_letter_that_counts_once_there_is_room(
    apache_deployment, start_instance, redis_server, tmp_path, window
):
    deployment = apache_deployment
    deployment.configure(mining={"labels": ["store"], **window})
    instance = start_instance(deployment)
    excess = b'{"note": "as sent",  "items": ["jam"], "ts": 4, "store": "d"}'
    orders = [order(1, "secret"), order(2, "b"), order(3, 12), excess, order(5, "b"), order(6, None)]
    deployment.produce(deployment.transactions_topic, orders, partition=1, headers=[("trace", b"1")])
    instance.until_exact(5, ingested=6)
    [letter] = deployment.records(deployment.dead_letter_topic)
    headers = dict(letter.headers())
    assert (letter.value(), headers["original.trace"], headers["offset"]) == (excess, b"1", b"3")
    assert b"The label `store` would have more than 3 distinct values" in headers["error"]

    deployment.produce(deployment.transactions_topic, [{"id": "o1", "deleted": True}], partition=1)
    instance.until_exact(4, ingested=7)
    operate(deployment, "dead-letters", "--resend")
    instance.until_exact(5, ingested=8)
    stores = [(2000, {"store": "b"}), (3000, {"store": "12"}), (5000, {"store": "b"}), (6000, {})]
    assert history_of(instance) == (expected := [*stores, (4000, {"store": "d"})])
    instance.stop()

    deployment.configure(mining={"labels": [], **window})  # No configuration loses what is stored.
    assert operate(deployment, "export", tmp_path / "state.zip").exit_code == 0
    assert b"secret" not in unpacked_bytes(tmp_path / "state.zip")
    redis_server.client.flushall()
    assert operate(deployment, "import", tmp_path / "state.zip").exit_code == 0
    assert history_of(instance) == expected


def test_a_record_is_refused_whole_and_takes_no_room():
    miner = Miner(labels=NAMES)
    miner.add([order(1, "live", channel="a"), order(2, None, channel="b"), order(3, None, channel="c")])
    waiting = batch_of_messages([order(4, "waiting"), order(5, "live")], NAMES)
    records = [
        [order(10, "x"), order(11, "y")],
        [order(12, "x", channel="d")],
        [order(13, "z"), order(14, "z"), order(15, "waiting")],
        [order(16, "x")],
        [order(17, "live", channel="a")],
    ]
    offsets = [offset for offset, own in enumerate(records) for _ in own]
    resent = [Resent([6], "id", 0, 1), Resent([7], "id", 0, 2)]
    source = BatchSource(
        "t", "id", {0: (0, 6)}, [(0, 5)], resent, [(("t", 0), Extent("id", 0, 6))], [0] * 8, offsets
    )
    baskets = batch_of_messages([message for own in records for message in own], NAMES)
    batch = JournalBatch(baskets, [], source, np.zeros(8, np.int32))

    kept, letters = within_label_limits(batch, miner.engine.history.labels, [waiting])
    assert kept.baskets.ids.tolist() == ["o13", "o14", "o15", "o17"]
    assert len(kept.partitions) == 4
    assert kept.source.refused == [(0, 0), (0, 1), (0, 3), (0, 5)]
    assert kept.source.resent == [Resent([3], "id", 0, 2)]
    assert [(original.offset, "`channel`" in cause) for original, cause in letters] == [
        (0, False),
        (1, True),
        (3, False),
    ]
    assert json.loads(letters[2][0].value)["store"] == "x"


def test_a_record_that_has_left_its_topic_is_sent_as_it_was_read(apache_deployment, start_instance):
    context, topic = start_instance(apache_deployment).context, apache_deployment.transactions_topic
    apache_deployment.produce(topic, [b"another record"], partition=0)
    stand_in = Original(topic, 0, 0, b"o1", b'{"items": []}', topic_id="of an earlier topic")
    [(original, cause)] = as_received(context, [(stand_in, "Too many.")])
    assert original == stand_in
    assert cause.startswith("Too many. The record has left its topic")
