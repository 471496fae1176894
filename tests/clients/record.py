"""Writes clients/recordings anew, from the real service on Apache Kafka: `python -m tests.clients.record`."""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

from stream_miner.local.processes import wait_for
from stream_miner.local.redis_server import LocalRedis
from tests.apache_kafka import running_apache_kafka
from tests.clients import bakery
from tests.deployment import Deployment

FOLDER = Path(__file__).resolve().parents[2] / "clients" / "recordings"
PARTITIONS = {"rules": 3, "model": 2}
COMPACT_AT_ONCE = {"segment.ms": "100", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "0"}


class Record(NamedTuple):
    """A line of a recording. A tombstone's value is empty, and so is the version of a record without one."""

    topic: str
    partition: str
    version: str
    key: str
    value: str


def main():
    with (
        running_apache_kafka() as kafka,
        LocalRedis() as redis,
        tempfile.TemporaryDirectory() as folder,
        Deployment(kafka, redis.url, Path(folder)) as deployment,
    ):
        topics = {"rules": deployment.rules_topic, "model": deployment.model_topic}
        for topic, name in topics.items():
            kafka.create_topic(name, PARTITIONS[topic], {"cleanup.policy": "compact"})
        write_expected(run_bakery(deployment))
        write_records("full.tsv", dump(deployment, topics))
        for name in topics.values():
            kafka.alter_topic(name, COMPACT_AT_ONCE)
        write_records("compacted.tsv", wait_for(lambda: dump_if_compacted(deployment, topics), "compaction"))


def run_bakery(deployment):
    """Take each step and wait for its version. Returns each version's number with the oracle's answers."""
    deployment.partitions = 1
    deployment.configure(mining=bakery.MINING, publish={"measures": ["jaccard"]})
    deployment.change(bakery.TAXONOMY)
    instance, versions = deployment.start().wait_ready(), [{"version": 0}]
    for step, oracle in zip(bakery.STEPS, bakery.oracle_after_each_step(), strict=True):
        if "baskets" in step:
            deployment.send(step["baskets"])
        else:
            deployment.change(step["changes"])

        def new_version(baskets=oracle.baskets):
            version = instance.wait_exact(baskets)["model"]["version"]
            return version > versions[-1]["version"] and version

        version = instance.wait_for(new_version, "the step's version")
        versions.append({"version": version} | bakery.answers(oracle))
    assert instance.stop() == 0
    return versions[1:]


def dump(deployment, topics):
    """Each partition's records, in order."""
    return [
        Record(
            topic,
            str(record.partition()),
            dict(record.headers() or ()).get("version", b"").decode(),
            record.key().decode(),
            (record.value() or b"").decode(),
        )
        for topic, name in topics.items()
        for record in sorted(deployment.records(name), key=lambda record: record.partition())
    ]


def dump_if_compacted(deployment, topics):
    # Only a new record closes the active segment. Readers must pass over these, as no miner wrote them.
    for topic, name in topics.items():
        for partition in range(PARTITIONS[topic]):
            deployment.produce(name, [b"closes a segment"], ["filler"], partition=partition)
    records = dump(deployment, topics)
    ours = [record for record in records if record.version]
    return len({record.key for record in ours if record.value}) == len(ours) and records


def write_records(name, records):
    lines = ["\t".join(record).rstrip("\t") + "\n" for record in [Record._fields, *records]]
    (FOLDER / name).write_text("".join(lines), "utf-8")


def write_expected(versions):
    expected = {"baskets": bakery.BASKETS, "nodes": bakery.NODES, "versions": versions}
    (FOLDER / "expected.json").write_text(to_json(expected) + "\n", "utf-8")


def to_json(value, depth=0):
    """JSON with a line for each rule and each look-up."""
    if depth == 4 or not value or not isinstance(value, dict | list) or len(str(value)) < 80:
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, dict):
        brackets, parts = "{}", [f"{to_json(key)}: {to_json(each, depth + 1)}" for key, each in value.items()]
    else:
        brackets, parts = "[]", [to_json(each, depth + 1) for each in value]
    lines = ",\n".join(" " * (depth + 1) + part for part in parts)
    return f"{brackets[0]}\n{lines}\n{' ' * depth}{brackets[1]}"


if __name__ == "__main__":
    main()
