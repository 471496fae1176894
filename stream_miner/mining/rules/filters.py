"""Filters choose among the rules of a model. Python, the command line and HTTP share them."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from stream_miner.errors import InputError
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.rules.branches import least_shared
from stream_miner.mining.rules.constraints import node_levels, nodes_of_kind
from stream_miner.mining.rules.ranking import codes_in
from stream_miner.mining.rules.settings import NodeKind
from stream_miner.mining.rules.view import SIDES, Rules
from stream_miner.mining.settings import describe
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.mining.taxonomy.graph import codes_array

MAX_ENTRIES = 20

Mask = NDArray[np.bool_]


def _one_or_many(value: object) -> object:
    return (value,) if isinstance(value, str | int) else value


_Entries = BeforeValidator(_one_or_many)
Level = Annotated[int, Field(ge=0, lt=2**31)]
Length = Annotated[int, Field(ge=2, lt=2**31)]


def _entries(description: str) -> Any:
    return Field(default=(), max_length=MAX_ENTRIES, description=description)


class RuleFilter(BaseModel):
    """A rule must pass all that is set. What names no node matches no rule."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    antecedent: Annotated[tuple[str, ...], _Entries] = _entries(
        "The antecedent has a node at or under one of these: an id, a name or a path."
    )
    consequent: Annotated[tuple[str, ...], _Entries] = _entries("The same for the consequent.")
    across: Level | None = Field(
        default=None, description="The sides are in different branches at this level. Roots are at 0."
    )
    level: Annotated[tuple[Level, ...], _Entries] = _entries("Every node is at one of these levels.")
    only: NodeKind | None = Field(
        default=None, description="Every node is a product, or every node a category."
    )
    length: Annotated[tuple[Length, ...], _Entries] = _entries("The rule has so many nodes; 2 is a pair.")
    node: Annotated[tuple[str, ...], _Entries] = _entries("The rule names each of these ids.")
    subtree: Annotated[tuple[str, ...], _Entries] = _entries("As `node`, or a node under it.")
    search: str = Field(
        default="", max_length=100, description="Words that must each occur in a name or an id."
    )
    side: Literal["antecedent", "consequent"] | None = Field(
        default=None, description="`node`, `subtree` and `search` look on this side only."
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
        return np.concatenate([codes_array(()), *(codes for codes, _, _ in self._wanted(rules))])

    def _conditions(self, rules: Rules) -> Iterator[Mask]:
        catalogue = rules.catalogue
        for codes, with_descendants, sides in self._wanted(rules):
            yield rules.naming(catalogue.hierarchy.beneath(codes) if with_descendants else codes, sides)
        if self.across is not None:
            yield least_shared(rules, np.where(node_levels(catalogue) == self.across, 0.0, 1.0)) > 0
        if self.level:
            yield ~rules.naming(~np.isin(node_levels(catalogue), self.level))
        if self.only:
            yield ~rules.naming(~nodes_of_kind(self.only, catalogue))
        if self.length:
            yield np.isin(rules.lengths, self.length)
        for measure in ("support", "confidence", "lift"):
            if least := getattr(self, f"min_{measure}"):
                yield rules.measure(measure) >= least

    def _wanted(self, rules: Rules) -> Iterator[tuple[Array, bool, Sequence[str]]]:
        """Sets of nodes of which a rule needs one, whether a descendant will do, and on which sides."""
        catalogue, sides = rules.catalogue, (self.side,) if self.side else SIDES
        for side in SIDES:
            if texts := getattr(self, side):
                yield nodes_named(texts, catalogue), True, (side,)
        for ids, with_descendants in ((self.node, False), (self.subtree, True)):
            for code in map(catalogue.code, ids):
                yield codes_array({code} - {-1}), with_descendants, sides
        if words := set(self.search.casefold().split()):
            named = codes_in(rules.sides, catalogue)
            for word in words:
                yield nodes_containing(word, named, catalogue), False, sides


def nodes_named(texts: Sequence[str], catalogue: Catalogue) -> Array:
    """What these entries would cover in a setting. One that would cover nothing may be a product's name."""
    names = {text for text in texts if not len(catalogue.resolve([text]))}
    products = [code for code, name in catalogue.names.items() if name in names] if names else []
    return np.concatenate([catalogue.resolve(texts), codes_array(products)])


def nodes_containing(word: str, codes: Array, catalogue: Catalogue) -> Array:
    """Those of `codes` with a case-folded word in their id or name."""
    ids, name = catalogue.ids, catalogue.name
    return codes_array(code for code in codes.tolist() if word in f"{ids[code]} {name(code)}".casefold())
