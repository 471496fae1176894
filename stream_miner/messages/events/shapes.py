"""Which parts of a JSON document a mapping reads, and the type for which msgspec decodes only those.

An object of which the paths only take fields becomes a struct of these fields. Whatever a path hands on, to a
function or as its result, is decoded whole. Each type allows every JSON value, so it refuses nothing.
"""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from types import GenericAlias, NoneType
from typing import Any

import msgspec

_DEEPEST_PLACE = 8  # Alternatives multiply the places at each level.
_SCALARS = str, int, float, bool, NoneType


class Place:
    """Where a value may come from: a part of the document, or a list that a path makes of such parts."""

    def __init__(self, depth: int = 0, elements: Iterable["Place"] | None = None) -> None:
        self.fields: dict[str, Place] = {}
        self.elements = None if elements is None else set(elements)
        self.is_whole = depth >= _DEEPEST_PLACE
        self.is_tested = False  # For its truth, and a struct cannot tell whether its object was empty.
        self._depth = depth

    def field(self, name: str) -> set["Place"]:
        # msgspec takes no name that JSON has to escape.
        self.is_whole |= not name.isprintable() or '"' in name or "\\" in name
        return set() if self.is_whole else {self.fields.setdefault(name, Place(self._depth + 1))}

    def element(self) -> set["Place"]:
        if self.elements is None:
            self.elements = set() if self.is_whole else {Place(self._depth + 1)}
        return self.elements

    def keep_whole(self) -> None:
        self.is_whole = True
        for element in self.elements or ():
            element.keep_whole()


class Shape:
    """Grows while paths are compiled. `decoded_type` ends that, and fills `structs`."""

    def __init__(self) -> None:
        self.document = Place()
        self.structs: set[type] = set()
        self.blank: object = None  # The document's struct with no field set, if it has one.
        self._attributes: dict[str, str] = {}

    def attribute(self, name: str) -> str:
        """Under which every struct holds that field."""
        return self._attributes.setdefault(name, f"field_{len(self._attributes)}")

    def decoded_type(self, place: Place | None = None) -> Any:
        place = place or self.document
        if place.is_whole or not (place.fields or place.elements):
            return Any
        arrays: list[Any] = [
            GenericAlias(list, self.decoded_type(element)) for element in place.elements or ()
        ]
        objects = self._struct(place) if place.fields and not place.is_tested else dict
        return reduce(or_, [objects, *(arrays or [list]), *_SCALARS])

    def _struct(self, place: Place) -> type:
        fields = [
            (self.attribute(name), self.decoded_type(inner), msgspec.field(default=None, name=name))
            for name, inner in place.fields.items()
        ]
        struct = msgspec.defstruct("Fields", fields, frozen=True, gc=False)
        self.structs.add(struct)
        if place is self.document:
            self.blank = struct()
        return struct
