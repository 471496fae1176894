"""What the text of a cell can stand for: a flag, a quantity, a date, nothing, or a list of items."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from stream_miner.files.file_options import ChoiceError

Row = list[str]

MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "\\N", "?"})
PRESENT = frozenset({"1", "1.0", "true", "t", "yes", "y", "x"})
ABSENT = frozenset({"0", "0.0", "false", "f", "no", "n", "", "-", *map(str.lower, MISSING)})
NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?", re.ASCII)
DATE = re.compile(
    r"(\d{1,4}([-/.]| ?[A-Za-z]{3,9}[- ]|-[A-Za-z]{3}-)(\d\d?[-/.])?\d{2,4}|\w{3,9} \d\d?, \d{4})([ T].*)?"
)
AMOUNT = re.compile(r"-?[$€£]?\d+[.,]\d\d?( ?[$€£])?")
LIST = re.compile(r"(?:c|frozenset|array)?\(?[\[{(](.*?)[\]})]\)?", re.DOTALL)
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""

_TOKEN = re.compile(rf"{QUOTED}|[^,\s][^,]*", re.DOTALL)


def excerpt(cells: Sequence[str], limit: int = 12) -> str:
    """Some cells, for a message."""
    return ", ".join(repr(cell[:40]) for cell in cells[:limit]) + (", ..." if len(cells) > limit else "")


def is_flag(cell: str) -> bool:
    return cell.lower() in PRESENT or cell.lower() in ABSENT


def presence(cell: str) -> bool | None:
    """Whether a flag is true or a quantity is above zero. None if the cell is neither."""
    if NUMBER.fullmatch(cell):
        return float(cell.replace(",", ".")) > 0
    return cell.lower() in PRESENT if is_flag(cell) else None


def tokens(text: str) -> Row:
    """Values as Python, NumPy, JSON, R, Postgres and ARFF list them: quoted, or bare between commas."""
    return [_unquoted(token.strip()) for token in _TOKEN.findall(text)]


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[0] != token[-1]:
        return token
    if "\\u" in token:
        with suppress(ValueError):
            return str(json.loads(token))
    return re.sub(r"\\(.)", r"\1", token[1:-1].replace("\\xa0", "\xa0"))


def are_lists(cells: Sequence[str]) -> bool:
    """Whether every cell that is filled has brackets around it."""
    return any(cells) and all(LIST.fullmatch(cell) for cell in cells if cell)


def list_items(cell: str) -> Row:
    inner = match[1] if (match := LIST.fullmatch(cell)) else cell
    inner = re.sub(r"(?:^|(?<=,)) ?(?:None|null|NULL|nan)(?=,|$)", "", inner)
    return inner.split() if re.fullmatch(r"[\d\s]*", inner) else tokens(inner)  # NumPy prints no commas.


def packing(cells: Sequence[str], keys: Sequence[object] = ()) -> str | None:
    """The separator, if cells may hold several items. Names have commas too, but their parts seldom recur."""
    distinct = set(cells)
    text, one_per_basket = "".join(distinct), len(set(zip(keys, cells, strict=False))) == len(set(keys))
    for separator in filter(text.__contains__, ",;|\n" + " " * (one_per_basket and bool(keys))):
        parts = [set(map(str.strip, cell.split(separator))) - {""} for cell in distinct]
        seen = Counter(part for each in parts for part in each)
        packed = [each for each in parts if len(each) > 1]
        recurring = [each for each in packed if all(seen[part] > 1 for part in each)]
        if separator == " ":
            return separator if 2 * len(recurring) > len(parts) else None
        common = 20 * len(recurring) > len(parts) or (one_per_basket and 10 * len(packed) > len(parts))
        if common or any(each <= distinct for each in packed):
            return separator.replace("\n", "\\n")
    return None


def refuse_packed_items(cells: Sequence[str], keys: Sequence[object] = ()) -> None:
    if separator := packing(cells, keys):
        example = next(cell for cell in cells if separator.replace("\\n", "\n") in cell)
        raise ChoiceError.one_or_several(example, "item", separator)


def padding(rows: Sequence[Row]) -> frozenset[str]:
    """The marks, such as NA, that fill the rows up to one length: no item ever follows them."""
    if len({len(row) for row in rows}) != 1:
        return frozenset()
    marks = MISSING | {"None", "-"} | ({"0", "0.0"} if not NUMBER.fullmatch(rows[0][0]) else set())
    followed = {left for row in rows for left, right in pairwise(row) if right and right not in marks}
    return marks - followed
