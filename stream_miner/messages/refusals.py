"""Notes which values of a list were refused and why, so that their neighbours can go on.

Only an InputError is a refusal. Any other exception is a bug, and must not become a dead letter.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from stream_miner.errors import InputError
from stream_miner.messages.records import DecoderUnavailableError

Value = TypeVar("Value")
Result = TypeVar("Result")

MAX_CAUSE_LENGTH = 500


def sentence(cause: str) -> str:
    return f"{cause[:1].upper()}{cause[1:].rstrip('.')}."


def in_library(function: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
    """Calls JMESPath's, Avro's or Protobuf's code, which raises errors of any type for bad data."""
    try:
        return function(*arguments, **options)
    except DecoderUnavailableError:
        raise
    except Exception as error:
        raise InputError(str(error) or type(error).__name__) from None


class Refusals(dict[int, str]):
    """The first cause found for each refused position."""

    def add(self, position: int, cause: object) -> None:
        # A cause may quote the input, and must still fit in a record's header and a log line.
        self.setdefault(position, str(cause)[:MAX_CAUSE_LENGTH].encode(errors="backslashreplace").decode())

    def sentences(self) -> list[tuple[int, str]]:
        return [(position, sentence(cause)) for position, cause in sorted(self.items())]

    def accepted(self, count: int) -> NDArray[np.int64]:
        """The positions below `count` that were not refused."""
        return np.delete(np.arange(count), list(self))

    def map(
        self, function: Callable[[Value], Result], values: Iterable[Value], stand_in: Result
    ) -> list[Result]:
        """Applies `function` to each value. Where it raises InputError, notes that and gives `stand_in`."""
        results: list[Result] = []
        remaining = map(function, values)
        while True:
            try:
                # After an error `results` holds all that came before it, and `remaining` resumes after it.
                results.extend(remaining)
            except InputError as error:
                self.add(len(results), error)
                results.append(stand_in)
            else:
                return results


class FirstRefusalRaises(Refusals):
    """For input that is taken whole or not at all. `name` turns a position into words, such as "line 7"."""

    def __init__(self, name: Callable[[int], str]) -> None:
        self._name = name

    def add(self, position: int, cause: object) -> None:
        super().add(position, cause)
        raise InputError(f"{self._name(position)}: {self[position]}") from None
