"""A segment is a run of stored baskets: an immutable block of their items, and a mask of the live ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from secrets import token_hex
from typing import Any, Self

import numpy as np

from stream_miner.mining.batch import LABEL_PREFIX, NO_TIME, label_arrays
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array, owned
from stream_miner.mining.compiler.lazy import cached_property
from stream_miner.mining.counting.extension import extend
from stream_miner.mining.history.segment_index import SegmentIndex

MAX_ROWS = 1 << 16  # so that an index numbers rows in two bytes
END_OF_TIME = int(np.iinfo(np.int64).max)
_INDEX_BYTES_PER_ITEM = 4
# Shared, and never written.
_NO_IDS, _NO_TIMES, _ALL_LIVE = Texts.blank(MAX_ROWS), np.full(MAX_ROWS, NO_TIME), np.ones(MAX_ROWS, np.bool_)


@dataclass(frozen=True, slots=True, eq=False)
class Baskets:
    """Baskets over the vocabulary's codes."""

    rows: Ragged
    ids: Texts
    times: Array
    labels: Mapping[str, Array] = field(
        default_factory=dict
    )  # codes by name; one that none has may be missing

    @classmethod
    def blank(cls, rows: int) -> Self:
        return cls.bare(Ragged.blank(rows))

    @classmethod
    def bare(cls, rows: Ragged) -> Self:
        """Up to MAX_ROWS baskets without ids or times."""
        return cls(rows, Texts(_NO_IDS.starts[: len(rows) + 1], _NO_IDS.values), _NO_TIMES[: len(rows)])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        rows, ids = Ragged.join([part.rows for part in parts]), Texts.join([part.ids for part in parts])
        labels = {
            name: np.concatenate([_label(part.labels, name, len(part)) for part in parts])
            for name in dict.fromkeys(name for part in parts for name in part.labels)
        }
        return cls(rows, ids, np.concatenate([part.times for part in parts]), labels)

    def __len__(self) -> int:
        return len(self.times)

    def slice(self, first: int, end: int) -> Self:
        if first == 0 and end >= len(self.times):
            return self
        labels = _labels_at(self.labels, slice(first, end))
        return type(self)(
            self.rows.slice(first, end), self.ids.slice(first, end), self.times[first:end], labels
        )

    def take(self, rows: Array) -> Self:
        return type(self)(
            self.rows.take(rows), self.ids.take(rows), self.times[rows], _labels_at(self.labels, rows)
        )

    def emptied(self, live: Array) -> Self:
        """The same rows, with nothing left of the baskets that are not live."""
        rows = self.rows.where(np.repeat(live, self.rows.lengths))
        ids = self.ids.where(np.repeat(live, self.ids.lengths))
        times = np.where(live, self.times, self.times[live].max(initial=NO_TIME))
        return type(self)(rows, ids, times, {name: codes * live for name, codes in self.labels.items()})


def _label(labels: Mapping[str, Array], name: str, rows: int) -> Array:
    return labels[name] if name in labels else np.zeros(rows, np.uint16)


def _labels_at(labels: Mapping[str, Array], rows: Array | slice) -> dict[str, Array]:
    return {name: codes[rows] for name, codes in labels.items()}


class Block:
    """Baskets in their smallest form. Ids, times and labels that none of them has take no room."""

    def __init__(self, arrays: Mapping[str, Array], key: str = "") -> None:
        self.arrays = arrays
        if key:
            self.key = key
        self.size = len(arrays["starts"]) - 1
        self.items = len(arrays["items"])
        self.labels = label_arrays(arrays)

    @cached_property
    def key(self) -> str:
        """Names this content, on workers too."""
        return token_hex(16)

    @cached_property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values()) + self.items * _INDEX_BYTES_PER_ITEM

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self.arrays), self.key)  # the index stays behind

    @classmethod
    def of(cls, baskets: Baskets) -> Self:
        items, ids = baskets.rows.values, baskets.ids
        arrays = {
            "starts": baskets.rows.starts.astype(np.int32),
            "items": items.astype(np.uint16 if items.max(initial=0) < 1 << 16 else np.int32),
        }
        if len(ids.values):
            arrays |= {"id_data": ids.values.copy(), "id_offsets": ids.starts.astype(np.int32)}
        if baskets.times.max() != NO_TIME:
            arrays["times"] = baskets.times.copy()
        arrays |= {LABEL_PREFIX + name: codes.copy() for name, codes in baskets.labels.items() if codes.any()}
        return cls(arrays)

    def rows(self, first: int = 0, end: int = MAX_ROWS) -> Ragged:
        starts = self.arrays["starts"][first : end + 1]
        items = self.arrays["items"][starts[0] : starts[-1]]
        return Ragged(np.subtract(starts, starts[0], dtype=np.int64), items.astype(np.int32))

    def take_rows(self, rows: Array) -> Ragged:
        taken = Ragged(self.arrays["starts"], self.arrays["items"]).take(rows)
        return Ragged(taken.starts, taken.values.astype(np.int32))

    def ids(self) -> Texts:
        if "id_data" not in self.arrays:
            return Texts.blank(self.size)
        return Texts(self.arrays["id_offsets"].astype(np.int64), self.arrays["id_data"])

    def times(self) -> Array:
        return self.arrays["times"] if "times" in self.arrays else _NO_TIMES[: self.size]

    def label(self, name: str) -> Array:
        """Each row's code for a label. That of a removed basket may since have passed to another value."""
        return _label(self.labels, name, self.size)

    def baskets(self) -> Baskets:
        return Baskets(self.rows(), self.ids(), self.times(), self.labels)

    def take(self, rows: Array) -> Baskets:
        labels = _labels_at(self.labels, rows)
        return Baskets(self.take_rows(rows), self.ids().take(rows), self.times()[rows], labels)

    def sizes(self) -> Array:
        """The number of distinct items in each basket."""
        rows = self.rows()
        sizes = rows.lengths
        sizes[sizes > 0] = extend(rows, Ragged.blank()).lengths  # with no taxonomy, it only drops repeats
        return sizes

    @property
    def is_indexed(self) -> bool:
        return "index" in vars(self)

    @cached_property
    def index(self) -> SegmentIndex:
        return SegmentIndex(self.arrays["starts"], self.arrays["items"])


def unpack_live(bits: Array, size: int) -> Array:
    """The mask that `Segment.live_bits` packs."""
    return np.unpackbits(bits.view(np.uint8), count=size, bitorder="little").view(np.bool_)


@dataclass(frozen=True)
class SpilledBlock:
    """A block that has left memory, and is read again each time it is needed."""

    key: str
    items: int
    read: Callable[[], Mapping[str, Array]]
    nbytes: int = 0


@dataclass(frozen=True, eq=False)
class Segment:
    """Baskets get sequence numbers 0, 1, 2, … as they are stored. Row 0 of a segment has `first`."""

    first: int
    stored: Block | SpilledBlock
    live: Array
    live_when_built: int
    recodings: int = 0  # how often its items have been given other codes, which a checkpoint must notice
    oversized: Array | None = None  # the rows past `max_basket_size`, if there are any

    @classmethod
    def of(cls, first: int, baskets: Baskets, live: Array | None = None) -> Self:
        if live is None:
            return cls(first, Block.of(baskets), _ALL_LIVE[: len(baskets)], len(baskets))
        count = int(np.count_nonzero(live))
        return cls(
            first, Block.of(baskets if count == len(live) else baskets.emptied(live)), live.copy(), count
        )

    @classmethod
    def merged(cls, neighbours: Sequence[Self]) -> Self:
        """One segment that holds nothing of their removed baskets. Rows between them are left blank."""
        parts, masks, end = [], [], neighbours[0].first
        for segment in neighbours:
            if gap := segment.first - end:
                parts.append(Baskets.blank(gap))
                masks.append(np.zeros(gap, np.bool_))
            parts.append(segment.block.baskets())
            masks.append(segment.live)
            end = segment.end
        baskets, live = Baskets.join(parts), np.concatenate(masks)
        dead = int(live.argmax())
        return cls.of(neighbours[0].first + dead, baskets.slice(dead, len(live)), live[dead:])

    def __len__(self) -> int:
        return len(self.live)

    @property
    def block(self) -> Block:
        stored = self.stored
        return stored if isinstance(stored, Block) else Block(owned(stored.read()), stored.key)

    @cached_property
    def end(self) -> int:
        return self.first + len(self.live)

    @cached_property
    def live_count(self) -> int:
        return int(np.count_nonzero(self.live))

    @cached_property
    def live_bits(self) -> Array:
        bits = np.zeros(-(-len(self.live) // 64), np.uint64)
        bits.view(np.uint8)[: -(-len(self.live) // 8)] = np.packbits(self.live, bitorder="little")
        return bits

    @cached_property
    def oldest(self) -> int:
        times = self.block.arrays.get("times")
        return NO_TIME if times is None else int(times[self.live].min())

    @cached_property
    def newest(self) -> int:
        return int(self.block.times()[self.live].max())

    def counted(self) -> Self:
        """The segment as mining reads it, in which an oversized basket is not live."""
        return self if self.oversized is None else self._without_oversized

    @cached_property
    def _without_oversized(self) -> Self:
        assert self.oversized is not None
        return replace(self, live=self.live & ~self.oversized, oversized=None)

    def limited_to(self, max_basket_size: int | None) -> Self:
        if max_basket_size is None or not (oversized := self.block.sizes() > max_basket_size).any():
            return self
        return replace(self, oversized=oversized)

    def recoded(self, codes: Array) -> Self:
        """With `codes[item]` for each item."""
        baskets = self.block.baskets()
        rows = baskets.rows.mapped(codes)
        if np.array_equal(rows.values, baskets.rows.values):
            return self
        block = Block.of(replace(baskets, rows=rows))
        return replace(self, stored=block, recodings=self.recodings + 1)

    def without(self, rows: Array) -> Self:
        live = self.live.copy()
        live[rows] = False
        return replace(self, live=live)

    def rows(self, from_sequence: int = 0, length: int = MAX_ROWS) -> Ragged:
        """The items of the live baskets, in so many rows from the given sequence number."""
        first = max(from_sequence - self.first, 0)
        if self.live_count == len(self):
            return self.block.rows(first, first + length)
        return self.block.take_rows(np.flatnonzero(self.live[first : first + length]) + first)
