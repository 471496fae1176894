"""Inputs written in transactions by Kafka's own Java client."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

from stream_miner.local.apache_kafka import kafka_jars
from stream_miner.local.java import java_command
from stream_miner.local.processes import tethered
from tests.integration.checks import succeeds

SOURCE = Path(__file__).with_name("TransactionalProducer.java")


class JavaProducer:
    def __init__(self, process, shop):
        self._process, self._shop = process, shop

    def write(self, parent):
        """Open a transaction, and have the broker store baskets, junk and a move to `parent` in it."""
        deployment = self._shop.deployment
        self._baskets, self._change = self._shop.baskets(60), {"op": "move", "id": "item0", "parent": parent}
        self._run("begin")
        for items in self._baskets:
            self._run("send", deployment.transactions_topic, json.dumps({"items": items}))
        self._run("send", deployment.transactions_topic, parent)
        self._run("send", deployment.taxonomy_topic, json.dumps(self._change))
        self._run("flush")

    def commit(self):
        self._run("commit")
        self._shop.oracle.add(self._baskets)
        self._shop.oracle.change(self._change)

    def abort(self):
        self._run("abort")

    def _run(self, *words):
        self._process.stdin.write(" ".join(words) + "\n")
        assert self._process.stdout.readline() == "done\n"


@contextmanager
def java_producer(shop):
    """It is killed when the block ends. The next one fences it, which aborts what it left open."""
    deployment = shop.deployment
    command = java_command(kafka_jars(), SOURCE, deployment.broker.address, f"{deployment.name}-shop")
    with tethered(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        yield JavaProducer(process, shop)


def test_only_committed_transactions_count(deployment, shop):
    deployment.create_topics()
    with java_producer(shop) as producer:
        producer.write("aborted-first")
        producer.abort()
        producer.write("committed-first")
        producer.commit()
        producer.write("open-at-the-start")
        instance = deployment.start().wait_ready()
        shop.assert_published(instance)

        producer.commit()
        shop.assert_published(instance)
        producer.write("left-by-a-crash")
        shop.send_baskets(40)  # These wait behind the open transaction.
        instance.kill()

    instance = deployment.start()
    with java_producer(shop) as producer:
        shop.assert_published(instance)
        producer.write("committed-last")
        producer.commit()
        producer.write("aborted-last")
        producer.abort()
    shop.assert_published(instance)
    instance.wait_for(lambda: instance.status()["lag"] == 0, "the closing markers to be passed")

    junk = {letter["value"] for letter in deployment.dead_letters()}
    assert junk == {b"committed-first", b"open-at-the-start", b"committed-last"}
    succeeds(deployment.command("check", "--verify"))
