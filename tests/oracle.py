"""The exact model worked out the slow and obvious way. It shares no code with the product.

It keeps the live baskets and the taxonomy, and mines from scratch whenever it is asked.
"""

from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fractions import Fraction
from functools import cache, reduce
from itertools import combinations
from math import ceil, inf
from operator import and_
from typing import NamedTuple

# Accepted so that one dict can configure both a Miner and its oracle.
SETTINGS_THAT_CHANGE_NO_RESULT = {
    "base_length",
    "bin_size",
    "longevity",
    "max_age_seconds",
    "max_itemsets",
    "memory_limit",
    "min_r2",
    "strategy",
}
SETTINGS_OF_A_SLICE = {
    "ignore",
    "itemsets",
    "max_basket_size",
    "max_consequent",
    "max_length",
    "min_confidence",
    "min_count",
    "min_support",
    "node_support",
}


@dataclass
class Taxonomy:
    parents: dict = field(default_factory=dict)
    names: dict = field(default_factory=dict)
    deleted: set = field(default_factory=set)
    retired: set = field(default_factory=set)

    def ancestors(self, node):
        found, waiting = set(), [node]
        while waiting:
            new = self.parents.get(waiting.pop(), set()) - found
            found |= new
            waiting += new
        return found

    def apply(self, change):
        """Apply one change. After a ValueError the taxonomy is fit only to be thrown away."""
        op, node = change["op"], str(change["id"])
        if op == "delete":
            self._delete(node)
            return
        if op == "retire":
            self.retired.add(node)
            return
        if op == "insert":
            self.deleted.discard(node)
            self.retired.discard(node)
        parents, children = _ids(change.get("parent")), _ids(change.get("children"))
        if gone := self.deleted & {node, *parents, *children}:
            raise ValueError(f"deleted: {sorted(gone)}")
        if "parent" in change:
            self.parents[node] = parents
        if "name" in change:
            self.names[node] = change["name"]
        for child in children:
            self.parents[child] = {node}
        if node in parents or node in self.ancestors(node):
            raise ValueError(f"cycle through {node}")

    def _delete(self, node):
        grandparents = self.parents.pop(node, set())
        for child, parents in self.parents.items():
            if node in parents:
                self.parents[child] = parents - {node} | grandparents
        self.names.pop(node, None)
        self.retired.discard(node)
        self.deleted.add(node)


class Basket(NamedTuple):
    """Baskets compare by time, and then by the order in which they were stored."""

    time_ms: float
    order: int
    key: str | int
    items: set
    labels: dict


@dataclass
class Revision:
    highest: int
    time_ms: float  # the newest seen when it was written
    number: int  # among the messages with a revision


class Oracle:
    def __init__(
        self,
        taxonomy=(),
        *,
        min_support=0.01,
        min_confidence=0.5,
        min_count=1,
        max_length=4,
        max_consequent=1,
        max_basket_size=None,
        window_baskets=None,
        window_seconds=None,
        itemsets="frequent",
        node_support=None,
        ignore=(),
        labels=(),
        **others,
    ):
        self._settings = {name: value for name, value in locals().items() if name in SETTINGS_OF_A_SLICE}
        assert others.keys() <= SETTINGS_THAT_CHANGE_NO_RESULT, f"the oracle does not know {sorted(others)}"
        self.min_support, self.min_confidence = _exact(min_support), _exact(min_confidence)
        self.min_count, self.max_length, self.max_consequent = min_count, max_length, max_consequent
        self.window_baskets, self.window_seconds = window_baskets, window_seconds
        self.listed, self.max_basket_size = itemsets, max_basket_size or inf
        self.node_support = {node: _exact(support) for node, support in (node_support or {}).items()}
        self.ignore, self.labels = set(ignore), labels
        self.taxonomy = Taxonomy()
        for child, parent in taxonomy or ():
            self.taxonomy.parents.setdefault(str(child), set()).update(_ids(parent))
        self.baskets_seen = self.late_baskets = 0
        self._live, self._revisions = {}, {}
        self._messages = self._revised_messages = 0
        self._newest_ms = self._edge_ms = -inf
        self._mined = None

    def add(self, messages):
        """Store lists of items, or messages as on the transactions topic."""
        self._mined = None
        for message in messages:
            self._store(message if isinstance(message, dict) else {"items": message})

    def change(self, changes):
        """Apply a change or a list of them, whole or not at all. Raises ValueError if refused."""
        changed = deepcopy(self.taxonomy)
        for change in [changes] if isinstance(changes, dict) else changes:
            changed.apply(change)
        self.taxonomy, self._mined = changed, None

    def name(self, node):
        return self.taxonomy.names.get(node, node)

    def live_baskets(self):
        """The items of each basket in the window, by its id, or by a number if it has none."""
        return {basket.key: basket.items for basket in self.stored()}

    def stored(self):
        """The baskets in the window, in the order stored. One without a time has minus infinity."""
        return [basket for basket in self._live.values() if basket.time_ms >= self._edge_ms]

    def sliced(self, where=None, since=None, until=None, **settings):
        """An oracle of the baskets with these labels in this period, under the current taxonomy."""
        wanted = {name: _ids(values) for name, values in (where or {}).items()}
        first = -inf if since is None else _epoch_ms(since)
        end = inf if until is None else _epoch_ms(until)

        def is_in(basket):
            in_period = (since is None and until is None) or (
                -inf < basket.time_ms and first <= basket.time_ms < end
            )
            return in_period and all(basket.labels.get(name) in values for name, values in wanted.items())

        part = Oracle(**self._settings | settings)
        part.taxonomy, part._live = (
            self.taxonomy,
            {basket.key: basket for basket in self.stored() if is_in(basket)},
        )
        return part

    def extended_baskets(self):
        """The baskets that count towards N, each with the ancestors of its items."""
        dropped = self.taxonomy.deleted | self.ignore
        lineage = cache(lambda item: {item} | self.taxonomy.ancestors(item))
        live = (
            items - dropped for items in self.live_baskets().values() if len(items) <= self.max_basket_size
        )
        return [set().union(*map(lineage, items)) - dropped for items in live if items]

    @property
    def baskets(self):
        return self._mining().baskets

    def count(self, itemset):
        """The number of baskets that hold the itemset, frequent or not."""
        return self._mining().count(itemset)

    def frequent(self):
        return self._mining().frequent

    def itemsets(self):
        """The itemsets that the model lists, with their counts."""
        frequent = self.frequent()
        if self.listed == "frequent":
            return frequent
        absorbed = {
            itemset - {node}
            for itemset, count in frequent.items()
            for node in itemset
            if self.listed == "maximal" or frequent.get(itemset - {node}) == count
        }
        return {itemset: count for itemset, count in frequent.items() if itemset not in absorbed}

    def rules(self):
        """The count behind each rule, by (antecedent, consequent)."""
        count_of = cache(self.count)
        return {
            (itemset - consequent, consequent): count
            for itemset, count in self.frequent().items()
            if not itemset & self.taxonomy.retired
            for size in range(1, len(itemset))
            if not self.max_consequent or size <= self.max_consequent
            for consequent in map(frozenset, combinations(itemset, size))
            if count >= self.min_confidence * count_of(itemset - consequent)
        }

    def _store(self, message):
        self._messages += 1
        key = self._messages if message.get("id") is None else str(message["id"])
        time_ms = self._newest_ms if message.get("ts") is None else _epoch_ms(message["ts"])
        if isinstance(key, str) and message.get("revision") is not None:
            if message["revision"] < self._highest_revision(key):
                return
            self._revised_messages += 1
            written_ms = max(time_ms, self._newest_ms, self._revisions.get(key, Revision(0, -inf, 0)).time_ms)
            self._revisions[key] = Revision(message["revision"], written_ms, self._revised_messages)
        old = self._live.pop(key, None)
        if message.get("deleted"):
            return
        self._newest_ms = max(self._newest_ms, time_ms)
        if self.window_seconds:
            self._edge_ms = max(self._edge_ms, self._newest_ms - 1000 * self.window_seconds)
        items = {str(item) for item in message["items"] if _is_given(item)}
        labels = {name: str(message[name]) for name in self.labels if _is_given(message.get(name))}
        if old is None or old.time_ms < self._edge_ms:
            self.baskets_seen += 1
        elif message.get("append"):
            items, time_ms, labels = items | old.items, max(time_ms, old.time_ms), old.labels
        if time_ms >= self._edge_ms:
            self._live[key] = Basket(time_ms, self._messages, key, items, labels)
        if self.window_baskets and len(self._live) > self.window_baskets:
            oldest = self._live.pop(min(self._live.values()).key)
            self._edge_ms = max(self._edge_ms, oldest.time_ms)
        self.late_baskets += key not in self._live

    def _highest_revision(self, key):
        known = self._revisions.get(key)
        if known is None:
            return -inf
        if self.window_seconds:
            forgotten = -inf < known.time_ms < self._newest_ms - 1000 * self.window_seconds
        else:
            later = self._revised_messages - known.number
            forgotten = self.window_baskets and later >= max(10 * self.window_baskets, 10_000)
        return -inf if forgotten else known.highest

    def _support_needed(self, node):
        if node in self.node_support:
            return self.node_support[node]
        if not self.node_support:
            return self.min_support
        return min(map(self._support_needed, self.taxonomy.parents.get(node, ())), default=self.min_support)

    def _mining(self):
        if self._mined is None:
            mined = self._mined = Mining(self.extended_baskets())
            needed = {
                node: max(1, self.min_count, ceil(self._support_needed(node) * mined.baskets))
                for node in mined.holders
            }
            mined.search(needed, cache(self.taxonomy.ancestors), self.max_length)
        return self._mined


class Mining:
    """Counts in a fixed list of baskets. Bit i of holders[node] says that basket i holds the node."""

    def __init__(self, baskets):
        self.baskets = len(baskets)
        self.frequent = {}
        bits = defaultdict(lambda: bytearray(len(baskets) // 8 + 1))
        for position, basket in enumerate(baskets):
            for node in basket:
                bits[node][position // 8] |= 1 << position % 8
        self.holders = {node: int.from_bytes(held, "little") for node, held in bits.items()}

    def count(self, itemset):
        return reduce(and_, (self.holders.get(node, 0) for node in itemset)).bit_count()

    def search(self, needed, ancestors, max_length):
        """Visit every legal itemset that reaches the lowest threshold; keep those that reach their own."""
        lowest = min(needed.values(), default=1)

        def unrelated(first, second):
            return first not in ancestors(second) and second not in ancestors(first)

        def grow(prefix, options):
            options = [(node, held) for node, held in options if held.bit_count() >= lowest]
            for position, (node, held) in enumerate(options):
                itemset = prefix | {node}
                if held.bit_count() >= min(needed[member] for member in itemset):
                    self.frequent[itemset] = held.bit_count()
                if len(itemset) != max_length:
                    later = options[position + 1 :]
                    grow(itemset, ((other, held & bits) for other, bits in later if unrelated(node, other)))

        grow(frozenset(), sorted(self.holders.items()))


def _exact(number):
    return Fraction(str(number))


def _is_given(value):
    return value is not None and bool(str(value).strip())


def _ids(value):
    if value is None:
        return set()
    return set(map(str, value)) if isinstance(value, list) else {str(value)}


def _epoch_ms(value):
    if isinstance(value, str):
        moment = datetime.fromisoformat(value)
        return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
    return round(value if value >= 1e11 else value * 1000)
