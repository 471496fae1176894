"""The functions that a mapping's paths may call beside JMESPath's own."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from jmespath.functions import Functions, signature

from stream_miner.errors import InputError
from stream_miner.messages.times import parse_revision

Method = Callable[..., Any]

_NOT_SET = frozenset(["", "(not set)"])

# The source with which compiled paths answer the usual case themselves, as a call takes longer than that.
USUAL_CASES = {
    "prefixed": "f'{{{0}}}{{{1}}}' if {1}.__class__ is int and {0}.__class__ is str else {call}",
    "from_micros": "{0} // 1000 if {0}.__class__ is int else {call}",
    "first_set": f"{{0}} if {{0}}.__class__ is str and {{0}}.strip() not in {tuple(_NOT_SET)} else {{call}}",
}


def _takes(arguments: int) -> Callable[[Method], Method]:
    """Registers a function with the library, which allows its arguments any type."""
    register: Callable[[Method], Method] = signature(*[{"types": []}] * arguments)
    return register


class RecordFunctions(Functions):  # type: ignore[misc]
    """JMESPath's own functions and ours. `position` and `value` are those of the record in hand.

    Ours check their own arguments, because the library's check takes longer than they do.
    """

    position = 0
    value: Any = None
    read_key: Callable[[int], Any]  # takes the position

    @_takes(0)
    def _func_record_key(self) -> Any:
        return self.read_key(self.position)

    @_takes(0)
    def _func_record_value(self) -> Any:
        return self.value

    @_takes(2)
    def _func_prefixed(self, prefix: Any, ids: Any) -> Any:
        if type(prefix) is not str:
            raise InputError(f"prefixed() takes text as its prefix, not {prefix!r:.40}")
        if type(ids) is int:
            return f"{prefix}{ids}"
        if type(ids) is str:
            return prefix + ids if ids.strip() else None
        if type(ids) is list:
            return [self._func_prefixed(prefix, each) for each in ids]
        return ids  # Null stays null, and what is no id is refused where it is used.

    @_takes(1)
    def _func_from_micros(self, microseconds: Any) -> int | None:
        if microseconds is None:
            return None
        if type(microseconds) in (int, float, str):
            with suppress(ValueError, OverflowError):
                return int(microseconds) // 1000
        raise InputError(f"from_micros() takes a number, not {microseconds!r:.40}")

    @_takes(2)
    def _func_first_set(self, first: Any, second: Any) -> Any:
        return first if is_set(first) else second if is_set(second) else None

    @_takes(1)
    def _func_just_after(self, revision: Any) -> int | None:
        return None if revision is None else parse_revision(revision) + 1


def is_set(value: Any) -> bool:
    """False for null, blank text, and the placeholder that Google Analytics puts for a missing value."""
    return value.strip() not in _NOT_SET if type(value) is str else value is not None
