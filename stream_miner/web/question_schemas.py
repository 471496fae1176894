"""What the paths that ask the history take and give."""

from dataclasses import fields
from datetime import UTC, tzinfo
from typing import Any, Literal, Self

import msgspec
from pydantic import BaseModel, ConfigDict, Field, create_model

from stream_miner.errors import InputError
from stream_miner.mining.limits import MAX_LABEL_VALUES
from stream_miner.mining.recipes import Recipe
from stream_miner.questions.comparison import RuleChange
from stream_miner.questions.explanation import Explanation
from stream_miner.questions.series import Point
from stream_miner.questions.slices import Slice, parse_where
from stream_miner.questions.view import MAX_NODES
from stream_miner.web import schemas
from stream_miner.web.answers import Answer
from stream_miner.web.recommend import BasketQuery

_MAX_TERMS = 2000


class Sliced(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    where: tuple[str, ...] = Field(
        default=(),
        max_length=_MAX_TERMS,
        description="LABEL=VALUE. Repeat a label for any of several values.",
    )
    since: str | None = Field(default=None, description="Inclusive: a month, a date or a time.")
    until: str | None = Field(default=None, description="Exclusive.")

    def part(self, zone: tzinfo = UTC) -> Slice:
        return Slice.of(parse_where(self.where), self.since, self.until, zone)


class Mined(Sliced):
    """The `mining` settings of these names, for this question alone."""

    recipe: Recipe | None = None
    min_support: float | None = None
    min_count: int | None = None
    min_confidence: float | None = None
    min_lift: float | None = None
    max_length: int | None = None
    max_consequent: int | None = None
    settings: str = Field(default="{}", description="Any other `mining` settings, as a JSON object.")

    def overrides(self) -> dict[str, Any]:
        named = self.model_dump(
            include=Mined.model_fields.keys() - {"settings", *Sliced.model_fields}, exclude_none=True
        )
        try:
            return msgspec.json.decode(self.settings, type=dict[str, Any]) | named
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"`settings` must be a JSON object: {error}") from None

    def filters(self) -> Self:
        """Without the thresholds, which mining has applied, and which `/rules` would take for filters."""
        return self.model_copy(update=dict.fromkeys(["min_support", "min_confidence", "min_lift"], 0))


class LabelQuery(Sliced):
    limit: int = Field(default=1000, ge=0, le=MAX_LABEL_VALUES, description="Of the values of each label.")


class CountQuery(Sliced):
    item: tuple[str, ...] = Field(
        default=(), max_length=MAX_NODES, description="Repeat it for each node's id."
    )
    by: str | None = Field(default=None, description="day, week, month or a label, for a series.")
    zone: str | None = Field(default=None, description="Of days, and of times without one. By default UTC.")


class ExplainQuery(Mined):
    antecedent: tuple[str, ...] = Field(max_length=MAX_NODES, description="Repeat it for each node's id.")
    consequent: tuple[str, ...] = Field(max_length=MAX_NODES)


class CompareQuery(Mined, schemas.Paged, schemas.Placed):  # type: ignore[misc]
    before: tuple[str, ...] = Field(
        default=(),
        max_length=_MAX_TERMS,
        description="A period (2026-10, FROM..UNTIL) and any LABEL=VALUE. Without any, all baskets.",
    )
    after: tuple[str, ...] = Field(default=(), max_length=_MAX_TERMS)
    last: str | None = Field(
        default=None, description="day, week, month, 12h or 28d, against the one before."
    )
    show: Literal["all", "rising", "falling"] = "all"
    sort: Literal["count", "support", "confidence", "lift"] | None = Field(
        default=None, description="Of the `after` side. Without it, significant changes come first."
    )
    order: Literal["desc", "asc"] = "desc"
    significant: bool = Field(default=False, description="Only significant changes of support.")
    varied: bool = Field(
        default=False, description="One page of up to 100, without mirror images and repeats."
    )


class SliceRuleQuery(Mined, schemas.RuleQuery):  # type: ignore[misc]
    pass


class SliceHighlightQuery(Mined, schemas.HighlightQuery):  # type: ignore[misc]
    pass


class SliceNodeQuery(Mined, schemas.NodeQuery):  # type: ignore[misc]
    pass


class SliceExportQuery(Mined, schemas.ExportQuery):  # type: ignore[misc]
    pass


class SliceBasketQuery(BasketQuery, Mined):
    pass


class LabelValue(BaseModel):
    value: str
    baskets: int


class Label(BaseModel):
    name: str
    total: int = Field(description="Its distinct values.")
    values: list[LabelValue]


class Labels(Answer):
    first: str | None = Field(description="The time of the history's oldest basket.")
    last: str | None
    labels: list[Label]


class Count(Answer):
    items: list[str]
    names: dict[str, str]
    unknown: list[str] = Field(description="The ids that no basket has, nor the taxonomy.")
    count: int
    support: float
    series: list[Point] | None


class ComparedSlice(BaseModel):
    where: dict[str, list[str]]
    since: str | None
    until: str | None
    baskets: int


class Comparison(Answer):
    before: ComparedSlice
    after: ComparedSlice
    total: int
    significant: int = Field(description="How many of `total` are.")
    rules: list[RuleChange]
    places: dict[str, list[str]] = Field(default={}, description="As for `/rules`.")


_explanation: dict[str, Any] = {each.name: (each.type, ...) for each in fields(Explanation)}
Explained = create_model("Explained", __base__=Answer, **_explanation)
