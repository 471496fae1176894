"""`reset`, `accept-gap` and `dead-letters`."""

import json

from tests.operations.scene import BASKETS, expected_rules, operate, prepare, started


def test_reset_asks_first_and_removes_only_its_own(apache_deployment, redis_server):
    deployment, redis = apache_deployment, redis_server.client
    deployment.partitions = 1
    instance = started(deployment)
    assert "is running" in operate(deployment, "reset", "--yes").stderr
    instance.stop()
    assert operate(deployment, "reset", input="n\n").exit_code == 1
    assert deployment.rule_counts() == expected_rules()

    neighbour, foreign = f"{deployment.name}-2:bin:1".encode(), b'[["a"],["b"]]'
    redis.set(neighbour, "kept")
    deployment.produce(deployment.rules_topic, [{"count": 1}], [foreign], headers={"name": "other"})
    result = operate(deployment, "reset", input="y\n")
    assert f"Removed {len(expected_rules())} rules" in result.stderr
    assert redis.keys() == [neighbour]
    assert list(deployment.rules()) == [(frozenset("a"), frozenset("b"))]
    assert not any(
        {record.key(): record.value() for record in deployment.records(deployment.model_topic)}.values()
    )

    # Had the offsets stayed, the dropped baskets would be a gap.
    deployment.produce(deployment.rules_topic, [None], [foreign])
    deployment.broker.delete_records(deployment.transactions_topic, 0, len(BASKETS))
    later = [["shoes", "shirt"]] * 4
    deployment.send(later)
    deployment.start().wait_exact(len(later))
    assert deployment.rule_counts() == expected_rules(later)


def test_reset_notices_an_instance_that_only_ingests(deployment, redis_server):
    prepare(deployment)
    instance = deployment.start("--role", "ingest").wait_ready()
    assert "is running" in operate(deployment, "reset", "--yes").stderr
    assert instance.status()["baskets_ingested"] == len(BASKETS)


def test_a_gap_is_shown_and_the_service_goes_on_once_it_is_accepted(apache_deployment):
    deployment = apache_deployment
    deployment.partitions = 1
    started(deployment).stop()
    assert "no gap" in operate(deployment, "accept-gap").stderr
    lost, later = [["lost"]] * 3, [["shoes", "shirt"]] * 4
    deployment.send(lost)
    deployment.send(later)
    deployment.broker.delete_records(deployment.transactions_topic, 0, len(BASKETS + lost))
    instance = deployment.start()
    for command in ("status", "check"):
        result = operate(deployment, command)
        assert result.exit_code == 1
        assert "partition 0 has a gap: 3 records are lost" in result.stdout

    assert "goes on at offset 9" in operate(deployment, "accept-gap").stderr
    instance.wait_exact(len(BASKETS + later))
    assert deployment.rule_counts() == expected_rules(BASKETS + later)


def test_dead_letters_are_listed_once_and_resent_once(deployment):
    def dead_letter(topic, offset, error, value):
        headers = {"topic": topic, "partition": "0", "offset": str(offset), "error": error}
        deployment.produce(deployment.dead_letter_topic, [value], [b"\xff"], headers=headers)

    def resent():
        return [(record.key(), record.value()) for record in deployment.records(topic)]

    deployment.create_topics()
    topic = deployment.transactions_topic
    for _ in range(2):  # As a crash would repeat it.
        dead_letter(topic, 1, "The time is too far ahead.", b'{"items": ["tea"]}')
    dead_letter(topic, 2, "Not JSON.", b"\x1b[2J[red]\xfe")
    dead_letter(deployment.taxonomy_topic + "-of-another", 1, "Not ours.", b"{}")

    listed = [
        json.loads(line)
        for line in operate(deployment, "dead-letters", "--format", "jsonl").stdout.splitlines()
    ]
    assert [(letter["at"], letter["value"]) for letter in listed] == [
        (f"{topic}:0:1", '{"items": ["tea"]}'),
        (f"{topic}:0:2", "\x1b[2J[red]\\xfe"),
    ]
    assert r"\x1b[2J[red]\xfe" in operate(deployment, "dead-letters").stdout

    assert "Resent 1 record" in operate(deployment, "dead-letters", "--resend", "--error", "too far").stderr
    assert "Passed over 1" in operate(deployment, "dead-letters", "--resend", "--at", f"{topic}:0:1").stderr
    assert resent() == [(b"\xff", b'{"items": ["tea"]}')]
    assert "Resent 2 records" in operate(deployment, "dead-letters", "--resend", "--again").stderr
    assert len(resent()) == 3
