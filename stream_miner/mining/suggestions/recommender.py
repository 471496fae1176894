"""Checks a request's options and baskets, runs the search, and gives its results as Python objects."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate, chain, islice, pairwise
from numbers import Integral, Real
from typing import Literal, NamedTuple, TypedDict, get_args

import numpy as np

from stream_miner.errors import InputError
from stream_miner.mining.batch import as_text
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.limits import MAX_ID_BYTES, MAX_ITEMS_PER_BASKET
from stream_miner.mining.rules.settings import NodeKind
from stream_miner.mining.rules.view import Rule
from stream_miner.mining.suggestions.index import Index
from stream_miner.mining.suggestions.search import NO_RULE, Found, Query, search

Ids = Iterable[str | int | None]
Rank = Literal["score", "confidence"]

MAX_FACTOR = 1e18
# One search holds the GIL, so many baskets are searched in turns of so many suggestions.
_SUGGESTIONS_AT_A_TIME = 1024


class Options(TypedDict, total=False):
    """What a request may say besides its baskets, `limit` and `only`. `Recommender` has the defaults."""

    rank: Rank
    exclude: Ids
    fill: bool
    min_lift: float | None
    max_per_category: int | None
    weights: Mapping[str, float] | Mapping[int, float] | None


@dataclass(frozen=True, slots=True)
class Recommendation:
    """`because` has the basket's items that it comes from, strongest first. A best seller has no `rule`."""

    item: str
    name: str
    score: float
    rule: Rule | None
    because: tuple[str, ...]
    borrowed: bool  # Whether the antecedent of `rule` names a category.


class Recommendations(list[Recommendation]):
    """Best first. `unknown` has the ids in the basket and in `exclude` that no rule or taxonomy names."""

    unknown: tuple[str, ...] = ()


class Suggestion(NamedTuple):
    """A `Recommendation` before its rule is made an object or a record."""

    item: str
    name: str
    score: float
    row: int  # or NO_RULE
    because: tuple[str, ...]
    borrowed: bool


class Recommender:
    """Suggests from one model under fixed options. Any number of threads may ask it."""

    def __init__(
        self,
        index: Index,
        limit: int = 5,
        only: NodeKind | None = None,
        *,
        rank: Rank = "score",
        exclude: Ids = (),
        fill: bool = False,
        min_lift: float | None = None,
        max_per_category: int | None = None,
        weights: Mapping[str, float] | Mapping[int, float] | None = None,
    ) -> None:
        if only not in (None, *get_args(NodeKind)):
            raise InputError(f"only must be 'products' or 'categories', not {only!r}.")
        if rank not in get_args(Rank):
            raise InputError(f"rank must be 'score' or 'confidence', not {rank!r}.")
        self.index, self._catalogue = index, index.rules.catalogue
        size = self._catalogue.size
        excluded, unknown = self._look_up(_ids(() if exclude is None else exclude, "exclude"))
        self.unknown = tuple(unknown)  # Among those excluded.
        fillers = index.best_categories if only == "categories" else index.best_products
        self._query = Query(
            limit=min(_whole("limit", limit, 0), size),
            strengths=index.weights if rank == "score" else index.confidences,
            sums=rank == "score",
            min_lift=0.0 if min_lift is None else _finite("min_lift", min_lift),
            offerable=index.offerable[only],
            excluded=np.array(excluded, np.int32),
            factors=np.empty(0) if weights is None else self._factors(weights),
            max_per_category=(
                0 if max_per_category is None else min(_whole("max_per_category", max_per_category, 1), size)
            ),
            fillers=fillers if fill else fillers[:0],
        )
        self._baskets_at_a_time = _SUGGESTIONS_AT_A_TIME // max(self._query.limit, 5) + 1

    def recommend(self, basket: Ids) -> Recommendations:
        return self.recommend_many([basket])[0]

    def recommend_many(self, baskets: Iterable[Ids]) -> list[Recommendations]:
        answers = list(self.suggestions(baskets))
        rows = list({each.row for suggestions, _ in answers for each in suggestions} - {NO_RULE})
        rules = dict(zip(rows, self.index.rules.at(np.array(rows, np.intp)), strict=True))
        lists = []
        for suggestions, unknown in answers:
            lists.append(
                Recommendations(
                    Recommendation(item, name, score, rules.get(row), because, borrowed)
                    for item, name, score, row, because, borrowed in suggestions
                )
            )
            lists[-1].unknown = self.with_excluded(unknown)
        return lists

    def suggestions(self, baskets: Iterable[Ids]) -> Iterator[tuple[list[Suggestion], list[str]]]:
        """For each basket, its suggestions and its unknown items."""
        ids, name, index = self._catalogue.ids, self._catalogue.name, self.index
        waiting = iter(_listed(baskets, "baskets is a list of baskets"))
        while turn := [self._read(basket) for basket in islice(waiting, self._baskets_at_a_time)]:
            codes = _as_rows([codes for codes, _ in turn])
            found, sources = search(codes.arrays, index.offers, index.tables, self._query, True)
            items, strengths = [ids[item] for item in sources.items.tolist()], sources.strengths.tolist()
            because = (
                tuple([items[at] for at in sorted(range(*span), key=strengths.__getitem__, reverse=True)])
                for span in pairwise(sources.starts.tolist())
            )
            columns = found.items.tolist(), found.scores.tolist(), found.rows.tolist(), because
            made = [
                Suggestion(ids[item], name(item), score, row, behind, row >= 0 and index.borrowed.item(row))
                for item, score, row, behind in zip(*columns, strict=True)
            ]
            for (first, end), (_, unknown) in zip(pairwise(found.starts.tolist()), turn, strict=True):
                yield made[first:end], unknown

    def with_excluded(self, unknown: list[str]) -> tuple[str, ...]:
        """A basket's unknown items, and then the unknown ids in `exclude`."""
        return tuple(dict.fromkeys([*unknown, *self.unknown])) if unknown else self.unknown

    def encode(self, baskets: Iterable[Ids]) -> Ragged:
        """The codes of each basket's items, for `search_codes`."""
        return _as_rows(
            [self._read(basket)[0] for basket in _listed(baskets, "baskets is a list of baskets")]
        )

    def search_codes(self, baskets: Ragged) -> Found:
        """The suggestions for any number of baskets, as columns."""
        index, step = self.index, self._baskets_at_a_time
        turns = [baskets.slice(first, first + step) for first in range(0, len(baskets) or 1, step)]
        parts = [search(turn.arrays, index.offers, index.tables, self._query, False)[0] for turn in turns]
        items = Ragged.join([Ragged(part.starts, part.items) for part in parts])
        rows, scores = (np.concatenate(column) for column in zip(*(part[2:] for part in parts), strict=True))
        return Found(items.starts, items.values, rows, scores)

    def _read(self, basket: Ids) -> tuple[list[int], list[str]]:
        ids = _ids(basket, "a basket")
        if len(ids) > MAX_ITEMS_PER_BASKET:
            raise InputError(f"a basket has {len(ids):,} items; the limit is {MAX_ITEMS_PER_BASKET:,}")
        return self._look_up(ids)

    def _look_up(self, ids: list[str]) -> tuple[list[int], list[str]]:
        """The codes of the known ids, and the other ids."""
        codes, unknown, is_known = [], [], self.index.known.data
        for node, code in zip(ids, map(self._catalogue.code, ids), strict=True):
            if is_known[code]:
                codes.append(code)
            elif (length := len(node.encode())) > MAX_ID_BYTES:
                raise InputError(f"an item is {length:,} bytes long; the limit is {MAX_ID_BYTES:,}")
            else:
                unknown.append(node)
        return codes, unknown

    def _factors(self, weights: object) -> Array:
        if not hasattr(weights, "items"):
            raise InputError(f"weights maps ids to numbers; it is not a {type(weights).__name__}.")
        factors = np.ones(self._catalogue.size + 1)  # The last element takes unknown ids.
        for node, factor in weights.items():
            factors[self._catalogue.code(as_text(node) or "")] = _finite(f"The weight of {node}", factor)
        return factors


def _as_rows(lists: list[list[int]]) -> Ragged:
    starts = np.array([0, *accumulate(map(len, lists))], np.int64)
    return Ragged(starts, np.array([*chain.from_iterable(lists)], np.int32))


def _ids(given: Ids, what: str) -> list[str]:
    """As the items of a mined basket are read: each once, integers as text, and none that is blank."""
    texts = dict.fromkeys(map(as_text, _listed(given, f"{what} is a list of items")))
    return [text for text in texts if text and not text.isspace()]


def _listed(given: object, expected: str) -> Iterable[Ids]:
    if type(given) is list or (isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)):
        return given
    raise InputError(f"{expected}, not the {type(given).__name__} {given!r:.40}")


def _whole(name: str, number: object, least: int) -> int:
    if not isinstance(number, int | Integral) or int(number) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {number!r}.")
    return int(number)


def _finite(name: str, number: object) -> float:
    if not isinstance(number, float | Real | Decimal) or not -MAX_FACTOR <= float(number) <= MAX_FACTOR:
        raise InputError(f"{name} must be a finite number, not {number!r}.")
    return float(number)
