"""Filters choose among the rules of a model. Python, the command line and HTTP share them."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from stream_miner.errors import InputError
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.node_lists import id_text
from stream_miner.mining.rules.constraints import node_levels, nodes_of_kind
from stream_miner.mining.rules.families import within_one
from stream_miner.mining.rules.ranking import codes_in
from stream_miner.mining.rules.settings import NodeKind
from stream_miner.mining.rules.view import SIDES, Rules
from stream_miner.mining.settings import describe
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.mining.taxonomy.graph import codes_array

MAX_ENTRIES = 20

Mask = NDArray[np.bool_]


def _one_or_many(value: object) -> object:
    return (value,) if isinstance(value, str | Integral) else value


_Entries = BeforeValidator(_one_or_many)
Id = Annotated[str, BeforeValidator(id_text)]
Level = Annotated[int, Field(ge=0, lt=2**31)]
Length = Annotated[int, Field(ge=2, lt=2**31)]


def _entries(description: str) -> Any:
    return Field(default=(), max_length=MAX_ENTRIES, description=description)


class _Wanted(NamedTuple):
    """A rule needs, on one of `sides`, one of the nodes that were named or one that is accepted beneath."""

    sides: Sequence[str]
    named: Array
    beneath: Array = codes_array(())


class RuleFilter(BaseModel):
    """A rule must pass all that is set. What names no node matches no rule."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    antecedent: Annotated[tuple[Id, ...], _Entries] = _entries(
        "The antecedent has a node at or under one of these: an id, a name or a path."
    )
    consequent: Annotated[tuple[Id, ...], _Entries] = _entries("The same for the consequent.")
    across: Level | None = Field(
        default=None, description="The sides are in different branches at this level. Roots are at 0."
    )
    level: Annotated[tuple[Level, ...], _Entries] = _entries("Every node is at one of these levels.")
    only: NodeKind | None = Field(
        default=None, description="Every node is a product, or every node a category."
    )
    length: Annotated[tuple[Length, ...], _Entries] = _entries("The rule has so many nodes; 2 is a pair.")
    node: Annotated[tuple[Id, ...], _Entries] = _entries("The rule names each of these ids.")
    subtree: Annotated[tuple[Id, ...], _Entries] = _entries("As `node`, or a node under it.")
    search: str = Field(
        default="", max_length=100, description="Words that must each occur in a name or an id."
    )
    side: Literal["antecedent", "consequent"] | None = Field(
        default=None, description="`node`, `subtree` and `search` look on this side only."
    )
    through_categories: bool = Field(
        default=False, description="For `node` and `subtree`, a category above it will do too."
    )
    min_support: float = 0
    min_confidence: float = 0
    min_lift: float = 0

    @classmethod
    def of(cls, **filters: Any) -> Self:
        """Raises InputError naming each filter that is unknown or impossible. None leaves a filter out."""
        try:
            return cls(**{name: value for name, value in filters.items() if value is not None})
        except ValidationError as error:
            raise InputError(describe(error, "filter")) from None

    def mask(self, rules: Rules) -> Mask:
        """Which rows of `rules` pass."""
        passed = np.ones(len(rules), np.bool_)
        for condition in self._conditions(rules):
            passed &= condition
        return passed

    def focus(self, rules: Rules) -> Array:
        """The codes of the nodes that are asked for by name."""
        return np.concatenate([codes_array(()), *(wanted.named for wanted in self._wanted(rules))])

    def unmatched(self, catalogue: Catalogue) -> list[str]:
        """The entries of `antecedent` and `consequent` that name no node."""
        return [
            text for text in (*self.antecedent, *self.consequent) if not len(nodes_named([text], catalogue))
        ]

    def _conditions(self, rules: Rules) -> Iterator[Mask]:
        catalogue = rules.catalogue
        for wanted in self._wanted(rules):
            yield rules.naming(np.concatenate([wanted.named, wanted.beneath]), wanted.sides)
        if self.across is not None:
            cover = catalogue.hierarchy.cover
            branches = np.flatnonzero(node_levels(catalogue)[: len(cover)] == self.across)
            yield ~within_one(rules, cover.take(branches))
        if self.level:
            yield ~rules.naming(~np.isin(node_levels(catalogue), self.level))
        if self.only:
            yield ~rules.naming(~nodes_of_kind(self.only, catalogue))
        if self.length:
            yield np.isin(rules.lengths, self.length)
        for measure in ("support", "confidence", "lift"):
            if least := getattr(self, f"min_{measure}"):
                yield rules.measure(measure) >= least

    def _wanted(self, rules: Rules) -> Iterator[_Wanted]:
        catalogue, sides = rules.catalogue, (self.side,) if self.side else SIDES
        for side in SIDES:
            if texts := getattr(self, side):
                codes = nodes_named(texts, catalogue)
                yield _Wanted((side,), codes, catalogue.hierarchy.beneath(codes))
        for node in (*self.node, *self.subtree):
            codes = codes_array({catalogue.code(node)} - {-1})
            named = catalogue.ancestry.take(codes).values if self.through_categories else codes
            yield _Wanted(sides, named, codes if node in self.node else catalogue.hierarchy.beneath(codes))
        if words := set(self.search.casefold().split()):
            codes = codes_in(rules.sides, catalogue)
            labels = [f"{catalogue.ids[code]} {catalogue.name(code)}".casefold() for code in codes.tolist()]
            for word in words:
                yield _Wanted(sides, codes[[word in label for label in labels]])


def nodes_named(texts: Sequence[str], catalogue: Catalogue) -> Array:
    """What these entries would cover in a setting. Any other is taken for a display name, in any case."""
    names = {text.casefold() for text in texts if not len(catalogue.resolve([text]))}
    called = (
        code for code in range(catalogue.size if names else 0) if catalogue.name(code).casefold() in names
    )
    return np.concatenate([catalogue.resolve(texts), codes_array(called)])
