"""The search for each basket's best suggestions, as one kernel.

It keeps the GIL: getting that back from a busy thread would take many times longer than a search does.
"""

from typing import NamedTuple

import numpy as np

from stream_miner.mining.columns.ragged import Pair
from stream_miner.mining.compiler.kernels import Array, inner, object_kernel
from stream_miner.mining.suggestions.index import Offers, Tables
from stream_miner.mining.suggestions.scores import lift_of

NO_RULE = -1


class Query(NamedTuple):
    limit: int
    strengths: Array  # of each offer
    sums: bool  # whether a score is the sum of its offers' strengths, or the greatest
    min_lift: float
    offerable: Array  # of each node
    excluded: Array  # codes
    factors: Array  # of each node, or empty
    max_per_category: int  # 0 is no limit
    fillers: Array  # codes


class Found(NamedTuple):
    """The suggestions for basket `i` are `starts[i]:starts[i + 1]`, best first."""

    starts: Array
    items: Array
    rows: Array  # of the best rule, or NO_RULE
    scores: Array


class Sources(NamedTuple):
    """The basket's items behind suggestion `i` are `starts[i]:starts[i + 1]`, in the basket's order."""

    starts: Array
    items: Array
    strengths: Array  # of the best offer whose antecedent names the item or one of its ancestors


class _Basket(NamedTuple):
    """Room for the work on one basket. `held` and `taken` are clear between baskets."""

    held: Array  # by node
    nodes: Array  # those held
    groups: Array  # those that match
    offerable: Array  # by node
    taken: Array  # by node: the suggestions that have it as a parent
    strongest: Array  # by node: its best offer's strength, for one suggestion


class _Candidates(NamedTuple):
    """The nodes that one basket's rules offer, numbered as they are met."""

    number: Array  # by node, plus 1; 0 if it is no candidate
    items: Array
    scores: Array
    best: Array  # an offer
    last_link: Array
    links: Array  # A candidate's offers are chained. Each row is the link before or -1, a group and an offer.
    heap: Array


@object_kernel
def search(
    baskets: Pair, offers: Offers, tables: Tables, query: Query, explains: bool
) -> tuple[Found, Sources]:
    """Without `explains`, the sources are empty."""
    # All memory is taken here, so that the loops run in inner functions, which count no references.
    size, room = len(query.offerable), (len(baskets[0]) - 1) * query.limit
    basket = _Basket(
        np.zeros(size + 1, np.bool_),
        np.empty(size, np.int32),
        np.empty(len(offers.antecedents), np.int32),
        query.offerable.copy(),
        np.zeros(size if query.max_per_category else 0, np.int32),
        np.empty(size),
    )
    candidates = _Candidates(
        np.zeros(size, np.int32),
        np.empty(size, np.int32),
        np.empty(size),
        np.empty(size, np.int32),
        np.empty(size, np.int32),
        np.empty((len(offers.items), 3), np.int32),
        np.empty(size, np.int32),
    )
    starts = np.zeros(len(baskets[0]), np.int64)
    found = Found(starts, np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room))
    most = len(baskets[1]) * query.limit * explains
    sources = Sources(np.zeros(room + 1, np.int64), np.empty(most, np.int32), np.empty(most))
    _search_each(baskets, offers, tables, query, basket, candidates, found, sources)
    end = starts[-1]
    most = sources.starts[end]
    return (
        Found(starts, found.items[:end], found.rows[:end], found.scores[:end]),
        Sources(sources.starts[: end + 1], sources.items[:most], sources.strengths[:most]),
    )


@inner
def _search_each(
    baskets: Pair,
    offers: Offers,
    tables: Tables,
    query: Query,
    basket: _Basket,
    candidates: _Candidates,
    found: Found,
    sources: Sources,
) -> None:
    (held, nodes, matched, offerable, taken, strongest), number = basket, candidates.number
    _exclude(query.excluded, tables.children, offerable, held, nodes)
    held[-1] = True  # The padding of antecedents.
    for at in range(len(baskets[0]) - 1):
        named, first = baskets[1][baskets[0][at] : baskets[0][at + 1]], found.starts[at]
        extended = nodes[: _extend(named, tables.ancestry, held, nodes)]
        groups = matched[: _match(extended, held, offers, matched)]
        count = _score(groups, held, offerable, offers, tables, query, candidates)
        end = _choose(count, offers, tables, query, candidates, taken, found, first)
        for item in query.fillers:
            if end - first == query.limit:
                break
            is_open = offerable[item] and not (held[item] or number[item])
            if is_open and _admit(item, tables.parents, query, taken):
                found.items[end], found.rows[end], found.scores[end] = item, NO_RULE, 0
                end += 1
        found.starts[at + 1] = end
        for place in range(first, end if len(sources.items) else first):
            _trace(found.items[place], extended, offers, query, candidates, strongest)
            _list_sources(named, tables.ancestry, strongest, sources, place)
        for node in extended:
            held[node] = False
        for item in candidates.items[:count]:
            number[item] = 0
        _release(found.items[first:end], tables.parents, taken)


@inner
def _exclude(tops: Array, children: Pair, offerable: Array, seen: Array, queue: Array) -> None:
    """Makes these nodes and all beneath them unofferable. Leaves `seen` clear."""
    at = end = 0
    fresh = tops
    while True:
        for node in fresh:
            if not seen[node]:
                seen[node], queue[end], end = True, node, end + 1
        if at == end:
            break
        fresh, at = children[1][children[0][queue[at]] : children[0][queue[at] + 1]], at + 1
    for at in range(end):
        offerable[queue[at]] = seen[queue[at]] = False


@inner
def _extend(named: Array, ancestry: Pair, held: Array, nodes: Array) -> int:
    count = 0
    for item in named:
        for at in range(ancestry[0][item], ancestry[0][item + 1]):
            node = ancestry[1][at]
            if not held[node]:
                held[node], nodes[count], count = True, node, count + 1
    return count


@inner
def _match(extended: Array, held: Array, offers: Offers, matched: Array) -> int:
    count = 0
    for node in extended:
        for group in range(offers.first_group[node], offers.first_group[node + 1]):
            applies = True
            for column in range(offers.antecedents.shape[1]):
                applies &= held[offers.antecedents[group, column]]
            matched[count] = group
            count += applies
    return count


@inner
def _score(
    groups: Array,
    held: Array,
    offerable: Array,
    offers: Offers,
    tables: Tables,
    query: Query,
    candidates: _Candidates,
) -> int:
    """Gives each candidate its score and its best offer. Returns how many there are."""
    number, items, scores, best, last_link, links, _ = candidates
    strengths, count, link = query.strengths, 0, 0
    for group in groups:
        for offer in range(offers.first_offer[group], offers.first_offer[group + 1]):
            item = offers.items[offer]
            if held[item] or not offerable[item]:
                continue
            if query.min_lift > 1 and lift_of(tables.counts, offers.rows[offer]) < query.min_lift:
                continue
            at = number[item] - 1
            if at < 0:
                at, count = count, count + 1
                number[item], items[at], scores[at], best[at], last_link[at] = count, item, 0, offer, -1
            else:
                lead = strengths[offer] - strengths[best[at]]
                if lead > 0 or (lead == 0 and _precedes(offer, best[at], offers, tables)):
                    best[at] = offer
            scores[at] += strengths[offer]
            links[link, 0], links[link, 1], links[link, 2] = last_link[at], group, offer
            last_link[at], link = link, link + 1
    for at in range(count):
        if not query.sums:
            scores[at] = strengths[best[at]]
        if len(query.factors):
            scores[at] *= query.factors[items[at]]
    return count


@inner
def _choose(
    count: int,
    offers: Offers,
    tables: Tables,
    query: Query,
    candidates: _Candidates,
    taken: Array,
    found: Found,
    first: int,
) -> int:
    """Writes the best candidates to `found` from `first` on, and returns where they end."""
    items, scores, best, heap = candidates.items, candidates.scores, candidates.best, candidates.heap
    for at in range(count):
        heap[at] = at
    unsifted, end = count // 2, first
    while count and end - first < query.limit:
        # Heapsort with one loop: it builds the heap, and then takes the top for as long as it must.
        if unsifted:
            unsifted -= 1
        else:
            top, count = heap[0], count - 1
            heap[0] = heap[count]
            if _admit(items[top], tables.parents, query, taken):
                found.items[end], found.rows[end] = items[top], offers.rows[best[top]]
                found.scores[end] = scores[top]
                end += 1
        parent = unsifted
        while True:
            leader = parent
            for child in range(2 * parent + 1, min(2 * parent + 3, count)):
                lead = scores[heap[child]] - scores[heap[leader]]
                if lead > 0 or (
                    lead == 0 and _precedes(best[heap[child]], best[heap[leader]], offers, tables)
                ):
                    leader = child
            if leader == parent:
                break
            heap[parent], heap[leader], parent = heap[leader], heap[parent], leader
    return end


@inner
def _admit(item: int, parents: Pair, query: Query, taken: Array) -> bool:
    """Whether the item's factor is above 0 and each of its parents has room. If so, it takes that room."""
    if len(query.factors) and query.factors[item] <= 0:
        return False
    if query.max_per_category:
        for at in range(parents[0][item], parents[0][item + 1]):
            if taken[parents[1][at]] == query.max_per_category:
                return False
        for at in range(parents[0][item], parents[0][item + 1]):
            taken[parents[1][at]] += 1
    return True


@inner
def _release(chosen: Array, parents: Pair, taken: Array) -> None:
    if len(taken):
        for item in chosen:
            for at in range(parents[0][item], parents[0][item + 1]):
                taken[parents[1][at]] = 0


@inner
def _trace(
    item: int, extended: Array, offers: Offers, query: Query, candidates: _Candidates, strongest: Array
) -> None:
    """Gives each held node the strength of the item's best offer whose antecedent names it, or 0."""
    for node in extended:
        strongest[node] = 0
    number, links = candidates.number[item], candidates.links
    link = candidates.last_link[number - 1] if number else -1
    while link >= 0:
        for node in offers.antecedents[links[link, 1]]:
            if node >= 0:
                strongest[node] = max(strongest[node], query.strengths[links[link, 2]])
        link = links[link, 0]


@inner
def _list_sources(named: Array, ancestry: Pair, strongest: Array, sources: Sources, suggestion: int) -> None:
    end = sources.starts[suggestion]
    for item in named:
        strength = 0.0
        for at in range(ancestry[0][item], ancestry[0][item + 1]):
            strength = max(strength, strongest[ancestry[1][at]])
        if strength:
            sources.items[end], sources.strengths[end], end = item, strength, end + 1
    sources.starts[suggestion + 1] = end


@inner
def _precedes(offer: int, other: int, offers: Offers, tables: Tables) -> bool:
    """Breaks a tie by the order of rules: falling confidence, then falling lift, then key."""
    row, rival, counts = offers.rows[offer], offers.rows[other], tables.counts
    lead = counts.xy[row] / counts.x[row] - counts.xy[rival] / counts.x[rival]
    if not lead:  # At equal confidence, the rarer consequent has the higher lift.
        lead = counts.y[rival] / counts.n[rival] - counts.y[row] / counts.n[row]
    if lead:
        return bool(lead > 0)
    ours, theirs = tables.sides[tables.antecedent[row]], tables.sides[tables.antecedent[rival]]
    node = rival_node = -1
    while True:
        node, rival_node = _next_id(ours, node, tables.ids), _next_id(theirs, rival_node, tables.ids)
        if node != rival_node:
            return _id_before(node, rival_node, tables.ids)
        if node < 0:
            return _id_before(offers.items[offer], offers.items[other], tables.ids)


@inner
def _next_id(side: Array, previous: int, ids: Pair) -> int:
    """The node of a side whose id comes next after that of `previous`, or -1."""
    found = -1
    for node in side:
        if _id_before(previous, node, ids) and (found < 0 or _id_before(node, found, ids)):
            found = node
    return found


@inner
def _id_before(node: int, other: int, ids: Pair) -> bool:
    """By UTF-8 bytes, which is by code point. The code -1 comes first."""
    if node < 0 or other < 0 or node == other:
        return node < other
    starts, text = ids
    length, other_length = starts[node + 1] - starts[node], starts[other + 1] - starts[other]
    for at in range(min(length, other_length)):
        if text[starts[node] + at] != text[starts[other] + at]:
            return bool(text[starts[node] + at] < text[starts[other] + at])
    return bool(length < other_length)
