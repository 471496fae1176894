"""Spares projections the elements that they have seen. Each sale of a product repeats its categories."""

from collections.abc import Callable
from types import NoneType
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from stream_miner.errors import InputError

_MOST_BYTES = 32 * 2**20
_BYTES_PER_ELEMENT = 700  # besides its text
# Remembering an element costs more than evaluating it, so a full table begins anew only after so many misses.
_MOST_MISSES = 1_000_000


class RememberedProjections(dict[Any, list[Any]]):
    """What the `parts` of some projections of one list give for an element. Each depends on that alone.

    Only a struct of text is remembered. Numbers would mislead, as Python takes 1, 1.0 and true for equal.
    """

    def __init__(self) -> None:
        self.parts: list[Callable[[Any], Any]] = []
        self._bytes = self._misses = 0

    def results(self, elements: Any) -> list[Any] | None:
        """Those of one element after another. None where the projections have to be evaluated after all."""
        if type(elements) is not list:
            return None
        results: list[Any] = []
        try:
            for element in elements:
                results += self[element]
        except (KeyError, TypeError, InputError):  # The second is for an element without a hash.
            return None
        return results

    def __missing__(self, element: Any) -> list[Any]:
        if self._bytes > _MOST_BYTES:
            self._misses += 1
            if self._misses < _MOST_MISSES:
                raise KeyError
            self.clear()
            self._bytes = self._misses = 0
        if not isinstance(element, Struct):
            raise KeyError
        texts = astuple(element)
        if not set(map(type, texts)) <= {str, NoneType}:
            raise KeyError
        results = [part(element) for part in self.parts]
        if None in results:  # A projection drops it.
            raise KeyError
        self._bytes += _BYTES_PER_ELEMENT + sum(map(len, filter(None, texts)))
        self[element] = results
        return results
