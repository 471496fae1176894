"""The whole service on this machine: the embedded broker or Apache Kafka, Redis and a `run` process."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import tomli_w

from stream_miner.kafka import wanted
from stream_miner.local import shop
from stream_miner.local.apache_kafka import ApacheKafka
from stream_miner.local.broker import LocalBroker
from stream_miner.local.processes import free_port, tethered, wait_for
from stream_miner.local.redis_server import LocalRedis
from stream_miner.local.server import Running
from stream_miner.mining.settings import merge_tables
from stream_miner.operations.servers import Servers
from stream_miner.settings import ENV_PREFIX, Settings, load_settings, read_toml

# The local broker keeps 5 MiB of each partition, so this is what bounds the number of rules.
RULES_PARTITIONS = 16
STOP_SECONDS = 5

_SERVER_VARIABLE = re.compile(
    f"{ENV_PREFIX}(KAFKA|KAFKA__BOOTSTRAP_SERVERS|KAFKA__CLIENT.*|REDIS.*|SECRETS_DIR)", re.IGNORECASE
)


class LocalDeployment(Running):
    """Runs while entered, and leaves nothing behind.

    A `config` file and the environment outrank `defaults`, except in naming servers: entering removes such
    variables from this process, so that sample data can never reach a real deployment. A recipe in either
    takes the place of the sample shop's thresholds.
    """

    def __init__(
        self, config: Path | None, defaults: Mapping[str, Any], show_log: bool, apache: bool = False
    ) -> None:
        self._defaults, self._given = dict(defaults), read_toml(config)
        self._show_log, self._apache = show_log, apache

    def _set_up(self, stack: ExitStack) -> None:
        for name in list(filter(_SERVER_VARIABLE.fullmatch, os.environ)):
            del os.environ[name]
        broker = stack.enter_context(ApacheKafka()) if self._apache else stack.enter_context(LocalBroker())
        redis = stack.enter_context(LocalRedis())
        self.redis_url = redis.url
        self.config, self._log = redis.folder / "stream-miner.toml", redis.folder / "service.log"
        self._configure(broker.address)
        if isinstance(broker, LocalBroker):  # On Apache Kafka the service creates them.
            self._create_topics(broker)
        self.servers = Servers(self.settings)
        command = [sys.executable, "-P", "-m", "stream_miner", "run", "--config", str(self.config)]
        log = None if self._show_log else stack.enter_context(self._log.open("wb"))
        self._service = stack.enter_context(tethered(command, stdout=log, stderr=log))
        stack.callback(self._stop_service)

    def check_running(self) -> None:
        if self._service.poll() is not None:
            raise OSError("The service stopped." + ("" if self._show_log else f"\n{self._log.read_text()}"))

    def wait_until_started(self) -> None:
        """Until the service has written its first state, by when it answers HTTP too."""

        def has_state() -> bool:
            self.check_running()
            return self.servers.store.state() is not None

        wait_for(has_state, "the service to start")

    def _configure(self, broker_address: str) -> None:
        given = merge_tables(self._given, {"kafka": {"bootstrap_servers": broker_address}})
        given["kafka"].pop("client", None)
        given["redis"] = {"url": self.redis_url}
        if self._write_config(given).mining.recipe:
            mining = self._defaults.get("mining", {})
            self._defaults["mining"] = {name: mining[name] for name in mining if name not in shop.MINING}
        http = self._write_config(merge_tables(self._defaults, given)).http
        if "port" not in http.model_fields_set or not http.port:
            os.environ[f"{ENV_PREFIX}HTTP__PORT"] = str(free_port(http.port))
        self.settings = load_settings(self.config)

    def _write_config(self, tables: Mapping[str, Any]) -> Settings:
        self.config.write_text(tomli_w.dumps(tables), encoding="utf-8")
        return load_settings(self.config)

    def _create_topics(self, broker: LocalBroker) -> None:
        kafka = self.settings.kafka
        for name in (*wanted.input_names(self.settings), kafka.model_topic, kafka.dead_letter_topic):
            broker.create_topic(name)
        broker.create_topic(kafka.rules_topic, RULES_PARTITIONS)

    def _stop_service(self) -> None:
        self._service.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._service.wait(STOP_SECONDS)
