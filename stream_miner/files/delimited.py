"""Delimited text as rows of cells: which separator it uses, and where its header is."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from stream_miner.errors import InputError
from stream_miner.files.sources import Source

Row = list[str]

HEAD_ROWS = 1000
TITLE_ROWS = 30
_HEAD_CHARACTERS = 4_000_000
_CHUNK_CELLS = 200_000
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_EXCEL_HINT = re.compile(r"sep=(.)\s*")


def plain_name(name: str) -> str:
    """A column's name without what people vary: case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


def find_column(header: Sequence[str], name: str) -> int:
    found = [index for index, cell in enumerate(header) if cell == name] or [
        index for index, cell in enumerate(header) if plain_name(cell) == plain_name(name)
    ]
    if len(found) != 1:
        cause = "more than one column is" if found else "no column is"
        raise InputError(f"{cause} called {name!r}. The columns are {excerpt(header)}.")
    return found[0]


def excerpt(cells: Sequence[str], limit: int = 12) -> str:
    """Some cells, for a message."""
    return ", ".join(repr(cell[:40]) for cell in cells[:limit]) + (", ..." if len(cells) > limit else "")


def trimmed(row: Row) -> Row:
    """The cells without spaces around them, and without the empty ones at the end."""
    cells = list(map(str.strip, row))
    while cells and not cells[-1]:
        cells.pop()
    return cells


class Delimited:
    """`head` holds the first rows, trimmed. Empty rows are kept, so that rows can be numbered."""

    def __init__(self, source: Source, delimiter: str | None = None) -> None:
        self.source = source
        with source.text() as text:
            self.head_lines = text.readlines(_HEAD_CHARACTERS)[:HEAD_ROWS]
        hint = _EXCEL_HINT.fullmatch(self.head_lines[0]) if self.head_lines else None
        if hint:
            source.skip_lines += 1
            del self.head_lines[0]
        delimiter = delimiter or (hint[1] if hint else self._find_delimiter())
        self.delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter
        if len(self.delimiter) != 1:
            raise InputError(f"--delimiter must be one character or 'tab', not {delimiter!r}.")
        self.head = list(map(trimmed, self._split_head(self.delimiter)))

    def find_header(self, is_header: Callable[[Row], bool]) -> int | None:
        """The first row that passes, below whatever title the file has."""
        return next((index for index, row in enumerate(self.head[:TITLE_ROWS]) if is_header(row)), None)

    def header_with(self, names: Sequence[str]) -> int:
        wanted = set(map(plain_name, names))
        header = self.find_header(lambda row: wanted <= set(map(plain_name, row)))
        if header is None:
            likeliest = max(self.head[:TITLE_ROWS], key=len, default=[])
            missing = [name for name in names if plain_name(name) not in map(plain_name, likeliest)]
            raise InputError(f"no column is called {excerpt(missing)}. The header has {excerpt(likeliest)}.")
        return header

    def chunks(self, first: int) -> Iterator[tuple[int, list[Row]]]:
        """The rows from index `first` on, untrimmed, some at a time, with the number of the first of each."""
        size = 1 + _CHUNK_CELLS // max([1, *map(len, self.head)])
        number = self.source.skip_lines + first + 1
        with self.source.text() as text:
            # Strict, or a stray quote would silently swallow the lines after it.
            reader = csv.reader(text, delimiter=self.delimiter, skipinitialspace=True, strict=True)
            rows = islice(reader, first, None)
            try:
                while chunk := list(islice(rows, size)):
                    yield number, chunk
                    number += len(chunk)
            except csv.Error as error:
                line = self.source.skip_lines + reader.line_num
                raise InputError(f"a quote is unclosed or misplaced, up to line {line} ({error}).") from None

    def records(self, header: int) -> Iterator[tuple[int, list[Row]]]:
        """As `chunks`, for the rows below a header, each filled up to its width.

        The header comes as an empty row, also where files that were joined end to end repeat it.
        """
        width, names = len(self.head[header]), None
        for number, rows in self.chunks(header):
            names = names or rows[0].copy()
            rows = [[""] * width if row == names else row for row in rows]
            if set(map(len, rows)) != {width}:
                for index, row in enumerate(rows):
                    if any(map(str.strip, row[width:])):
                        raise InputError(
                            f"row {number + index} has more cells than the header's {width}. "
                            f"Put quotes around text that holds {self.delimiter!r}."
                        )
                    row[width:] = [""] * (width - len(row))
            yield number, rows

    def _split_head(self, delimiter: str) -> list[Row]:
        return list(csv.reader(self.head_lines, delimiter=delimiter, skipinitialspace=True))

    def _find_delimiter(self) -> str:
        # csv.Sniffer needs rows of one width, which baskets are not, and it guesses where it cannot tell.
        widths = {
            delimiter: [len(row) for row in self._split_head(delimiter) if len(row) > 1]
            for delimiter in _DELIMITERS
            if any(delimiter in line for line in self.head_lines)
        }
        most = max(map(len, widths.values()), default=0)
        rivals = [delimiter for delimiter, split in widths.items() if 2 * len(split) > most]
        if len(rivals) > 1:
            # Decimal commas split nearly as many rows as a table's separator does, but not its header.
            leaders = [delimiter for delimiter in rivals if len(widths[delimiter]) == most]
            regular = [delimiter for delimiter in leaders if len(set(widths[delimiter][-most // 2 :])) == 1]
            if len(regular) != 1:
                choices = " or ".join(_DELIMITERS[delimiter] for delimiter in rivals)
                raise InputError(f"the cells may be separated by {choices}. Say which with --delimiter.")
            return regular[0]
        return rivals[0] if rivals else ","
