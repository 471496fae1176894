"""The settings of a deployment, from a TOML file, files of secrets and the environment, in rising rank."""

import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ByteSize,
    ConfigDict,
    Field,
    ImportString,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    SettingsConfigDict,
)
from pydantic_settings import SettingsError as VariableError

from stream_miner.errors import SettingsError
from stream_miner.messages.events.settings import EventSettings
from stream_miner.mining.settings import MiningSettings, WaveSettings, describe, merge_tables

ENV_PREFIX = "STREAM_MINER_"

# Variables with our prefix that are no setting: our own, and what Kubernetes adds for a service of our name.
_OTHER_VARIABLES = re.compile(
    r"CONFIG|SECRETS_DIR|TEST_\w+|(\w*[^_]_)?(SERVICE_HOST|SERVICE_PORT\w*|PORT(_\d\w*)?)"
)

# The guarantees rest on these librdkafka properties, so `kafka.client` may not set them.
RESERVED_CLIENT_PROPERTIES = frozenset(
    {
        "acks",
        "auto.offset.reset",
        "enable.auto.commit",
        "enable.idempotence",
        "enable.partition.eof",
        "group.id",
        "group.protocol",
        "isolation.level",
        "partition.assignment.strategy",
        "request.required.acks",
        "transactional.id",
    }
)

TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


class KafkaSettings(Section):
    bootstrap_servers: Annotated[str, Field(min_length=1)] | None = None
    transactions_topic: TopicName = "transactions"
    taxonomy_topic: TopicName = "taxonomy"
    rules_topic: TopicName = "rules"
    model_topic: TopicName = "rules-model"
    dead_letter_topic: TopicName = "dead-letters"
    client: dict[str, SecretStr] = {}
    oauth_cb: ImportString[Callable[..., Any]] | None = None

    @model_validator(mode="before")
    @classmethod
    def _take_oauth_callback(cls, table: Any) -> Any:
        """confluent-kafka's users know it as a property of the client."""
        client = table.get("client") if isinstance(table, Mapping) else None
        if isinstance(client, Mapping) and "oauth_cb" in client:
            others = {name: value for name, value in client.items() if name != "oauth_cb"}
            return {**table, "oauth_cb": client["oauth_cb"], "client": others}
        return table

    @model_validator(mode="before")
    @classmethod
    def _name_model_topic(cls, table: Any) -> Any:
        if isinstance(table, Mapping) and "rules_topic" in table:
            return {"model_topic": f"{table['rules_topic']}-model", **table}
        return table

    @field_validator("bootstrap_servers", mode="before")
    @classmethod
    def _join_servers(cls, servers: Any) -> Any:
        return ",".join(map(str, servers)) if isinstance(servers, list) else servers

    @field_validator("client", mode="before")
    @classmethod
    def _name_properties(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        properties = dict(_client_properties(table))
        if reserved := sorted(properties.keys() & RESERVED_CLIENT_PROPERTIES):
            raise SettingsError(f"{', '.join(reserved)} cannot be set: counting exactly once depends on it")
        return properties


class RedisSettings(Section):
    url: SecretStr | None = None
    password: SecretStr | None = None
    cluster: bool = False
    sentinels: tuple[str, ...] = ()
    sentinel_password: SecretStr | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.cluster and self.sentinels:
            raise SettingsError("cluster and sentinels exclude each other")
        return self


class IngestSettings(Section):
    max_backlog_bytes: int = Field(default=128 * 2**20, gt=0)


class LeaseSettings(Section):
    seconds: float = Field(default=8, ge=1)


class PublishSettings(Section):
    tolerance: float = Field(default=0.01, ge=0)
    max_rules: int = Field(default=2_000_000, ge=1)
    measures: tuple[str, ...] = ()

    @field_validator("measures")
    @classmethod
    def _known_measures(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        from stream_miner.mining.rules.measures import MEASURES  # It loads Numba, which takes a while.

        if unknown := sorted(set(names) - set(MEASURES)):
            raise SettingsError(f"{', '.join(unknown)} is not among {', '.join(MEASURES)}")
        return names


class ClusterSettings(Section):
    scheduler: str | None = None


class QuestionSettings(Section):
    threads: int = Field(default=1, ge=1, le=256)
    max_waiting: int = Field(default=32, ge=1, le=1000)
    max_seconds: float = Field(default=20, gt=0, le=3600)
    max_itemsets: int = Field(default=1_000_000, ge=1)
    memory_limit: ByteSize = Field(default=ByteSize(512 << 20), gt=0)


class HttpSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=9464, ge=0, le=65535)
    token: Annotated[SecretStr, Field(min_length=1)] | None = None


class LogSettings(Section):
    format: Literal["text", "json"] = "text"
    level: Literal["debug", "info", "warning", "error"] = "info"


class Settings(Section):
    """Every setting. Building one reads no file and no variable: `load_settings` does that."""

    name: str = Field(default="stream-miner", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    kafka: KafkaSettings = KafkaSettings()
    redis: RedisSettings = RedisSettings()
    events: EventSettings = EventSettings()
    ingest: IngestSettings = IngestSettings()
    lease: LeaseSettings = LeaseSettings()
    mining: MiningSettings = MiningSettings()
    wave: WaveSettings = WaveSettings()
    publish: PublishSettings = PublishSettings()
    cluster: ClusterSettings = ClusterSettings()
    http: HttpSettings = HttpSettings()
    questions: QuestionSettings = QuestionSettings()
    log: LogSettings = LogSettings()

    @model_validator(mode="after")
    def _countable_on_a_cluster(self) -> Self:
        if self.cluster.scheduler and self.mining.itemsets == "maximal":
            raise SettingsError('cluster.scheduler cannot be combined with mining.itemsets = "maximal"')
        return self

    @model_validator(mode="after")
    def _labels_are_named(self) -> Self:
        self.events.check_labels(self.mining.labels)
        return self

    @model_validator(mode="after")
    def _topics_differ(self) -> Self:
        kafka = self.kafka
        named = {f"kafka.{setting}": topic for setting, topic in kafka if setting.endswith("_topic")}
        mapped = {
            *self.events.basket_topics(kafka.transactions_topic),
            *self.events.taxonomy_topics(kafka.taxonomy_topic),
        }
        seen = dict.fromkeys(mapped - {kafka.transactions_topic, kafka.taxonomy_topic}, "events")
        for setting, topic in named.items():
            if seen.setdefault(topic, setting) != setting:
                raise SettingsError(f"{seen[topic]} and {setting} name the same topic")
        return self


class _Variables(BaseSettings, Settings):
    """Tells pydantic-settings which variables hold JSON."""

    model_config = SettingsConfigDict()


def load_settings(path: Path | str | None = None, **overrides: Any) -> Settings:
    """Read the settings. `overrides` are tables such as `http={"port": 0}`, and outrank all else.

    Raises ValueError naming each unknown or impossible setting, and never quoting a value.
    """
    values: dict[str, Any] = {}
    for layer in (read_toml(path), _read_variables(_secret_files()), _read_variables(os.environ), overrides):
        values = merge_tables(values, layer)
    try:
        return Settings(**values)
    except ValidationError as error:
        raise SettingsError(describe(error)) from None


def read_toml(path: Path | str | None) -> dict[str, Any]:
    if path is None:
        return {}
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from None


def _secret_files() -> dict[str, str]:
    """Each file in the folder of secrets stands for the variable of its name."""
    folder = os.environ.get(f"{ENV_PREFIX}SECRETS_DIR")
    if not folder:
        return {}
    files = [file for file in Path(folder).iterdir() if file.name.upper().startswith(ENV_PREFIX)]
    return {file.name: file.read_text(encoding="utf-8").rstrip("\r\n") for file in files}


def _read_variables(variables: Mapping[str, str]) -> dict[str, Any]:
    ours = {name.lower(): value for name, value in variables.items() if name.upper().startswith(ENV_PREFIX)}
    for name in ours:
        setting = name[len(ENV_PREFIX) :]
        known = setting.partition("__")[0] in Settings.model_fields
        if not known and not _OTHER_VARIABLES.fullmatch(setting.upper()):
            raise SettingsError(f"{name.upper()}: unknown setting; write {ENV_PREFIX}TABLE__SETTING")
        if setting.startswith("mining__node_support__"):
            raise SettingsError(f"{name.upper()}: ids are case-sensitive, so give the whole table as JSON")
    source = EnvSettingsSource(_Variables, env_prefix=ENV_PREFIX, env_nested_delimiter="__")
    source.env_vars = ours
    try:
        return source()
    except VariableError as error:
        raise SettingsError(f"{error}: a list or table must be written as JSON") from None


def _client_properties(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted `a.b` as a nested table, and a variable's name can only spell it `a_b`."""
    for key, value in table.items():
        name = prefix + (key if "." in key or key == "log_level" else key.replace("_", "."))
        if isinstance(value, Mapping):
            yield from _client_properties(value, f"{name}.")
        elif isinstance(value, bool | int | float):
            yield name, str(value).lower()
        else:
            yield name, value
