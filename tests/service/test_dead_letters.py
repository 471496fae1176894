"""Dead letters keep all of their record, suit compacted topics, and count once when resent."""

import pytest

from stream_miner.errors import SettingsError
from stream_miner.service import counted_offsets, journal_follower
from stream_miner.service.journal_batch import BatchSource, Resent
from tests.operations.scene import operate
from tests.service.stepping import BASKETS, rules_of

COMPACT = {"cleanup.policy": "compact"}
MAPPING = {"baskets": {"orders": {"items": "products"}}}


@pytest.fixture
def deployment(apache_deployment, monkeypatch):
    monkeypatch.setattr(journal_follower, "CHECKPOINT_SECONDS", 1)  # A copy that is dropped brings no update.
    return apache_deployment


def resent_after_mending(deployment, start_instance):
    """Six baskets without ids are refused, then resent under a mapping that reads them."""
    deployment.produce(
        deployment.transactions_topic,
        [{"products": basket} for basket in BASKETS],
        headers=[("trace", b"\xff"), ("error", None)],
        partition=1,
    )
    instance = start_instance(deployment)
    instance.until(lambda: instance.metric("dead_letters_total") == len(BASKETS))
    instance.stop()
    deployment.configure(events=MAPPING)
    assert "Resent 6 records" in operate(deployment, "dead-letters", "--resend").stderr
    instance = start_instance(deployment)
    instance.until_exact(len(BASKETS))
    return instance


@pytest.mark.parametrize("config", [{}, COMPACT], ids=["plain", "compacted"])
def test_a_resent_record_is_as_it_was_and_in_its_partition(deployment, start_instance, config):
    deployment.broker.create_topic(deployment.dead_letter_topic, 3, config)
    resent_after_mending(deployment, start_instance)
    records = [
        (record.partition(), record.key(), record.value(), record.headers()[:2])
        for record in deployment.records(deployment.transactions_topic)
    ]
    assert sorted(records[6:]) == sorted(records[:6])
    keys = {letter.key() for letter in deployment.records(deployment.dead_letter_topic)}
    assert len(keys) == (6 if config else 1)


@pytest.mark.parametrize("loss", ["emptied", "older export"])
def test_a_resent_basket_counts_once_when_the_inputs_are_read_again(
    deployment, start_instance, redis_server, tmp_path, loss
):
    first = start_instance(deployment)
    first.until(first.instance.ready)
    first.stop()
    operate(deployment, "export", tmp_path / "early.zip")
    instance = resent_after_mending(deployment, start_instance)
    operate(deployment, "dead-letters", "--resend", "--again")
    instance.until_exact(6, ingested=12)
    instance.stop()

    redis_server.client.flushall()
    if loss == "older export":
        assert operate(deployment, "import", tmp_path / "early.zip").exit_code == 0
    start_instance(deployment).until_exact(6, ingested=18)
    assert deployment.rule_counts() == rules_of(BASKETS)


def test_only_a_copy_of_a_record_that_counted_is_dropped():
    counted = counted_offsets.CountedOffsets()
    counted.note(BatchSource("t", "id", {0: (10, 20), 1: (0, 5)}, refused=[(0, 10), (1, 4), (0, 15)]))
    counted = counted_offsets.CountedOffsets(counted.part().arrays())
    origins = [
        ("id", 0, 9),
        ("id", 0, 10),
        ("id", 0, 11),
        ("id", 0, 15),
        ("id", 0, 19),
        ("id", 1, 4),
        ("old", 0, 11),
        ("id", 0, 15),
    ]
    copies = [Resent([row], *origin) for row, origin in enumerate(origins)]
    assert counted.note(BatchSource("t", "id", {0: (20, 28)}, resent=copies)).tolist() == [2, 4, 7]


def test_appends_on_a_compacted_topic_are_dead_letters_until_it_is_mended(deployment, start_instance):
    deployment.create_topics()
    deployment.broker.alter_topic(deployment.transactions_topic, COMPACT)
    lines = [{"id": "o1", "items": [item], "append": True} for item in ("tea", "milk")]
    deployment.send([*lines, {"id": "o2", "items": ["tea", "milk"]}])
    instance = start_instance(deployment)
    instance.until_exact(1)
    instance.until_problem("is compacted")
    assert [letter["key"] for letter in deployment.dead_letters()] == [b"o1", b"o1"]
    assert "`append` is refused" in operate(deployment, "check").stdout

    deployment.broker.alter_topic(deployment.transactions_topic, {"cleanup.policy": "delete"})
    instance.until(lambda: not instance.status()["problems"])
    operate(deployment, "dead-letters", "--resend")
    instance.until_exact(2, ingested=3)
    assert deployment.rule_counts() == rules_of([["tea", "milk"]] * 2)


def test_a_mapping_that_appends_does_not_start_on_a_compacted_topic(deployment, start_instance):
    deployment.create_topics()
    deployment.broker.alter_topic(deployment.transactions_topic, COMPACT)
    deployment.configure(events={"baskets": {"lines": {"preset": "order-lines"}}})
    with pytest.raises(SettingsError, match=r"cleanup\.policy=delete"):
        start_instance(deployment).until(lambda: False)
    assert operate(deployment, "check").exit_code == 1
