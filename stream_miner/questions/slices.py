"""A slice: a `where` on labels and a period. It masks the history's segments, and copies no basket."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from functools import reduce
from operator import iand
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from stream_miner.errors import InputError
from stream_miner.mining.batch import NO_TIME, as_text
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.history.history import HistorySnapshot
from stream_miner.mining.history.labels import NO_LABEL
from stream_miner.mining.history.segment import END_OF_TIME, Segment
from stream_miner.questions.periods import Moment, iso, parse_moment, parse_period

Where = Mapping[str, Any]

_FEW_VALUES = 8  # up to so many, comparing with each is quicker than a look-up for each row


@dataclass(frozen=True)
class Slice:
    """For each label its allowed values, of which "" is having none. Times are epoch milliseconds."""

    where: tuple[tuple[str, tuple[str, ...]], ...] = ()
    since: int | None = None  # inclusive
    until: int | None = None  # exclusive

    @classmethod
    def of(
        cls,
        where: Where | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        zone: tzinfo = UTC,
    ) -> Self:
        if not isinstance(where, Mapping | None):
            raise InputError(f'`where` is a mapping such as {{"store": "12"}}, not {reprlib.repr(where)}.')
        labels = sorted((str(name), _values(allowed)) for name, allowed in (where or {}).items())
        first, end = (None if bound is None else parse_moment(bound, zone) for bound in (since, until))
        return cls(tuple(labels), first, end)

    @classmethod
    def of_mapping(cls, fields: Mapping[str, Any]) -> Self:
        if not isinstance(fields, Mapping) or fields.keys() - {"where", "since", "until"}:
            raise InputError(f"A slice is a mapping of where, since and until, not {reprlib.repr(fields)}.")
        return cls.of(**fields)

    @classmethod
    def of_terms(cls, terms: Iterable[str]) -> Self:
        """From a command line or a URL: any number of LABEL=VALUE, and at most one period."""
        listed = list(terms)
        periods = [parse_period(term) for term in listed if "=" not in term]
        if len(periods) > 1:
            raise InputError("A slice has one period. Write a longer one as FROM..UNTIL.")
        labels = cls.of(parse_where(term for term in listed if "=" in term))
        return cls(labels.where, *(periods[0] if periods else ()))

    def __bool__(self) -> bool:
        """Whether it leaves anything out."""
        return bool(self.where) or self.has_period

    def __and__(self, other: "Slice") -> "Slice":
        where = dict(self.where)
        for name, values in other.where:
            where[name] = tuple(sorted(set(values).intersection(where.get(name, values))))
        since = max((each.since for each in (self, other) if each.since is not None), default=None)
        until = min((each.until for each in (self, other) if each.until is not None), default=None)
        return Slice(tuple(sorted(where.items())), since, until)

    def __str__(self) -> str:
        parts = [f"{name}={'|'.join(values)}" for name, values in self.where]
        for word, bound in (("from", iso(self.since)), ("until", iso(self.until))):
            if bound:
                parts.append(f"{word} {bound.removesuffix('T00:00:00Z')}")
        return " ".join(parts) or "all baskets"

    @property
    def has_period(self) -> bool:
        return self.since is not None or self.until is not None

    def mask(self, history: HistorySnapshot) -> list[Segment]:
        """The segments that hold baskets of the slice, with only those live."""
        if not self:
            return list(history.segments)
        labels = tuple((name, _codes(history, name, values)) for name, values in self.where)
        # A basket without a time is in no period.
        since = NO_TIME + 1 if self.since is None else self.since
        until = END_OF_TIME if self.until is None else self.until

        def test_for(each: Segment) -> _Test:
            return _Test(
                labels, since if each.oldest < since else None, until if each.newest >= until else None
            )

        if self.has_period:
            within = (each for each in history.segments if since <= each.newest and each.oldest < until)
            masked = [_masked(each, test_for(each)) for each in within]
        else:
            masked = [_masked(each, _Test(labels)) for each in history.segments]
        return [segment for segment in masked if segment.live_count]


class _Test(NamedTuple):
    """What a segment's rows must pass. A bound that all its baskets keep is left out."""

    labels: tuple[tuple[str, tuple[int, ...]], ...] = ()
    since: int | None = None
    until: int | None = None


# Questions often follow one another about one slice, so each segment keeps its last mask.
_last_masks: WeakKeyDictionary[Segment, tuple[_Test, Segment]] = WeakKeyDictionary()


def _masked(segment: Segment, test: _Test) -> Segment:
    if test == ((), None, None):
        return segment
    last = _last_masks.get(segment)
    if last and last[0] == test:
        return last[1]
    block = segment.block
    passed = [_among(block.label(name), codes) for name, codes in test.labels]
    if test.since is not None:
        passed.append(block.times() >= test.since)
    if test.until is not None:
        passed.append(block.times() < test.until)
    if segment.live_count < len(segment):
        passed.append(segment.live)
    masked = replace(segment, live=reduce(iand, passed))
    _last_masks[segment] = test, masked
    return masked


def parse_where(terms: Iterable[str]) -> dict[str, list[str]]:
    """Each term is LABEL=VALUE. A label's name has no equals sign."""
    where: dict[str, list[str]] = {}
    for term in terms:
        name, equals, value = term.partition("=")
        if not equals:
            raise InputError(f"Write where as LABEL=VALUE, not {reprlib.repr(term)}.")
        where.setdefault(name, []).append(value)
    return where


def _values(allowed: object) -> tuple[str, ...]:
    many = isinstance(allowed, Iterable) and not isinstance(allowed, str | bytes | Mapping)
    texts = (as_text(value) or "" for value in (allowed if many else [allowed]))  # type: ignore[attr-defined]
    return tuple(sorted({text if text.strip() else "" for text in texts}))


def _codes(history: HistorySnapshot, name: str, values: Iterable[str]) -> tuple[int, ...]:
    known = history.label(name)
    codes = (known.code(value) if value else NO_LABEL for value in values)
    return tuple(code for code in codes if code is not None)


def _among(column: Array, codes: tuple[int, ...]) -> Array:
    if not 0 < len(codes) <= _FEW_VALUES:
        return np.isin(column, codes)
    found: Array = column == codes[0]
    for code in codes[1:]:
        found |= column == code
    return found
