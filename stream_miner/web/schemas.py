"""What the API takes and gives. FastAPI checks requests by these, and describes both in OpenAPI."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, Field

from stream_miner.mining.rules.measures import MEASURES
from stream_miner.web.answers import MAX_PAGE, Answer, Parameters, Rule

_MAX_FILTERS = 20

Measure = StrEnum("Measure", list(MEASURES))  # type: ignore[misc]
Sort = StrEnum("Sort", [*MEASURES, "count", "version", "since"])  # type: ignore[misc]


class _PagedQuery(Parameters):
    search: str = Field("", max_length=100, description="Words that must each occur in a name or an id.")
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(100, ge=0, le=MAX_PAGE)


class RuleQuery(_PagedQuery):
    node: list[str] = Field([], max_length=_MAX_FILTERS, description="Rules that name each of these ids.")
    subtree: list[str] = Field([], max_length=_MAX_FILTERS, description="As `node`, or a node under it.")
    side: Literal["antecedent", "consequent"] | None = Field(None, description="Look on this side only.")
    min_support: float = 0
    min_confidence: float = 0
    min_lift: float = 0
    sort: Sort = Sort("confidence")
    order: Literal["desc", "asc"] = "desc"
    measures: list[Measure] = Field([], description="Further measures to add to each rule.")
    spread: bool = Field(False, description="Take rules at even steps through all matches, as a sample.")


class NodeQuery(_PagedQuery):
    parent: str | None = Field(None, description="List its children. Without it or `search`, the roots.")


class ChangeQuery(Parameters):
    limit: int = Field(20, ge=0, le=100, description="Of each kind of change.")


class RulePage(Answer):
    total: int = Field(description="Matching rules on all pages.")
    rules: list[Rule]


class Node(BaseModel):
    id: str
    name: str
    children: int
    rules: int = Field(description="How many rules name it.")
    retired: bool


class NodePage(Answer):
    total: int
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
