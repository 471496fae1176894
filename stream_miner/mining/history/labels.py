"""The values that live baskets have for each label, and the two-byte codes by which segments hold them.

A value is forgotten with its last live basket, and its code is given out again. So nothing of a removed
basket stays here, no segment is ever recoded, and the limit on values depends only on which baskets are live.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256

import numpy as np

from stream_miner.errors import InputError
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.compiler.lazy import cached_property
from stream_miner.mining.label_column import LabelColumn
from stream_miner.mining.limits import MAX_LABEL_VALUES

NO_LABEL = 0


@dataclass(frozen=True)
class LabelValues:
    """A label's values at one moment, by code. NO_LABEL and the codes not in use have the empty text."""

    texts: tuple[str, ...] = ("",)

    def code(self, value: str) -> int | None:
        """None if no live basket has the value."""
        return self._codes.get(value)

    @cached_property
    def digest(self) -> bytes:
        return sha256(repr(self.texts).encode()).digest()

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(self.texts) if text}


@dataclass
class _Dictionary:
    texts: list[str]
    codes: dict[str, int]  # with the empty text
    free: list[int]
    baskets: Array  # how many live ones have each code
    _view: LabelValues | None = field(default=None, init=False)

    @classmethod
    def of(cls, texts: Sequence[str] = ("",)) -> "_Dictionary":
        codes = {text: code for code, text in enumerate(texts)} | {"": NO_LABEL}
        free = [code for code, text in enumerate(texts) if code and not text]
        return cls(list(texts), codes, free, np.zeros(len(texts), np.int64))

    def view(self) -> LabelValues:
        self._view = self._view or LabelValues(tuple(self.texts))
        return self._view

    def encode(self, values: list[str]) -> Array:
        for value in values:
            if value not in self.codes:
                if not self.free:
                    self.free.append(len(self.texts))
                    self.texts.append("")
                code = self.codes[value] = self.free.pop()
                self.texts[code], self._view = value, None
        if more := len(self.texts) - len(self.baskets):
            self.baskets = np.pad(self.baskets, (0, more))
        return np.array([self.codes[value] for value in values], np.uint16)

    def forget_unused(self) -> None:
        unused = np.flatnonzero(self.baskets[1:] == 0) + 1
        if len(unused) > len(self.free):
            self.free, self._view = unused.tolist(), None
            for code in self.free:
                if text := self.texts[code]:
                    del self.codes[text]
                    self.texts[code] = ""


class Labels:
    """Call `encode` for arriving messages, `count` for baskets stored or removed, then `forget_unused`."""

    def __init__(self, stored: Mapping[str, Sequence[str]] | None = None) -> None:
        self._dictionaries = {name: _Dictionary.of(texts) for name, texts in (stored or {}).items()}

    def __bool__(self) -> bool:
        return bool(self._dictionaries)

    def values(self) -> dict[str, LabelValues]:
        return {name: dictionary.view() for name, dictionary in self._dictionaries.items()}

    def room(self, name: str) -> int:
        """How many more values the label may take."""
        return MAX_LABEL_VALUES + 1 - len(self._codes(name))

    def unknown(self, name: str, values: list[str]) -> set[str]:
        """Those of the values that no live basket has."""
        known = self._codes(name)
        return {value for value in values if value not in known}

    def check_room(self, columns: Mapping[str, LabelColumn]) -> None:
        for name, column in columns.items():
            room = self.room(name)
            if len(column.values) > room and len(self.unknown(name, column.values.tolist())) > room:
                raise InputError(too_many_values(name))

    def encode(self, columns: Mapping[str, LabelColumn]) -> dict[str, Array]:
        """Each message's code for each label. `check_room` must have passed."""
        for name in columns.keys() - self._dictionaries.keys():
            self._dictionaries[name] = _Dictionary.of()
        return {
            name: self._dictionaries[name].encode(each.values.tolist())[each.codes]
            for name, each in columns.items()
        }

    def count(self, codes: Mapping[str, Array], rows: Array | slice, step: int) -> None:
        """Note that the baskets in these rows became live, with a `step` of 1, or ceased to be, with -1."""
        for name in codes.keys() & self._dictionaries.keys():
            baskets = self._dictionaries[name].baskets
            baskets += step * np.bincount(codes[name][rows], minlength=len(baskets))

    def forget_unused(self) -> None:
        for name, dictionary in list(self._dictionaries.items()):
            dictionary.forget_unused()
            if len(dictionary.codes) == 1:
                del self._dictionaries[name]

    def _codes(self, name: str) -> Mapping[str, int]:
        return self._dictionaries[name].codes if name in self._dictionaries else {"": NO_LABEL}


def too_many_values(name: str) -> str:
    return (
        f"the label `{name}` would have more than {MAX_LABEL_VALUES:,} distinct values: "
        "`mining.labels` is for fields with few, such as a store or a channel"
    )
