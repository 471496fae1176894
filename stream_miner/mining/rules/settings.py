"""The settings that decide which splits of the frequent itemsets are rules."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

NodeKind = Literal["products", "categories"]


class SideConstraints(BaseModel):
    """Which nodes may stand on one side of a rule. Every node of that side must pass all that is set."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    nodes: tuple[str, ...] = Field(default=(), description="Only these nodes, and those of `subtrees`.")
    subtrees: tuple[str, ...] = Field(
        default=(), description="Only these and their descendants, and `nodes`."
    )
    exclude_nodes: tuple[str, ...] = Field(default=(), description="Never these nodes.")
    exclude_subtrees: tuple[str, ...] = Field(
        default=(), description="Never these nodes or their descendants."
    )
    levels: tuple[NonNegativeInt, ...] = Field(
        default=(), description="Only these shortest distances from a root."
    )
    only: NodeKind | None = Field(
        default=None, description="Only products (no children), or only categories."
    )


class RuleSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    min_confidence: float = Field(default=0.5, ge=0, le=1, description="The least confidence, as a fraction.")
    max_consequent: int = Field(default=1, ge=0, description="The most nodes in a consequent; 0 is no limit.")
    # Four splits of each of the default 5,000,000 itemsets: default settings never reach it.
    max_rules: int = Field(
        default=20_000_000, ge=1, description="More rules than this, before pruning, is an error."
    )

    antecedent: SideConstraints = SideConstraints()
    consequent: SideConstraints = SideConstraints()

    min_lift: float | None = Field(default=None, ge=0, le=1e18, description="The least lift.")
    min_interest: float | None = Field(
        default=None, ge=0, le=1e18, description="R of Srikant and Agrawal's R-interest."
    )
    drop_redundant: bool = Field(
        default=False, description="Drop a rule no more confident than a shorter one."
    )
    significance: float | None = Field(
        default=None, gt=0, lt=1, description="Level of Fisher's test, after Holm."
    )
    best_per_antecedent: int | None = Field(default=None, ge=1, description="Rules kept for each antecedent.")
    best_by: Literal["confidence", "score"] = Field(
        default="confidence", description="What `best_per_antecedent` goes by."
    )

    @property
    def prunes(self) -> bool:
        optional = (self.min_lift, self.min_interest, self.significance, self.best_per_antecedent)
        return self.drop_redundant or any(setting is not None for setting in optional)
