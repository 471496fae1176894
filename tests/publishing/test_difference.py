import json
import random
import sys
from fractions import Fraction

import pytest

from stream_miner import Miner
from stream_miner.publishing.difference import RuleWriter
from tests.histories import CORRECTED
from tests.publishing.shops import Publisher, as_read, clothes_shop, key_of, models_of_history, pairs

BOOTS = key_of(["outerwear"], ["boots"])


def keys_to_send(model, topic, tolerance):
    """The rule for sending, as the documentation words it, one rule at a time and in fractions."""

    def measures(count, antecedent, consequent, baskets):
        return (
            Fraction(count, baskets),
            Fraction(count, antecedent),
            Fraction(count * baskets, antecedent * consequent),
        )

    counts = [tuple(map(int, row)) for row in zip(*model.rules.counts.take(model.rules.order), strict=True)]
    for rule, now in zip(model.rules, counts, strict=True):
        key = key_of(rule.antecedent, rule.consequent)
        if key not in topic:
            yield key
            continue
        last = json.loads(topic[key])
        then = (last["count"], last["antecedent_count"], last["consequent_count"], last["baskets"])
        moved = any(abs(a - b) > tolerance * b for a, b in zip(measures(*now), measures(*then), strict=True))
        if (
            moved
            or (not tolerance and now != then)
            or last["names"] != rule.names
            or model.exact > last["exact"]
        ):
            yield key


def records(writer, model, version=99):
    return dict(pairs(writer.update(model.rules, version, model.exact)))


def read_all(writer, some_records):
    writer.read(0, as_read(some_records))


def edited(value, **fields):
    return json.dumps(json.loads(value) | fields, separators=",:").encode()


@pytest.fixture
def settled():
    """A publisher that has sent a model and read its echoes, and that model."""
    publisher, model = Publisher(), clothes_shop().update()
    read_all(publisher.writer, publisher.publish(model).rule_records)
    return publisher, model


@pytest.mark.parametrize("tolerance", ["0", "0.01", "0.1"])
def test_random_histories_send_just_what_the_rule_for_sending_says(tolerance):
    for seed in range(8):
        publisher, chance, unread = Publisher(float(tolerance)), random.Random(seed), []
        for model in models_of_history(seed, CORRECTED):
            before = publisher.topic
            sent = publisher.publish(model).rule_records
            current = {key_of(rule.antecedent, rule.consequent) for rule in model.rules}

            assert sorted(key for key, value in sent if value) == sorted(
                keys_to_send(model, before, Fraction(tolerance))
            )
            assert sorted(key for key, value in sent if not value) == sorted(before.keys() - current)
            assert publisher.writer.checksum().size == len(current)

            unread += as_read(sent, publisher.writer.last_version)
            read = chance.randint(0, len(unread))
            publisher.writer.read(0, unread[:read])
            assert not (publisher.writer.disturbed)
            unread = unread[read:]
            if chance.random() < 0.2:  # Another miner takes over.
                publisher.writer, unread = RuleWriter(float(tolerance)), []
                read_all(publisher.writer, publisher.topic.items())


def test_a_move_of_just_the_tolerance_is_not_sent_but_moves_add_up():
    miner, publisher = Miner(min_support=0.01, window_baskets=1000), Publisher(0.01)
    miner.add([["z"]] * 100 + [["p", "q"]] * 100 + [["z"]] * 800)
    publisher.publish(miner.update())

    miner.add([["p", "q"]])
    assert publisher.publish(miner.update()).rule_records == []
    miner.add([["p", "q"]])
    assert [json.loads(value)["count"] for _, value in publisher.publish(miner.update()).rule_records] == [
        102,
        102,
    ]


def test_a_rule_last_sent_as_an_estimate_is_sent_at_an_exact_update(settled):
    publisher, model = settled
    writer, estimated = RuleWriter(0.5), publisher.topic[BOOTS].replace(b"true", b"false")
    read_all(writer, (publisher.topic | {BOOTS: estimated}).items())
    assert list(writer.update(model.rules, 98, exact=False)) == []

    assert records(writer, model).keys() == {BOOTS}


def test_a_successor_with_further_measures_sends_every_rule_again(settled):
    publisher, model = settled
    successor = RuleWriter(0.5, ["jaccard"])
    read_all(successor, publisher.topic.items())
    assert records(successor, model).keys() == publisher.topic.keys()


def test_a_rule_keeps_the_version_in_which_it_entered_across_a_takeover():
    miner, publisher, successor = clothes_shop(), Publisher(), RuleWriter(0)
    read_all(successor, publisher.publish(miner.update(), version=5).rule_records)
    miner.change({"op": "rename", "id": "boots", "name": "Hiking boots"})

    assert successor.last_version == 5
    rule = json.loads(records(successor, miner.update(), version=6)[BOOTS])

    assert (rule["since"], rule["version"]) == (5, 6)


def test_late_and_repeated_echoes_change_nothing():
    miner, publisher = clothes_shop(), Publisher()
    first = publisher.publish(miner.update()).rule_records
    miner.add([["jacket", "boots"]])
    model = miner.update()
    second = publisher.publish(model).rule_records

    for echoes in (first, first, second, second):
        read_all(publisher.writer, echoes)
        assert not publisher.writer.disturbed
        assert records(publisher.writer, model) == {}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda value: None,
        lambda value: edited(value, count=1),
        lambda value: edited(value, confidence=0.9),
        lambda value: edited(value, antecedent=["shirt"]),
        lambda value: edited(value, names={}),
        lambda value: edited(value, version=2**63),
        lambda value: value[:-5],
        lambda value: b"",
        lambda value: b'{"antecedent": ["\xff"]}',
        lambda value: b'{"x": ' + b"[" * 100_000,
    ],
)
def test_a_late_record_or_junk_under_a_live_key_is_overwritten(settled, spoil):
    publisher, model = settled
    read_all(publisher.writer, [(BOOTS, spoil(publisher.topic[BOOTS]))])

    assert publisher.writer.disturbed
    [(key, value)] = publisher.publish(model).rule_records
    assert (key, json.loads(value)["count"], json.loads(value)["version"]) == (BOOTS, 2, 2)
    assert not publisher.writer.disturbed


def test_a_late_record_that_the_miners_own_then_overwrites_needs_no_repair():
    publisher, model = Publisher(), clothes_shop().update()
    sent = publisher.publish(model).rule_records
    read_all(publisher.writer, [(BOOTS, edited(publisher.topic[BOOTS], count=1)), *sent])

    assert not publisher.writer.disturbed


def test_a_rule_that_the_model_lacks_gets_a_tombstone_and_keys_of_other_shapes_are_left(settled):
    publisher, model = settled
    read_all(publisher.writer, [(None, b"x"), (b"probe", b"x"), (b'[["gone"],["too"]]', None)])
    assert not publisher.writer.disturbed

    read_all(publisher.writer, [(b'[["old"],["rule"]]', b"{}")])

    assert records(publisher.writer, model) == {b'[["old"],["rule"]]': None}


def test_what_retention_dropped_is_sent_again(settled):
    publisher, model = settled
    publisher.writer.lose(1, start=100, unread=False)
    assert not publisher.writer.disturbed

    publisher.writer.lose(0, start=2, unread=False)

    assert publisher.writer.disturbed
    assert records(publisher.writer, model).keys() == set(list(publisher.topic)[:2])


def test_a_dropped_rule_that_stops_holding_still_gets_a_tombstone(settled):
    publisher, _ = settled
    publisher.writer.lose(0, start=100, unread=False)

    assert records(publisher.writer, Miner().update()) == dict.fromkeys(publisher.topic)


def test_rules_whose_echoes_were_dropped_unread_are_sent_again():
    publisher, model = Publisher(), clothes_shop().update()
    read_all(publisher.writer, publisher.publish(model).rule_records[:1])
    publisher.writer.lose(0, start=0, unread=True)

    assert records(publisher.writer, model).keys() == set(list(publisher.topic)[1:])


def test_unchanged_rules_make_no_python_objects():
    miner, publisher = Miner(min_support=1, max_length=2), Publisher()
    miner.add([list(range(150))])
    model = miner.update()
    assert len(publisher.publish(model).rule_records) == 150 * 149
    most_blocks = before = sys.getallocatedblocks()

    def watch(*_):
        nonlocal most_blocks
        most_blocks = max(most_blocks, sys.getallocatedblocks())

    sys.setprofile(watch)
    try:
        sent = records(publisher.writer, model)
    finally:
        sys.setprofile(None)

    assert sent == {}
    assert most_blocks - before < len(model.rules) / 10


def test_the_rows_of_rules_that_have_left_are_freed():
    miner, publisher = Miner(min_support=0.5, window_baskets=2), Publisher()
    for turn in range(30):
        miner.add([[f"a{turn}", f"b{turn}"], ["staying", "too"]])
        sent = publisher.publish(miner.update()).rule_records
        assert len(sent) == 4
        publisher.writer.read(0, as_read(sent, publisher.writer.last_version))

    assert len(publisher.writer.keys) == 6
