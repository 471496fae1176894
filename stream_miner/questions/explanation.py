"""Explains a rule: its exact measures, what keeps it out of the model, and the settings that admit it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any, Literal, NamedTuple

import numpy as np

from stream_miner.errors import InputError
from stream_miner.mining.exact.search import Supports
from stream_miner.mining.model import Model
from stream_miner.mining.rules.constraints import allowed_nodes
from stream_miner.mining.rules.measures import Counts
from stream_miner.mining.rules.settings import SideConstraints
from stream_miner.mining.rules.view import SIDES, Rule
from stream_miner.mining.settings import MiningSettings
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.mining.thresholds import as_written
from stream_miner.questions.pruned import rounded_down, why_pruned
from stream_miner.questions.selection import Selection

Cause = Literal[
    "unknown",
    "deleted",
    "ignored",
    "ancestor",
    "retired",
    "support",
    "confidence",
    "length",
    "constraint",
    "pruning",
]

# A side's constraints. `nodes` and `subtrees` make one list between them.
_CONSTRAINTS = ("nodes", "subtrees"), ("exclude_nodes",), ("exclude_subtrees",), ("levels",), ("only",)


class _Obstacle(NamedTuple):
    cause: Cause
    reason: str
    settings: dict[str, Any] | None = None  # None if no setting removes it
    beaten_by: Rule | None = None


@dataclass(frozen=True, slots=True, repr=False)
class Explanation:
    """A measure whose divisor is 0 is 0.

    `cause` and `reason` are the first obstacle, as a word and as a sentence. `settings` remove every
    obstacle that was found, and are empty if none can. Pruning is tried only when nothing else is in the way.
    """

    antecedent: frozenset[str]
    consequent: frozenset[str]
    names: Mapping[str, str] = field(hash=False)
    count: int
    antecedent_count: int
    consequent_count: int
    baskets: int
    support: float
    confidence: float
    lift: float
    holds: bool
    cause: Cause | None = None
    reason: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)
    beaten_by: Rule | None = None

    def __repr__(self) -> str:
        rule = rule_text(self.antecedent, self.consequent, self.names)
        return (
            f"{rule} {'holds' if self.holds else 'does not hold'} "
            f"({self.count:,} of {self.baskets:,} baskets, support {self.support:.3g}, "
            f"confidence {self.confidence:.3g}, lift {self.lift:.3g}). {self.reason or ''}"
        ).rstrip()


def explain(
    selection: Selection,
    antecedent: Sequence[str],
    consequent: Sequence[str],
    unknown: Sequence[str],
    mine: Callable[[], Model],
) -> Explanation:
    if not (antecedent and consequent) or set(antecedent) & set(consequent):
        raise InputError("A rule has a node on each side, and none on both.")
    catalogue, settings = selection.catalogue, selection.settings
    code_of = {node: catalogue.code(node) for node in (*antecedent, *consequent)}
    codes, sides = (
        list(code_of.values()),
        [[code_of[node] for node in side] for side in (antecedent, consequent)],
    )
    count, leading, following, baskets = numbers = [*map(selection.count_of, [codes, *sides, []])]
    counts = Counts(*np.array(numbers, np.float64)[:, None])
    support, confidence, lift = (float(counts.measure(name)[0]) for name in ("support", "confidence", "lift"))

    found = [_Obstacle("unknown", unknown_sentence(unknown))] if unknown else [*_of_nodes(codes, catalogue)]
    if not found:
        found += _of_support(codes, count, baskets, catalogue, settings)
        found += _of_confidence(count, leading, settings)
        found += _of_length(sides[0], sides[1], settings)
        found += _of_constraints(sides, catalogue, settings)
    if not found and settings.prunes:
        for sentence, remedy, beaten_by in why_pruned(mine(), *sides):
            found.append(_with_remedy("pruning", f"Pruning drops it: {sentence}.", remedy, beaten_by))

    verdict: dict[str, Any] = {}
    if found:
        first, admitting = (
            found[0],
            {name: value for each in found for name, value in (each.settings or {}).items()},
        )
        if any(each.settings is None for each in found):
            admitting = {}
        verdict = {
            "cause": first.cause,
            "reason": first.reason
            + " It also fails another." * (len(found) > 1 and first.settings is not None),
            "settings": admitting,
            "beaten_by": first.beaten_by,
        }
    names = {node: catalogue.names.get(code, node) for node, code in code_of.items()}
    figures = count, leading, following, baskets, support, confidence, lift
    return Explanation(frozenset(antecedent), frozenset(consequent), names, *figures, not found, **verdict)


def rule_text(antecedent: Iterable[str], consequent: Iterable[str], names: Mapping[str, str]) -> str:
    return " => ".join(
        f"{{{', '.join(map(names.__getitem__, sorted(side)))}}}" for side in (antecedent, consequent)
    )


def unknown_sentence(ids: Sequence[str]) -> str:
    listed = ", ".join(repr(node[:80]) for node in ids)
    return f"{listed} {'is' if len(ids) == 1 else 'are'} unknown: in no basket, and not in the taxonomy."


def _of_nodes(codes: Sequence[int], catalogue: Catalogue) -> Iterator[_Obstacle]:
    ids, ancestry = catalogue.ids, catalogue.ancestry
    for code in codes:
        if catalogue.deleted[code]:
            yield _Obstacle(
                "deleted", f"{ids[code]!r} is deleted, and counts nowhere until it is inserted again."
            )
        elif not len(ancestry.row(code)):
            yield _Obstacle(
                "ignored", f"{ids[code]!r} is ignored, and counts nowhere. Take it out of `ignore`."
            )
    for code, other in permutations(codes, 2):
        if other in ancestry.row(code):
            yield _Obstacle(
                "ancestor", f"{ids[other]!r} is an ancestor of {ids[code]!r}, and no itemset holds both."
            )
    for code in codes:
        if catalogue.retired[code]:
            yield _Obstacle(
                "retired", f"{ids[code]!r} is retired: no rule names it until it is inserted again."
            )


def _of_support(
    codes: Sequence[int], count: int, baskets: int, catalogue: Catalogue, settings: MiningSettings
) -> Iterator[_Obstacle]:
    def needed(**changes: Any) -> int:
        search = Supports(settings.model_copy(update=changes)).search(catalogue, baskets)
        return int(search.thresholds[search.tiers[list(codes)].min()])

    if not count:
        yield _Obstacle("support", "It has no support: no basket holds all its nodes.")
    elif count < (threshold := needed()):
        share = rounded_down(count, max(baskets, settings.min_baskets))
        admitting: dict[str, Any] = {"min_count": count} if count < settings.min_count else {}
        if count < needed(**admitting):
            # Nodes with supports of their own may leave `min_support` no say.
            own = {"node_support": settings.node_support | {catalogue.ids[codes[0]]: share}}
            admitting |= {"min_support": share} if count >= needed(**admitting, min_support=share) else own
        shortfall = (
            f"Its support is too low: it is in {count:,} of {baskets:,} baskets, and needs {threshold:,}."
        )
        yield _with_remedy("support", shortfall, admitting)


def _of_confidence(count: int, leading: int, settings: MiningSettings) -> Iterator[_Obstacle]:
    if count < as_written(settings.min_confidence) * leading:
        shortfall = (
            f"Its confidence is too low: {count:,} of the {leading:,} baskets with the antecedent hold the "
            f"consequent, and the threshold is {settings.min_confidence:g}."
        )
        yield _with_remedy("confidence", shortfall, {"min_confidence": rounded_down(count, leading)})


def _of_length(
    antecedent: Sequence[int], consequent: Sequence[int], settings: MiningSettings
) -> Iterator[_Obstacle]:
    if 0 < settings.max_length < (length := len(antecedent) + len(consequent)):
        excess = f"Its length is {length}, and the limit is {settings.max_length}."
        yield _with_remedy("length", excess, {"max_length": length})
    if 0 < settings.max_consequent < len(consequent):
        excess = (
            f"The length of its consequent is {len(consequent)}, and the limit is {settings.max_consequent}."
        )
        yield _with_remedy("length", excess, {"max_consequent": len(consequent)})


def _of_constraints(
    sides: Sequence[Sequence[int]], catalogue: Catalogue, settings: MiningSettings
) -> Iterator[_Obstacle]:
    lifted = SideConstraints().model_dump(mode="json")
    for side, codes in zip(SIDES, sides, strict=True):
        table = getattr(settings, side).model_dump(mode="json")
        for names in _CONSTRAINTS:
            own = {name: table[name] for name in names if table[name]}
            allowed = allowed_nodes(SideConstraints(**own), catalogue)
            if refused := [code for code in codes if not allowed[code]]:
                table = table | {name: lifted[name] for name in own}
                setting = " and ".join(f"{side}.{name}" for name in own)
                reason = f"The constraint {setting} keeps {catalogue.ids[refused[0]]!r} out of the {side}."
                yield _Obstacle("constraint", reason, {side: table})


def _with_remedy(
    cause: Cause, sentence: str, settings: dict[str, Any], beaten_by: Rule | None = None
) -> _Obstacle:
    remedies = (
        f"without {name}" if value is None or value is False else f"with {name} = {value!r}"
        for name, value in settings.items()
    )
    return _Obstacle(
        cause, f"{sentence} It would pass this test {' and '.join(remedies)}.", settings, beaten_by
    )
