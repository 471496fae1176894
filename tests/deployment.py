"""A deployment driven from outside, as a user would: a config file, processes, topics and HTTP."""

import json
import os
import subprocess
import sys
import uuid
from contextlib import ExitStack

import httpx
import tomli_w
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition

from stream_miner.local.broker import LocalBroker
from stream_miner.local.processes import free_port, tethered, wait_for

PROGRAM = [sys.executable, "-m", "stream_miner"]
# Long enough for a busy machine to compile the kernels.
PATIENCE_SECONDS = 180


def environment(**variables):
    """This process's environment without settings, which could point a test at real servers."""
    kept = {name: value for name, value in os.environ.items() if not name.upper().startswith("STREAM_MINER_")}
    return kept | {"COLUMNS": "200"} | variables


def run_program(*arguments, input="", env=None):
    """Run `stream-miner` to its end, and return the CompletedProcess with its output as text."""
    command = [*PROGRAM, *map(str, arguments)]
    return subprocess.run(command, input=input, env=environment(**env or {}), capture_output=True, text=True)


class Instance:
    """One `stream-miner run` process."""

    def __init__(self, process, port, log_path):
        self.process, self.log_path = process, log_path
        self.url = f"http://127.0.0.1:{port}"
        self._http = httpx.Client(trust_env=False, timeout=30, headers={"Connection": "close"})

    def log(self):
        return self.log_path.read_text()

    def get(self, path, **options):
        """The response, or None while nothing listens."""
        try:
            return self._http.get(self.url + path, **options)
        except httpx.TransportError:
            return None

    def status(self):
        response = self.get("/status")
        return response and response.json()

    def wait_for(self, condition, what):
        """The first true value of `condition()`. Fails at once if the process ends first."""

        def check():
            assert self.process.poll() is None, f"The service ended while a test waited for {what}."
            return condition()

        return wait_for(check, what, PATIENCE_SECONDS)

    def wait_ready(self):
        self.wait_for(lambda: (response := self.get("/readyz")) and response.is_success, "readiness")
        return self

    def wait_exact(self, baskets):
        """Wait until an exact model of that many baskets has been published, and return the status."""

        def status_if_exact():
            model = (status := self.status()) and status["model"]
            return model and model["exact"] and model["baskets"] == baskets and status

        return self.wait_for(status_if_exact, f"an exact model of {baskets} baskets")

    def stop(self):
        """Send SIGTERM, and return the exit code."""
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Deployment:
    """Unique names on shared servers. The defaults make an exact model follow any basket quickly."""

    def __init__(self, broker, redis_url, folder):
        self.broker, self.folder = broker, folder
        self.name = f"test-{uuid.uuid4().hex[:8]}"
        self.config = folder / f"{self.name}.toml"
        self.transactions_topic = f"{self.name}-transactions"
        self.taxonomy_topic = f"{self.name}-taxonomy"
        self.rules_topic = f"{self.name}-rules"
        self.model_topic = f"{self.name}-rules-model"
        self.dead_letter_topic = f"{self.name}-dead-letters"
        self.partitions = 2  # Of the transactions topic. Set it before the first send or start.
        self.instances = []
        self.settings = {"name": self.name}
        self._topics_exist = False
        self._stack = ExitStack()
        topics = ("transactions_topic", "taxonomy_topic", "rules_topic", "dead_letter_topic")
        self.configure(
            kafka={"bootstrap_servers": broker.address} | {topic: getattr(self, topic) for topic in topics},
            redis={"url": redis_url},
            wave={"base_length": 1, "max_age_seconds": 0.5},
            publish={"tolerance": 0},
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()
        for instance in self.instances:  # Pytest shows this on a failure.
            print(f"--- {instance.log_path.name}\n{instance.log()[-8000:]}")

    def configure(self, **tables):
        """Merge settings into the config file, as in `configure(mining={"min_support": 0.1})`."""
        for name, table in tables.items():
            self.settings[name] = self.settings.get(name, {}) | table
        self.config.write_text(tomli_w.dumps(self.settings))

    def create_topics(self, **options):
        """Create the inputs, once, with `options` for the transactions topic.

        On Apache Kafka the service creates its outputs itself.
        """
        if self._topics_exist:
            return
        self._topics_exist = True
        self.broker.create_topic(self.transactions_topic, self.partitions, **options)
        self.broker.create_topic(self.taxonomy_topic, 1)
        if isinstance(self.broker, LocalBroker):
            self.broker.create_topic(self.rules_topic, 8)  # It keeps only 5 MiB of each partition.
            self.broker.create_topic(self.model_topic, 1)
            self.broker.create_topic(self.dead_letter_topic, 1)

    def start(self, *arguments, env=None):
        """Start an instance of the service, without waiting for it. It is killed when the test ends."""
        self.create_topics()
        port, log_path = free_port(), self.folder / f"{self.name}-{len(self.instances)}.log"
        variables = environment(STREAM_MINER_HTTP__PORT=str(port), **env or {})
        command = [*PROGRAM, "run", "--config", str(self.config), *arguments]
        with log_path.open("wb") as log:
            process = self._stack.enter_context(tethered(command, env=variables, stdout=log, stderr=log))
        self.instances.append(Instance(process, port, log_path))
        return self.instances[-1]

    def command(self, *arguments, **options):
        """Run another command on this deployment, as `run_program` does."""
        return run_program(*arguments, "--config", self.config, **options)

    def new_producer(self, **properties):
        """`properties` are librdkafka's, with underscores for dots."""
        return Producer(
            {
                "bootstrap.servers": self.broker.address,
                "partitioner": "murmur2_random",
                "compression.type": "zstd",
                "queue.buffering.max.messages": 0,
                "max.in.flight": 1,
                "delivery.report.only.error": True,
            }
            | {name.replace("_", "."): value for name, value in properties.items()}
        )

    def produce(self, topic, values, keys=None, producer=None, **options):
        """Send values (bytes and None as they are, the rest as JSON), and wait until all are stored."""
        self.create_topics()
        failures = []
        if producer is None:
            producer = self.new_producer()
        options["on_delivery"] = lambda error, _: failures.append(error)
        for index, value in enumerate(values):
            encoded = value if value is None or isinstance(value, bytes) else json.dumps(value)
            producer.produce(topic, encoded, keys and keys[index], **options)
        assert producer.flush(PATIENCE_SECONDS) == 0
        assert not failures

    def send(self, baskets, **options):
        """Send lists of items, or messages, keyed by id."""
        messages = [basket if isinstance(basket, dict) else {"items": list(basket)} for basket in baskets]
        keys = [str(message["id"]) if "id" in message else None for message in messages]
        self.produce(self.transactions_topic, messages, keys, **options)

    def change(self, *changes, **options):
        """Send each change, or list of changes, as one record."""
        self.produce(self.taxonomy_topic, changes, **options)

    def records(self, topic):
        """Every committed record that the topic holds now."""
        consumer = Consumer(
            {
                "bootstrap.servers": self.broker.address,
                "group.id": f"{self.name}-test-reader",
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "fetch.wait.max.ms": 10,
                "fetch.queue.backoff.ms": 10,
            }
        )
        try:
            unfinished = set(consumer.list_topics(topic, PATIENCE_SECONDS).topics[topic].partitions)
            consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unfinished])
            records = []
            while unfinished:
                for record in consumer.consume(10_000, 0.02):
                    if not record.error():
                        records.append(record)
                    elif record.error().code() == KafkaError._PARTITION_EOF:
                        unfinished.discard(record.partition())
            return records
        finally:
            consumer.close()

    def rules(self):
        """The rules topic read from its start: each rule's value by (antecedent, consequent) frozensets."""
        latest = {record.key(): record.value() for record in self.records(self.rules_topic)}
        return {
            tuple(map(frozenset, json.loads(key))): json.loads(value)
            for key, value in latest.items()
            if value
        }

    def rule_counts(self):
        """The rules topic in the oracle's form."""
        return {sides: rule["count"] for sides, rule in self.rules().items()}

    def dead_letters(self):
        """Each dead letter as a dict of its key, its value and its headers as text."""
        return [
            {"key": record.key(), "value": record.value()}
            | {name: value.decode() for name, value in record.headers()}
            for record in self.records(self.dead_letter_topic)
        ]
