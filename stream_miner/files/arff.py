"""Weka's ARFF, dense or sparse. SciPy reads no sparse files, and liac-arff not Weka's own examples."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import takewhile

from stream_miner.errors import InputError
from stream_miner.files.cells import QUOTED, Row, is_flag, presence, tokens
from stream_miner.files.file_options import ChoiceError, Choices, Layout

_BEGINNING = re.compile(r"(?:\s*+%.*+)*+\s*@relation\b", re.IGNORECASE)
_ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(?:\{{(.*)\}}|(numeric|real|integer))?", re.I)


def is_arff(start: str) -> bool:
    return bool(_BEGINNING.match(start))


def arff_baskets(text: Iterable[str], layout: Layout | None) -> Iterator[Row]:
    """Where most attributes are flags, each such is an item. Any other gives the item `name=value`."""
    lines = (line for line in map(str.strip, text) if line and line[0] != "%")
    declared = takewhile(lambda line: not line.lower().startswith("@data"), lines)
    attributes = list(filter(None, map(_ATTRIBUTE.match, declared)))
    names, values = (
        [tokens(each[1])[:1] for each in attributes],
        [tokens(each[2] or "") for each in attributes],
    )
    if not layout and any(each[3] for each in attributes):
        choices: Choices = {"they are quantities": {"layout": "one-hot"}, "not": {"layout": "attributes"}}
        raise ChoiceError("some of its attributes are numbers.", choices)
    marks = [
        bool(each[3] or (own and all(map(is_flag, own))))
        for each, own in zip(attributes, values, strict=True)
    ]
    one_hot = layout == "one-hot" or (not layout and 2 * sum(marks) > len(marks))

    @cache
    def item(column: int, value: str) -> str:
        if marks[column] and (one_hot or len(values[column]) == 1):
            return "".join(names[column]) if presence(value) else ""
        return "" if value == "?" else "=".join([*names[column], value])

    # A sparse row leaves out the attributes that have their first value.
    defaults = {column: own[0] for column, own in enumerate(values) if len(own) > 1 and item(column, own[0])}
    columns = {str(column): column for column in range(len(names))}
    for line in lines:
        try:
            if line[0] == "{" and line[-1] == "}":
                pairs = (cell.split(None, 1) for cell in tokens(line[1:-1]))
                row = defaults | {columns[column]: tokens(value)[0] for column, value in pairs}
            else:
                row = dict(zip(range(len(names)), tokens(line), strict=True))
        except (LookupError, ValueError):
            raise InputError(f"the row {line[:40]!r} does not fit the {len(names)} attributes.") from None
        yield [item(*cell) for cell in row.items()]
