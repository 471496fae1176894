"""The main job on Apache Kafka: FoodMart through `send` and `run`, with changes and faults, to readers."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from confluent_kafka import IsolationLevel, TopicPartition
from confluent_kafka.admin import OffsetSpec

from tests import data
from tests.clients.answers import expected_answers
from tests.clients.readers import python_reader
from tests.oracle import Oracle

TAXONOMY = "foodmart/taxonomy.csv"
MOVE = {"op": "move", "id": "Snack Foods (category)", "parent": ["Drink", "Food"]}
INSERT = {"op": "insert", "id": "Chilled", "parent": "Food", "children": ["Frozen Foods", "Deli"]}
DELETE = [{"op": "delete", "id": "Produce"}, {"op": "delete", "id": "Household"}]
RESTORE = {"op": "insert", "id": "Produce", "children": ["Fresh Vegetables", "Fresh Fruit"]}
RETIRE = {"op": "retire", "id": "Canned Foods"}
NODES = ["Chilled", "Produce", "Household", "Canned Foods", "Snack Foods (category)", "never seen"]


@pytest.fixture
def broker(apache_kafka):
    return apache_kafka


class Job:
    """A deployment of two instances, and an oracle that is told all that the deployment is."""

    def __init__(self, deployment):
        self.deployment, self.oracle = deployment, Oracle(data.edges(TAXONOMY))
        self._renames = count(1)
        deployment.partitions = 4
        deployment.configure(wave={"base_length": 1000}, lease={"seconds": 3})
        self.instances = [deployment.start(), deployment.start()]

    def send(self, messages, *options):
        file = self.deployment.folder / "baskets.jsonl"
        file.write_text("".join(json.dumps(message) + "\n" for message in messages))
        result = self.deployment.command("send", file, *options)
        assert result.returncode == 0, result.stderr
        self.oracle.add(messages)

    def change(self, change):
        self.deployment.change(change)
        self.oracle.change(change)

    def make_a_large_version(self):
        """Hundreds of rules name Food, and a new name sends them all again."""
        self.change({"op": "rename", "id": "Food", "name": f"Food, edition {next(self._renames)}"})

    def miner_and_standby(self):
        def roles():
            mining = [instance.status()["mining"] for instance in self.instances]
            return sum(mining) == 1 and (self.instances if mining[0] else self.instances[::-1])

        return self.instances[0].wait_for(roles, "one miner")

    def end_offset(self, topic, isolation=IsolationLevel.READ_UNCOMMITTED):
        request = {TopicPartition(topic, 0): OffsetSpec.latest()}
        [answer] = self.deployment.broker.admin.list_offsets(request, isolation_level=isolation).values()
        return answer.result().offset

    def open_offsets(self):
        """The offsets of the rules topic from the start of an open transaction on."""
        topic = self.deployment.rules_topic
        end = self.end_offset(topic)
        return range(self.end_offset(topic, IsolationLevel.READ_COMMITTED), end)

    def freeze_the_miner_in_mid_version(self):
        """Returns the frozen instance, the other one, and the offsets of the unfinished version."""
        for _ in range(30):
            miner, standby = self.miner_and_standby()
            self.make_a_large_version()
            deadline = time.monotonic() + 5
            while not self.open_offsets() and time.monotonic() < deadline:
                pass  # A transaction is open for milliseconds, so there is no time to sleep.
            miner.process.send_signal(signal.SIGSTOP)
            time.sleep(0.5)  # For a commit that was on its way.
            if offsets := self.open_offsets():
                return miner, standby, offsets
            miner.process.send_signal(signal.SIGCONT)
        pytest.fail("The miner was never caught in mid-version.")

    def offsets(self, topic):
        return {record.offset() for record in self.deployment.records(topic)}


@pytest.mark.timeout(600)
def test_both_readers_equal_the_oracle_after_changes_a_fenced_miner_a_kill_and_compaction(
    deployment, open_java_reader
):
    messages, job = data.messages("foodmart"), Job(deployment)
    first, second, third = messages[:20_000], messages[20_000:40_000], messages[40_000:]
    address, outputs = deployment.broker.address, (deployment.rules_topic, deployment.model_topic)

    job.send(first, "--taxonomy", data.data_path(TAXONOMY))
    for instance in job.instances:
        instance.wait_exact(len(first))
    # With the service's settings, so small a topic closes a segment only after a minute.
    deployment.broker.alter_topic(
        deployment.model_topic, {"segment.ms": "100", "min.cleanable.dirty.ratio": "0"}
    )
    early_offsets = {topic: job.offsets(topic) for topic in outputs}

    with open_java_reader(address, deployment.rules_topic) as witness, ThreadPoolExecutor() as pool:
        assert witness.version()
        job.change(MOVE)

        frozen, successor, unfinished = job.freeze_the_miner_in_mid_version()
        job.change(INSERT)
        sending = pool.submit(job.send, second)
        successor.wait_for(lambda: max(job.offsets(deployment.rules_topic)) > unfinished[-1], "a takeover")
        frozen.process.send_signal(signal.SIGCONT)
        frozen.wait_for(lambda: "fenced" in frozen.log().lower(), "the woken miner to be fenced")
        assert job.offsets(deployment.rules_topic).isdisjoint(unfinished)
        sending.result()
        successor.wait_exact(len(first) + len(second))

        job.change(DELETE)
        killed, survivor = job.miner_and_standby()
        ingested = survivor.status()["baskets_ingested"]
        sending = pool.submit(job.send, third)
        survivor.wait_for(
            lambda: survivor.status()["baskets_ingested"] > ingested, "the last baskets to flow"
        )
        killed.kill()
        sending.result()
        job.change(RESTORE)
        survivor.wait_exact(job.oracle.baskets)

        def are_compacted():
            job.make_a_large_version()
            return all(early - job.offsets(topic) for topic, early in early_offsets.items())

        survivor.wait_for(are_compacted, "compaction")
        job.change(RETIRE)
        baskets = [message["items"] for message in messages[::3_000]]
        expected = expected_answers(job.oracle, baskets, NODES, [{"basket": each} for each in baskets[:20]])

        def version_after_the_retirement():
            model = survivor.wait_exact(job.oracle.baskets)["model"]
            return model["rules"] == len(expected["rules"]) and model["version"]

        expected["version"] = survivor.wait_for(version_after_the_retirement, "the oracle's number of rules")
        witness.wait_for_version(expected["version"])
        witness.assert_answers(expected, baskets, NODES)

    assert len(expected["rules"]) > 1_000
    assert survivor.status()["baskets_ingested"] == len(messages)
    assert not deployment.dead_letters()
    assert survivor.stop() == 0
    for open_reader in (python_reader, open_java_reader):
        with open_reader(address, deployment.rules_topic) as reader:
            reader.assert_answers(expected, baskets, NODES)
