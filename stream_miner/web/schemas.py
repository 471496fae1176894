"""What the API takes and gives. FastAPI checks requests by these, and describes both in OpenAPI."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from stream_miner.mining.rules.filters import RuleFilter
from stream_miner.mining.rules.highlights import MAX_HIGHLIGHTS
from stream_miner.mining.rules.measures import MEASURES
from stream_miner.web.answers import MAX_PAGE, Answer, Parameters, Rule

Measure = StrEnum("Measure", list(MEASURES))  # type: ignore[misc]
Sort = StrEnum("Sort", [*MEASURES, "count", "version", "since"])  # type: ignore[misc]


class Paged(RuleFilter):
    offset: int = Field(default=0, ge=0, lt=2**31)
    limit: int = Field(default=100, ge=0, le=MAX_PAGE)


class Placed(RuleFilter):
    places: bool = Field(default=False, description="Add the categories above each node that is named.")


class Ordered(RuleFilter):
    model_config = ConfigDict(use_enum_values=True)

    sort: Sort = Sort("confidence")
    order: Literal["desc", "asc"] = "desc"
    measures: tuple[Measure, ...] = Field(default=(), description="Further measures to add to each rule.")


class RuleQuery(Ordered, Paged, Placed):
    spread: bool = Field(default=False, description="Take rules at even steps through all matches.")


class ExportQuery(Ordered):
    format: Literal["csv", "jsonl"] = "csv"
    limit: int | None = Field(default=None, ge=0, lt=2**31, description="Without it, all that match.")


class HighlightQuery(Placed):
    limit: int = Field(default=20, ge=0, le=MAX_HIGHLIGHTS)


class NodeQuery(Paged):
    """The filters choose the rules that `matching` counts."""

    search: str = Field(default="", max_length=300, description="Words that one node's name or id has.")
    parent: str | None = Field(default=None, description="List its children.")
    id: tuple[str, ...] = Field(default=(), max_length=MAX_PAGE, description="These nodes, even if deleted.")
    below: bool = Field(default=True, description="Whether `matching` counts the rules of descendants.")


class ChangeQuery(Parameters):
    limit: int = Field(20, ge=0, le=100, description="Of each kind of change.")


class ChangedRuleQuery(Ordered, Paged, Placed):
    kind: Literal["entered", "moved", "left"]
    version: int | None = Field(default=None, ge=0, lt=2**53, description="Only what changed in it.")
    sort: Sort | None = Field(default=None, description="Without it, newest first.")  # type: ignore[assignment]


class _WithPlaces(Answer):
    places: dict[str, list[str]] = Field(default={}, description="By id, the names from a root downwards.")


class RulePage(_WithPlaces):
    total: int = Field(description="Matching rules on all pages.")
    rules: list[Rule]


class Highlights(_WithPlaces):
    highlights: list[Rule] = Field(description="Each also has its `sentence`.")


class NamedNode(BaseModel):
    id: str
    name: str


class Node(NamedNode):
    path: list[NamedNode] = Field(description="Its categories from a root downwards, by first parents.")
    children: int
    rules: int = Field(description="How many rules name it.")
    matching: int = Field(description="How many rules pass the filters and name it or a descendant.")
    retired: bool
    deleted: bool = Field(description="Or ignored.")


class NodePage(Answer):
    total: int
    exact_matches: int = Field(
        description="How many have `search` as their whole name or id. They come first."
    )
    levels: int = Field(description="Of the taxonomy; 1 if it has no categories.")
    nodes: list[Node]


class MovedRule(BaseModel):
    rule: Rule
    previous_confidence: float | None = Field(description="Null if this instance was not following then.")


class DepartedRule(BaseModel):
    antecedent: list[str]
    consequent: list[str]
    names: dict[str, str]
    version: int


class Changes(Answer):
    entered: list[Rule]
    moved: list[MovedRule]
    left: list[DepartedRule]


class Cause(NamedNode):
    rules: int = Field(description="How many of the listed rules that left name it.")
    state: Literal["deleted", "retired"] | None


class ChangedVersion(BaseModel):
    version: int
    entered: int = Field(description="Rules that entered in it, and still hold.")
    left: int
    listed: int = Field(description="How many of those that left can still be listed.")
    cause: Cause | None = Field(description="A deleted or retired node in those, or else the commonest.")


class ChangedVersions(Answer):
    latest: list[ChangedVersion]
    largest: list[ChangedVersion]


class ChangedRules(_WithPlaces):
    total: int
    rules: list[DepartedRule] = Field(description="Those that hold are whole, with `previous_confidence`.")
