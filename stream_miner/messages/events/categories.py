"""Builds the taxonomy from the categories that the items of an event carry."""

from collections.abc import Iterator, Sequence

import msgspec

from stream_miner.errors import InputError
from stream_miner.messages.events.functions import is_set
from stream_miner.messages.records import Record

PREFIX = "category:"
# Another instance of the service may have moved a node since. This also bounds the memory.
REMEMBER_MS = 10 * 60_000


class Placement(msgspec.Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    """An item, and the names of its categories from the broadest down."""

    item: str | int | None
    path: tuple[str | int | float | None, ...]
    name: str | int | float | None = None


class _Placements(msgspec.Struct, array_like=True, gc=False):
    """msgspec analyses a struct once, but a bare `list[Placement]` at each call."""

    placements: list[Placement]


def placements_of(found: object) -> list[Placement] | InputError:
    """An event's categories. The error is only returned, as it does not count if the event deletes."""
    try:
        return msgspec.convert((found or [],), _Placements).placements
    except msgspec.ValidationError:
        pass
    try:  # again, for a message that leaves the wrapper out
        return msgspec.convert(found, list[Placement])
    except msgspec.ValidationError as error:
        return InputError(f"`categories` must give a list of {{item, name, path}}: {error}")


class CategoryTracker:
    """Remembers each item's last path, so that only a new item or path makes a taxonomy change."""

    def __init__(self) -> None:
        self._paths: dict[object, tuple[object, ...]] = {}
        self._categories: set[str] = set()
        self._last_offsets: dict[object, int] = {}
        self._since_ms = 0

    def changes(
        self,
        records: Sequence[Record],
        now_ms: int,
        positions: list[int],
        placements: Sequence[list[Placement] | None],
    ) -> list[tuple[int, bytes]]:
        """The changes for each event's placements, with the position of its record.

        Each change concerns one node, so that a node that is refused takes no other with it.
        """
        self._begin(records, now_ms)
        last_path = self._paths.get
        return [
            (position, change)
            for position, own in zip(positions, placements, strict=True)
            for placement in own or ()
            # A remembered product has the very same path, which is quicker to tell.
            if (path := last_path(placement.item)) is not placement.path and path != placement.path
            for change in self._place(placement)
        ]

    def _begin(self, records: Sequence[Record], now_ms: int) -> None:
        """Forgets all if records are read again: their changes may not be stored."""
        in_order = True
        for record in records:
            partition, offset = (record.topic(), record.partition()), record.offset() or 0
            in_order &= offset > self._last_offsets.get(partition, offset)
            self._last_offsets[partition] = offset
        if not in_order or now_ms - self._since_ms > REMEMBER_MS:
            self._paths.clear()
            self._categories.clear()
            self._since_ms = now_ms

    def _place(self, placement: Placement) -> Iterator[bytes]:
        item, parent = _text(placement.item), None
        if not item or self._paths.get(item) == placement.path:  # It may have come as an integer.
            return
        for name in filter(None, (_text(level).strip() for level in placement.path)):
            # The id is the whole path, which keeps categories of the same name apart.
            category: str = (f"{parent} > " if parent else PREFIX) + name.replace(">", ">>")
            if category not in self._categories:
                self._categories.add(category)
                # Apart, so that a category that cannot go under its deleted parent still gets its name.
                yield from map(msgspec.json.encode, _placing(category, parent, name))
            parent = category
        if parent is not None:
            self._paths[item] = placement.path
            yield msgspec.json.encode(_placing(item, parent, _text(placement.name)))


def _text(value: str | float | None) -> str:
    return str(value) if is_set(value) else ""


def _placing(node: str, parent: str | None, name: str) -> list[dict[str, str | None]]:
    """A move and a rename. Not an insert, with which a late purchase would bring back a deleted node."""
    move = {"op": "move", "id": node, "parent": parent}
    return [move, {"op": "rename", "id": node, "name": name}] if name else [move]
