"""Delimited text as rows of cells, and columns by name or position."""

import csv
import io
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from stream_miner.errors import InputError
from stream_miner.files.cells import Row, are_lists, excerpt
from stream_miner.files.file_options import ChoiceError
from stream_miner.files.sources import Source

HEAD_ROWS = 1000
TITLE_ROWS = 30
BLOCK_CHARACTERS = 4_000_000
_HEAD_CHARACTERS = 1_000_000
_CELLS_AT_A_TIME = 1_000_000
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_NO_DELIMITER = "\x1f"
_EXCEL_HINT = re.compile(r"sep=(.)\s*")


def plain_name(name: str) -> str:
    """A column's name without what people vary: case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


def is_position(name: str) -> bool:
    return bool(re.fullmatch(r"[1-9]\d{0,5}", name))


def positions(count: int) -> Row:
    return list(map(str, range(1, count + 1)))


def find_column(header: Sequence[str], name: str) -> int:
    """The column of this name, or else at this position, counted from 1."""
    found = [index for index, cell in enumerate(header) if cell == name] or [
        index for index, cell in enumerate(header) if plain_name(cell) == plain_name(name)
    ]
    if not found and is_position(name) and int(name) <= len(header):
        return int(name) - 1
    if len(found) != 1:
        cause = "more than one column is" if found else "no column is"
        raise InputError(f"{cause} called {name!r}. The columns are {excerpt(header)}.")
    return found[0]


def find_named(header: Row, names: Sequence[str]) -> int | None:
    """The column of the first of these names that the header has."""
    plain = list(map(plain_name, header))
    return next((plain.index(name) for name in map(plain_name, names) if name and name in plain), None)


def header_with(head: list[Row], names: Sequence[str]) -> int:
    """The first row that has these names, below whatever title the file has."""
    wanted = set(map(plain_name, names))
    shared = [len(wanted.intersection(map(plain_name, row))) for row in head[:TITLE_ROWS]]
    best = max(range(len(shared)), key=lambda index: (shared[index], any(shared) or len(head[index])))
    for name in names:
        find_column(head[best], name)
    return best


def trimmed(row: Row, blanks: frozenset[str] = frozenset()) -> Row:
    """Without the cells at the end that are empty, or among `blanks`."""
    end = len(row)
    while end and (not row[end - 1] or row[end - 1] in blanks):
        end -= 1
    return row[:end]


class Delimited:
    """`head` holds the first rows, without spaces around cells. Empty rows are kept, to keep the count."""

    names = None  # Unlike a frame, text does not say whether it has a header.

    def __init__(self, source: Source, delimiter: str | None = None) -> None:
        self.source = source
        with source.text() as text:
            self.head_lines = [*text.readlines(_HEAD_CHARACTERS), *islice(text, 5)][:HEAD_ROWS]
        if "".join(self.head_lines[:1]).startswith("```"):
            raise InputError("it begins with a code fence, ```. Remove that line and the one that closes it.")
        if hint := _EXCEL_HINT.fullmatch("".join(self.head_lines[:1])):
            source.skip_lines += 1
            del self.head_lines[0]
        delimiter = delimiter or source.delimiter or (hint[1] if hint else self._find_delimiter())
        self.delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter
        if len(self.delimiter) != 1 or self.delimiter in '"\r\n':
            raise InputError(f"--delimiter must be one character or 'tab', not {delimiter!r}.")
        self.raw_head: list[Row] = list(self._reader(self.head_lines, self.delimiter))
        rows = ([cell.strip() for cell in row] for row in self.raw_head)
        self.head = [row if any(row) else [] for row in rows]
        if not any(self.head):
            raise InputError("the file is empty.")

    def chunks(
        self, first: int, width: int = 0, shortcut: Callable[[str, int], Any] = lambda *_: None
    ) -> Iterator[Any]:
        """Lists of the rows from index `first` on, filled up to `width`, which none may then exceed.

        `shortcut` takes a block of text and its number of lines. What it makes of them replaces their rows.
        """
        with self.source.text() as text:
            above = self._reader(text, self.delimiter)
            list(islice(above, first))
            line = self.source.skip_lines + above.line_num
            while block := (text.read(BLOCK_CHARACTERS) + text.readline()).replace("\N{BOM}", ""):
                lines = block.count("\n") + (block[-1] != "\n")
                if (chunk := shortcut(block, lines)) is None:
                    lines = yield from self._rows(chain(io.StringIO(block), text), line, lines, width)
                else:
                    yield chunk
                line += lines

    def _rows(
        self, text: Iterable[str], above: int, lines: int, width: int
    ) -> Generator[list[Row], None, int]:
        """The rows that begin in so many lines. Returns the lines that they took."""
        # Strict, or a stray quote would silently swallow the lines after it.
        reader, rows = self._reader(text, self.delimiter, strict=True), []
        try:
            for row in reader:
                if width and len(row) != width:
                    if any(map(str.strip, row[width:])):
                        remedy = f"Put quotes around text that holds {self.delimiter!r}."
                        raise InputError(f"line {above + reader.line_num} has over {width} cells. {remedy}")
                    row[width:] = [""] * (width - len(row))
                rows.append(row)
                if reader.line_num >= lines:
                    break
                if len(rows) * width > _CELLS_AT_A_TIME:
                    yield rows
                    rows = []
        except csv.Error as error:
            line = above + reader.line_num
            raise InputError(f"a quote is unclosed or misplaced, up to line {line} ({error}).") from None
        yield rows
        return int(reader.line_num)

    @staticmethod
    def _reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

    def _find_delimiter(self) -> str:
        if are_lists([line.strip('" \n') for line in self.head_lines[len(self.head_lines) // 2 :]]):
            return _NO_DELIMITER
        # csv.Sniffer needs rows of one width, which baskets are not, and it guesses where it cannot tell.
        widths = {
            delimiter: [len(row) for row in self._reader(self.head_lines, delimiter) if len(row) > 1]
            for delimiter in filter("".join(self.head_lines).__contains__, _DELIMITERS)
        }
        most = max(map(len, widths.values()), default=0)
        rivals = [delimiter for delimiter, split in widths.items() if 2 * len(split) > most] or [","]
        if len(rivals) == 1:
            return rivals[0]
        # Decimal commas split nearly as many rows as a table's separator does, but not its header.
        regular = [
            each for each in rivals if len(widths[each]) == most and len(set(widths[each][-most // 2 :])) == 1
        ]
        if len(regular) != 1:
            choices = {
                f"it is {_DELIMITERS[each]}": {"delimiter": each.replace("\t", "tab")} for each in rivals
            }
            raise ChoiceError("it is not clear what separates the cells.", choices)
        return regular[0]
