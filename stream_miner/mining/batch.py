"""A batch of basket messages as columns, with dictionary-encoded items."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from numbers import Integral
from typing import Any, Self

import numpy as np

from stream_miner.errors import InputError
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array, owned
from stream_miner.mining.label_column import LabelColumn
from stream_miner.mining.limits import MAX_ID_BYTES, MAX_ITEMS_PER_BASKET

PUT, APPEND, DELETE = 0, 1, 2
NO_TIME = int(np.iinfo(np.int64).min)
LABEL_PREFIX = "label/"

Numbers = Sequence[int] | Array | None

# The first UTF-8 byte of every character that `str.isspace` accepts.
_MAY_BEGIN_SPACE = np.isin(np.arange(256), [*range(9, 14), *range(28, 33), 0xC2, 0xE1, 0xE2, 0xE3])


@dataclass(frozen=True, slots=True, eq=False)
class Batch:
    names: Texts
    rows: Ragged  # each message's items, as indexes into names
    ids: Texts  # empty where a message has none
    times: Array  # epoch milliseconds, or NO_TIME
    actions: Array
    revisions: Array  # NO_TIME where a message has none
    labels: Mapping[str, LabelColumn] = field(default_factory=dict)  # by name
    has_distinct_ids: bool = False  # known to, which spares a check

    @classmethod
    def of(
        cls,
        item_lists: Sequence[Any],
        ids: Sequence[str | int | None] | Texts | None = None,
        times: Numbers = None,
        actions: Numbers = None,
        revisions: Numbers = None,
    ) -> Self:
        """Raises InputError for an item that is neither text, an integer nor null, and past a limit."""
        lists = item_lists if isinstance(item_lists, list) else list(item_lists)
        table = TextTable(min(len(lists) * 4, 16_384))
        try:
            rows = table.codes_of_lists(lists)
        except TypeError:
            rows = table.codes_of_lists([_as_texts(items) for items in lists])
        return cls._checked(*_without_blanks(table.texts(), rows), ids, times, actions, revisions)

    @classmethod
    def from_codes(
        cls, names: Texts, rows: Ragged, ids: Texts | None, times: Numbers, actions: Numbers = None
    ) -> Self:
        """Like `of`, from rows of indexes into `names`, which are distinct."""
        return cls._checked(*_without_blanks(names, rows), ids, times, actions)

    @classmethod
    def _checked(
        cls,
        names: Texts,
        rows: Ragged,
        ids: Any = None,
        times: Numbers = None,
        actions: Numbers = None,
        revisions: Numbers = None,
    ) -> Self:
        _check_sizes(rows)
        ids = Texts.blank(len(rows)) if ids is None else _text_column(ids)
        _check_lengths(names, "an item")
        _check_lengths(ids, "a basket's id")
        return cls(
            names,
            rows,
            ids,
            np.full(len(rows), NO_TIME) if times is None else np.array(times, np.int64),
            np.zeros(len(rows), np.uint8) if actions is None else np.array(actions, np.uint8),
            np.full(len(rows), NO_TIME) if revisions is None else np.array(revisions, np.int64),
        )

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        """The messages of all the batches, in order."""
        if len(batches) <= 1:
            return batches[0] if batches else cls.of([])
        names = TextTable()
        rows = Ragged.join([batch.rows.mapped(names.codes(batch.names)) for batch in batches])
        return cls(
            names.texts(),
            rows,
            Texts.join([batch.ids for batch in batches]),
            np.concatenate([batch.times for batch in batches]),
            np.concatenate([batch.actions for batch in batches]),
            np.concatenate([batch.revisions for batch in batches]),
            {
                name: LabelColumn.join(
                    [each.labels.get(name) or LabelColumn.blank(len(each)) for each in batches]
                )
                for name in dict.fromkeys(name for batch in batches for name in batch.labels)
            },
        )

    def with_labels(self, columns: Mapping[str, LabelColumn | Texts | Sequence[Any]]) -> Self:
        """With a value for each message and label. They are checked as items are; a blank one is none."""
        if not columns:
            return self
        return replace(self, labels={name: self._label(name, column) for name, column in columns.items()})

    def _label(self, name: str, values: LabelColumn | Texts | Sequence[Any]) -> LabelColumn:
        try:
            column = values if isinstance(values, LabelColumn) else LabelColumn.of(_text_column(values))
        except InputError as error:
            raise InputError(f"the label `{name}` is invalid: {error}") from None
        assert len(column.codes) == len(self), "a label has one value for each message"
        kept = ~_blank(column.values)[column.codes] & (self.actions != DELETE)
        column = LabelColumn.coded(column.values, np.where(kept, column.codes, -1)).take(slice(None))
        _check_lengths(column.values, f"the label `{name}`")
        return column

    def __len__(self) -> int:
        return len(self.rows)

    def slice(self, first: int, end: int) -> "Batch":
        return self._part(
            self.names, self.rows.slice(first, end), self.ids.slice(first, end), slice(first, end)
        )

    def take(self, rows: Array) -> "Batch":
        """The messages at these positions, in that order. Its `names` are only those that they use."""
        taken = self.rows.take(rows)
        used = np.zeros(len(self.names), np.bool_)
        used[taken.values] = True
        return self._part(*_keep_names(self.names, taken, used), self.ids.take(rows), rows)

    def _part(self, names: Texts, rows: Ragged, ids: Texts, which: Any) -> "Batch":
        labels = {name: column.take(which) for name, column in self.labels.items()}
        return Batch(names, rows, ids, self.times[which], self.actions[which], self.revisions[which], labels)

    def item_lists(self) -> list[list[str]]:
        items = np.array(self.names.tolist(), object)[self.rows.values].tolist()
        return [items[first:end] for first, end in pairwise(self.rows.starts.tolist())]

    def to_arrays(self) -> dict[str, Array]:
        arrays = {
            "name_data": self.names.values,
            "name_offsets": self.names.starts,
            "items": self.rows.values,
            "starts": self.rows.starts,
            "id_data": self.ids.values,
            "id_offsets": self.ids.starts,
            "times": self.times,
            "actions": self.actions,
        } | ({"revisions": self.revisions} if (self.revisions != NO_TIME).any() else {})
        for name, column in self.labels.items():
            arrays[f"label_offsets/{name}"], arrays[f"label_data/{name}"] = column.values.arrays
            arrays[LABEL_PREFIX + name] = column.codes
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        own = owned(arrays)
        names, ids = Texts(own["name_offsets"], own["name_data"]), Texts(own["id_offsets"], own["id_data"])
        revisions = own.get("revisions", np.full(len(ids), NO_TIME))
        labels = {
            name: LabelColumn(Texts(own[f"label_offsets/{name}"], own[f"label_data/{name}"]), codes)
            for name, codes in label_arrays(own).items()
        }
        rows = Ragged(own["starts"], own["items"])
        return cls(names, rows, ids, own["times"], own["actions"], revisions, labels)


def rows_over(table: TextTable, item_lists: list[Any]) -> Ragged | None:
    """Encode lists of valid ids with an existing table. Other input gives None, and adds nothing."""
    known, valid = len(table), None
    try:
        rows = table.codes_of_lists(item_lists)
        _check_sizes(rows)
        if len(table) == known or are_valid_ids(table.texts().slice(known, len(table))):
            valid = rows
    except (TypeError, InputError):
        pass
    finally:
        if valid is None:
            table.truncate(known)
    return valid


def label_arrays(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The codes of each label among the stored arrays of a batch or a block."""
    return {key.removeprefix(LABEL_PREFIX): arrays[key] for key in arrays if key.startswith(LABEL_PREFIX)}


def _without_blanks(names: Texts, rows: Ragged) -> tuple[Texts, Ragged]:
    blank = _blank(names)
    return _keep_names(names, rows.where(~blank[rows.values]), ~blank) if blank.any() else (names, rows)


def _keep_names(names: Texts, rows: Ragged, keep: Array) -> tuple[Texts, Ragged]:
    codes = np.cumsum(keep, dtype=np.int32) - 1
    return names.take(np.flatnonzero(keep)), rows.mapped(codes)


def as_text(value: object) -> str | None:
    """An id as it is compared: text as given, an integer as its decimal text."""
    if value is None:
        return None
    if isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError:
            raise InputError(f"{value[:40]!r} is not valid Unicode text") from None
        return value
    if isinstance(value, Integral) and not isinstance(value, bool):
        return str(int(value))
    raise InputError(f"an id is text or an integer, not the {type(value).__name__} {value!r:.40}")


def are_ids(values: list[Any]) -> bool:
    """Whether each is an integer or valid text that is neither blank nor too long."""
    try:
        return are_valid_ids(Texts.of(values))
    except TypeError:
        return False


def are_valid_ids(texts: Texts) -> bool:
    return not _blank(texts).any() and (
        len(texts.values) <= MAX_ID_BYTES or texts.lengths.max() <= MAX_ID_BYTES
    )


def _as_texts(items: object) -> list[str | None]:
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InputError(f"a basket is a list of items, not the {type(items).__name__} {items!r:.40}")
    return list(map(as_text, items))


def _check_sizes(rows: Ragged) -> None:
    if len(rows.values) > MAX_ITEMS_PER_BASKET and (most := rows.lengths.max()) > MAX_ITEMS_PER_BASKET:
        raise InputError(f"a basket has {most:,} items; the limit is {MAX_ITEMS_PER_BASKET:,}")


def _check_lengths(texts: Texts, kind: str) -> None:
    if len(texts.values) > MAX_ID_BYTES and (most := texts.lengths.max()) > MAX_ID_BYTES:
        raise InputError(f"{kind} is {most:,} bytes long; the limit is {MAX_ID_BYTES:,}")


def _text_column(ids: Any) -> Texts:
    if isinstance(ids, Texts):
        return Texts(np.array(ids.starts, np.int64), np.array(ids.values))
    try:
        return Texts.of(ids)
    except TypeError:
        return Texts.of(_as_texts(ids))


def _blank(names: Texts) -> Array:
    blank: Array = names.lengths == 0
    if len(names.values):
        doubtful = np.flatnonzero(_MAY_BEGIN_SPACE[names.values.take(names.starts[:-1], mode="clip")])
        if len(doubtful):
            blank[doubtful] = [not name.strip() for name in names.take(doubtful).tolist()]
    return blank
