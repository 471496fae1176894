"""The rules that lately stopped holding, by the version in which they did."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest

_NEWEST_KEPT = 100
# At several versions a second, the newest alone would lose a deleted category's rules within a minute.
_LARGEST_KEPT = 10
_LARGEST_KEPT_MILLISECONDS = 24 * 3600 * 1000
_KEYS_OF_A_VERSION = 10_000
_KEYS_OF_ALL = 50_000


@dataclass(frozen=True, eq=False)
class Departures:
    version: int
    total: int
    keys: Sequence[bytes]  # Of the first of them, as far as there is room.


class DepartureLog:
    def __init__(self) -> None:
        self.kept: tuple[Departures, ...] = ()  # Newest first.

    def add(self, version: int, keys: Sequence[bytes]) -> None:
        """These keys got their tombstones in this version. A version may come in parts."""
        if not keys:
            return
        by_version = {each.version: each for each in self.kept}
        part = by_version.get(version, Departures(version, 0, ()))
        listed = (*part.keys, *keys[: _KEYS_OF_A_VERSION - len(part.keys)])
        by_version[version] = Departures(version, part.total + len(keys), listed)

        newest = [by_version[each] for each in sorted(by_version, reverse=True)]
        recent = [each for each in newest if each.version > newest[0].version - _LARGEST_KEPT_MILLISECONDS]
        largest = nlargest(_LARGEST_KEPT, recent, key=lambda each: each.total)
        room, kept = _KEYS_OF_ALL, []
        for each in dict.fromkeys([newest[0], *largest, *newest[:_NEWEST_KEPT]]):
            kept.append(
                each if len(each.keys) <= room else Departures(each.version, each.total, each.keys[:room])
            )
            room -= len(kept[-1].keys)
        self.kept = tuple(sorted(kept, key=lambda each: -each.version))
