"""What becomes of each kind of record, on each broker."""

import json
import logging

from stream_miner.service.logs import REPEATS, Throttle
from tests.service.stepping import BASKETS, hurry, rules_of

GOOD = b'{"items": ["tea", "milk"]}'
BAD = [
    b'{"items": ["\\ud83d"]}',
    b'{"items": ["te',
    GOOD + b"," + GOOD,
    b'{"items": "milk"}',
    b"\0\0\0\0\7{}",
]


def test_bad_records_become_dead_letters_and_their_neighbours_count(deployment, start_instance):
    deployment.partitions = 1
    values = [GOOD, None, *(value for bad in BAD for value in (bad, GOOD))]
    keys = [b"\xff%d" % index for index in range(len(values))]
    deployment.produce(deployment.transactions_topic, values, keys)
    instance = start_instance(deployment)
    instance.until_exact(1 + len(BAD))

    letters = sorted(deployment.dead_letters(), key=lambda letter: int(letter["offset"]))
    offsets = [values.index(bad) for bad in BAD]
    assert [(letter["key"], letter["value"]) for letter in letters] == [
        (keys[at], values[at]) for at in offsets
    ]
    assert [(letter["topic"], letter["partition"], letter["offset"]) for letter in letters] == [
        (deployment.transactions_topic, "0", str(offset)) for offset in offsets
    ]
    assert "Schema Registry" in letters[-1]["error"]
    assert "format" in letters[-1]["error"]
    assert (instance.metric("null_records_total"), instance.metric("dead_letters_total")) == (1, len(BAD))


def test_a_refused_change_is_a_dead_letter_once_and_changes_nothing(deployment, start_instance):
    cycle = [{"op": "insert", "id": "jam", "parent": "food"}, {"op": "move", "id": "drink", "parent": "tea"}]
    deployment.change({"op": "insert", "id": "tea", "parent": "drink"}, cycle)
    deployment.send(BASKETS)
    for _ in range(2):
        instance = start_instance(deployment)
        instance.until_exact(len(BASKETS))
        instance.stop()
    assert deployment.rule_counts() == rules_of(BASKETS, taxonomy=[("tea", "drink")])
    [letter] = deployment.dead_letters()
    assert (json.loads(letter["value"]), letter["offset"]) == (cycle, "1")
    assert "cycle" in letter["error"]


def test_a_dead_letter_is_cut_only_if_too_large_to_send(deployment, start_instance):
    hurry(deployment, **{"message.max.bytes": 10_000})
    values = [b"x" * 9_000, b"y" * 50_000]
    deployment.produce(deployment.transactions_topic, [*values, GOOD])
    start_instance(deployment).until_exact(1)
    whole, cut = sorted(letter["value"] for letter in deployment.dead_letters())
    assert whole == values[0]
    assert 4_000 < len(cut) < 10_000
    assert values[1].startswith(cut)


def test_a_flood_of_bad_records_stalls_nothing_and_floods_no_log(local_deployment, start_instance, caplog):
    caplog.handler.addFilter(throttle := Throttle())
    instance = start_instance(local_deployment)
    for wave in range(1, 7):
        local_deployment.produce(local_deployment.transactions_topic, [b"junk %d" % wave] * 3_000 + [GOOD])
        instance.until(lambda wave=wave: instance.status()["baskets_ingested"] == wave)
    caplog.handler.removeFilter(throttle)
    assert len(local_deployment.dead_letters()) == 18_000
    lines = [
        record for record in caplog.records if record.levelno >= logging.WARNING and "Dead" in record.msg
    ]
    assert 1 <= len(lines) <= REPEATS + 2  # The throttle's period may end on the way.
