"""Finding nodes: by name, or a level of the taxonomy at a time, each with the number of its rules."""

import re
import unicodedata
from collections.abc import Iterable
from heapq import nsmallest
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from stream_miner.mining.columns.ragged import Pair, Ragged
from stream_miner.mining.compiler.kernels import Array, kernel
from stream_miner.mining.rules.constraints import node_levels
from stream_miner.mining.rules.view import SIDES, Rules
from stream_miner.mining.taxonomy.catalogue import Catalogue, Labels
from stream_miner.mining.taxonomy.hierarchy import with_roots

if TYPE_CHECKING:  # A report needs no web framework.
    from stream_miner.web.schemas import NodeQuery

# Letters that Unicode does not take apart, and quotes that a phone's keyboard curls.
PLAIN_LETTERS = {
    "Æ": "AE",
    "Œ": "OE",
    "Ø": "O",
    "Ł": "L",
    "Đ": "D",
    "\u2018": "'",
    "\u2019": "'",
    "\u201c": '"',
    "\u201d": '"',
}
_PLAIN = str.maketrans(PLAIN_LETTERS)
_ACCENTS = re.compile("[\u0300-\u036f]")

# The name and the id of each code, folded. A taxonomy lasts for many versions, and these last with it.
_folded: WeakKeyDictionary[Labels, dict[int, tuple[str, str]]] = WeakKeyDictionary()
_naming: WeakKeyDictionary[Rules, Array] = WeakKeyDictionary()
# Each open branch of the page's tree asks under the same filters.
_last_matching: WeakKeyDictionary[Rules, tuple["NodeQuery", Array]] = WeakKeyDictionary()


class Found(NamedTuple):
    total: int
    exact_matches: int
    nodes: list[dict[str, Any]]


def fold(text: str) -> str:
    """Without case, accents and stray spaces. Upper case, since JavaScript has no case folding."""
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).lower().upper()).translate(_PLAIN)
    return " ".join(text.upper().split())


def find_nodes(rules: Rules, query: "NodeQuery") -> Found:
    """A search gives whole matches first, then beginnings. A level gives categories, then products."""
    catalogue, wanted = rules.catalogue, fold(query.search)
    texts = _folded_texts(catalogue, _candidates(rules, query, bool(wanted)).tolist())
    for word in set(wanted.split()):
        texts = {code: each for code, each in texts.items() if word in each[0] or word in each[1]}
    matching, children = _count_matching(rules, query).tolist(), catalogue.children.lengths.tolist()

    def place(code: int) -> tuple[int, int, tuple[str, str], str]:
        if wanted:
            group = 0 if wanted in texts[code] else 1 if texts[code][0].startswith(wanted) else 2
        else:
            group = 0 if children[code] else 1
        return group, -matching[code] if wanted or group else 0, texts[code], catalogue.ids[code]

    page = [
        {
            **_named(catalogue, code),
            "path": [_named(catalogue, above) for above in _path(catalogue, code)],
            "children": children[code],
            "rules": int(_rules_naming(rules)[code]),
            "matching": matching[code],
            "retired": bool(catalogue.retired[code]),
            "deleted": not len(catalogue.ancestry.row(code)),
        }
        for code in nsmallest(query.offset + query.limit, texts, key=place)[query.offset :]
    ]
    return Found(len(texts), sum(wanted in each for each in texts.values()) if wanted else 0, page)


def places(catalogue: Catalogue, ids: Iterable[str]) -> dict[str, list[str]]:
    """For each id, the names of its categories from a root downwards."""
    codes = {node: code for node in ids if (code := catalogue.code(node)) >= 0}
    return {node: list(map(catalogue.name, _path(catalogue, code))) for node, code in codes.items()}


def level_count(catalogue: Catalogue) -> int:
    return int(node_levels(catalogue).max(initial=0)) + 1


def known_nodes(rules: Rules) -> NDArray[np.bool_]:
    """The same nodes on every instance, though the miner's catalogue also has each item ever seen."""
    known: NDArray[np.bool_] = _rules_naming(rules) > 0
    known[rules.catalogue.labels.known] = True
    return known


def _candidates(rules: Rules, query: "NodeQuery", is_search: bool) -> Array:
    catalogue, known = rules.catalogue, known_nodes(rules)
    if query.id:
        codes = np.array(sorted({*map(catalogue.code, query.id)} - {-1}), np.intp)
        return codes[known[codes]]
    if query.parent is not None:
        parent = catalogue.code(query.parent)
        codes = catalogue.children.row(parent) if parent >= 0 else np.empty(0, np.intp)
    else:
        codes = np.flatnonzero((catalogue.parents.lengths == 0) | is_search)
    listed = known & ((catalogue.ancestry.lengths > 0) | (catalogue.children.lengths > 0))
    return codes[listed[codes]]


def _folded_texts(catalogue: Catalogue, codes: list[int]) -> dict[int, tuple[str, str]]:
    kept = _folded.setdefault(catalogue.labels, {})
    kept.update(
        {code: (fold(catalogue.name(code)), fold(catalogue.ids[code])) for code in codes if code not in kept}
    )
    return {code: kept[code] for code in codes}


def _named(catalogue: Catalogue, code: int) -> dict[str, str]:
    return {"id": catalogue.ids[code], "name": catalogue.name(code)}


def _path(catalogue: Catalogue, code: int) -> list[int]:
    path = []
    while parents := catalogue.parents.row(code).tolist():
        code = min(parents, key=catalogue.ids.__getitem__)
        path.append(code)
    return [above for above in reversed(path) if len(catalogue.ancestry.row(above))]


def _rules_naming(rules: Rules) -> Array:
    if rules not in _naming:
        _naming[rules] = _count(rules, np.ones(len(rules), np.bool_), SIDES, below=False)
    return _naming[rules]


def _count_matching(rules: Rules, query: "NodeQuery") -> Array:
    filters = query.model_copy(update={"search": "", "parent": None, "id": (), "offset": 0, "limit": 0})
    last = _last_matching.get(rules)
    if not last or last[0] != filters:
        counts = _count(rules, filters.mask(rules), (query.side,) if query.side else SIDES, query.below)
        last = _last_matching[rules] = filters, counts
    return last[1]


def _count(rules: Rules, passed: Array, sides: Iterable[str], below: bool) -> Array:
    counts_for = rules.catalogue.ancestry if below else with_roots(Ragged.blank(), rules.catalogue.size)
    rows = np.array([getattr(rules, side) for side in sides], np.int32)
    return _count_rules(np.ascontiguousarray(rules.sides, np.int32), rows, passed, counts_for.arrays)


@kernel
def _count_rules(sides: Array, rows: Array, passed: Array, counts_for: Pair) -> Array:
    """A rule counts once for a category, however many of its nodes are in it."""
    starts, nodes = counts_for
    counts, last_rule = np.zeros(len(starts) - 1, np.int64), np.full(len(starts) - 1, -1, np.int64)
    for rule in range(len(passed)):
        for side in range(len(rows) if passed[rule] else 0):
            for column in range(sides.shape[1]):
                named = sides[rows[side, rule], column]
                if named >= 0:
                    for position in range(starts[named], starts[named + 1]):
                        counts[nodes[position]] += last_rule[nodes[position]] != rule
                        last_rule[nodes[position]] = rule
    return counts
