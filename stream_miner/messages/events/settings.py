"""The `[events]` table: which topics carry a pipeline's own events, and the path to each of their fields."""

import json
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from stream_miner.errors import SettingsError
from stream_miner.messages.events.paths import parse_path

Format = Literal["json", "avro", "protobuf", "json-schema"]

LABEL_PATH = "labels."  # Begins the name of the setting that holds a label's path.


@cache
def presets() -> dict[str, dict[str, Any]]:
    """The paths of each preset, under "baskets" or "taxonomy", and where it looks for "labels"."""
    return tomllib.loads(files(__package__).joinpath("presets.toml").read_text(encoding="utf-8"))


def _checked_path(expression: Any) -> Any:
    if isinstance(expression, bool) or expression in ("true", "false"):
        return f"`{str(expression).lower()}`"  # Bare, JMESPath would look for a field of that name.
    if isinstance(expression, str) and expression:
        parse_path(expression)
    return expression


# None leaves the preset's path in force, and the empty text turns it off.
Expression = Annotated[str | None, BeforeValidator(_checked_path)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class Source(_Table):
    """How the records of `topics` are read. Without topics, it reads the default input topic of its kind."""

    kind: ClassVar[str]

    topics: tuple[Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")], ...] = ()
    preset: str | None = None
    format: Format = "json"
    key_format: Literal["text"] | Format | None = None
    tombstone: Expression = None
    each: Expression = None
    filter: Expression = None
    id: Expression = None

    @field_validator("preset")
    @classmethod
    def _is_known(cls, preset: str | None) -> str | None:
        if preset is not None and preset not in presets()[cls.kind]:
            raise SettingsError(f"the presets for {cls.kind} are {', '.join(presets()[cls.kind])}")
        return preset

    def expressions(self) -> dict[str, str]:
        """The paths in force, by the name of their setting."""
        own = self.model_dump(
            exclude={"topics", "preset", "format", "key_format", "labels"}, exclude_none=True
        )
        inherited = presets()[self.kind][self.preset] if self.preset else {}
        return {name: expression for name, expression in (inherited | own).items() if expression}

    def is_native(self) -> bool:
        return self.format == "json" and not self.expressions()

    def needs_registry(self) -> bool:
        return self.format != "json" or self.key_format not in (None, "text", "json")


class BasketSource(Source):
    kind = "baskets"

    items: Expression = None
    ts: Expression = None
    revision: Expression = None
    append: Expression = None
    deleted: Expression = None
    categories: Expression = None
    labels: dict[str, Expression] = {}

    def expressions(self) -> dict[str, str]:
        return super().expressions() | {LABEL_PATH + name: path for name, path in self.labels.items() if path}

    def is_native(self) -> bool:
        return super().is_native() and "" not in self.labels.values()

    def default_label_paths(self, labels: Sequence[str]) -> dict[str, str]:
        """For those without a path of their own: the field of their name, where the preset has it."""
        template = presets()["labels"].get(self.preset or "", "{field}")
        quoted = {name: json.dumps(name) for name in labels if self.labels.get(name) is None}
        return {
            LABEL_PATH + name: template.format(field=field, text="`" + field.replace("`", "\\`") + "`")
            for name, field in quoted.items()
        }

    @model_validator(mode="after")
    def _has_the_id_it_needs(self) -> Self:
        given = self.expressions()
        if "items" in given and "id" not in given and given.keys() & {"append", "deleted", "revision"}:
            raise SettingsError("`append`, `deleted` and `revision` need a path for `id`")
        return self


class TaxonomySource(Source):
    kind = "taxonomy"

    op: Expression = None
    parent: Expression = None
    name: Expression = None
    children: Expression = None


class RegistrySettings(_Table):
    url: str
    credentials: SecretStr | None = None
    timeout_seconds: float = Field(default=5, gt=0, allow_inf_nan=False)
    client: dict[str, SecretStr | int] = {}

    @field_validator("url")
    @classmethod
    def _is_safe_to_log(cls, url: str) -> str:
        if not url.startswith(("http://", "https://")):
            raise SettingsError("it must begin with http:// or https://")
        if "@" in url:
            raise SettingsError("a user and password belong in `events.registry.credentials`")
        return url


class EventSettings(_Table):
    baskets: dict[str, BasketSource] = {}
    taxonomy: dict[str, TaxonomySource] = {}
    registry: RegistrySettings | None = None

    @model_validator(mode="after")
    def _has_the_registry_it_needs(self) -> Self:
        for name, source in self._named_sources().items():
            if source.needs_registry() and self.registry is None:
                raise SettingsError(f"the format of `{name}` needs `events.registry.url`")
        return self

    def check_labels(self, labels: Sequence[str]) -> None:
        """Raises SettingsError if a source has a path for a label that `mining.labels` does not name."""
        for name, source in self.baskets.items():
            for label in sorted(source.labels.keys() - set(labels)):
                raise SettingsError(
                    f"`events.baskets.{name}.labels.{label}` needs {label!r} in `mining.labels`"
                )

    def basket_topics(self, transactions_topic: str) -> list[str]:
        return _topics(self.baskets, transactions_topic)

    def append_topics(self, transactions_topic: str) -> list[str]:
        """The topics whose mapping sets `append`. Compaction would leave one line of each basket."""
        return [
            topic
            for source in self.baskets.values()
            if source.expressions().get("append") not in (None, "`false`", "`null`")
            for topic in source.topics or [transactions_topic]
        ]

    def taxonomy_topics(self, taxonomy_topic: str) -> list[str]:
        return _topics(self.taxonomy, taxonomy_topic)

    def sources(self, transactions_topic: str, taxonomy_topic: str) -> dict[str, tuple[str, Source]]:
        """For each topic that a source reads: the name of its table, and the source."""
        usual = {"baskets": transactions_topic, "taxonomy": taxonomy_topic}
        claims = [
            (topic, (name, source))
            for name, source in self._named_sources().items()
            for topic in source.topics or [usual[source.kind]]
        ]
        inputs = self.basket_topics(transactions_topic) + self.taxonomy_topics(taxonomy_topic)
        for topics in inputs, [topic for topic, _ in claims]:
            for topic, count in Counter(topics).items():
                if count > 1:
                    raise SettingsError(
                        f"events: the topic {topic!r} would be read in two ways; check `topics`"
                    )
        return dict(claims)

    def require_native(self, topic: str, transactions_topic: str, taxonomy_topic: str) -> None:
        """Raises SettingsError if native messages sent to that topic would be read as something else."""
        claim = self.sources(transactions_topic, taxonomy_topic).get(topic)
        if claim is not None and not claim[1].is_native():
            raise SettingsError(
                f"`{claim[0]}` reads the topic {topic}, so it takes no native messages: "
                "give that source `topics` of its own"
            )

    def _named_sources(self) -> dict[str, Source]:
        tables = [*self.baskets.items(), *self.taxonomy.items()]
        return {f"events.{source.kind}.{name}": source for name, source in tables}


def _topics(sources: Mapping[str, Source], usual_topic: str) -> list[str]:
    return list(
        dict.fromkeys([usual_topic, *(topic for source in sources.values() for topic in source.topics)])
    )
