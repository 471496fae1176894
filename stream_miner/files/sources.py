"""A file, standard input or a workbook's sheet, as text that can be read from its start more than once."""

import csv
import gzip
import io
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TypeVar, cast

from stream_miner.errors import InputError, RefusedError
from stream_miner.files.file_options import ChoiceError, FilePath

Chunk = TypeVar("Chunk")
Progress = Callable[[int, int], None]

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(r'\s*(\{\s*"|\[\s*["\d\[\]{])')


class Source:
    """Only the stream opened last may be read: all share one position."""

    def __init__(self, file: BinaryIO, name: str = "", encoding: str | None = None) -> None:
        self._file, self._encoding = file, encoding or "utf-8-sig"
        self._size = file.seek(0, io.SEEK_END)
        file.seek(0)
        self._gzipped = file.read(len(_GZIP)) == _GZIP
        self.suffix = Path(name.lower().removesuffix(".gz")).suffix
        self.signature = self.binary().read(4)
        self.is_parquet = self.signature == _PARQUET
        self.skip_lines = 0
        self.delimiter: str | None = None  # Where it is known.
        self.progress: Progress | None = None

    @property
    def start(self) -> str:
        with self.text() as text:
            return text.read(100_000)

    @property
    def is_json(self) -> bool:
        return "json" in self.suffix or (
            self.suffix not in (".csv", ".tsv") and bool(_JSON.match(self.start))
        )

    def reporting(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """The same chunks, with the progress through the file reported at each."""
        for chunk in chunks:
            if self.progress:
                self.progress(self._file.tell(), self._size)
            yield chunk

    def binary(self) -> BinaryIO:
        self._file.seek(0)
        return cast(BinaryIO, gzip.GzipFile(fileobj=self._file, mode="rb")) if self._gzipped else self._file

    @contextmanager
    def text(self) -> Iterator[io.TextIOWrapper]:
        """The text after `skip_lines`."""
        try:
            lines = io.TextIOWrapper(self.binary(), self._encoding)
        except LookupError:
            raise InputError(f"the encoding {self._encoding!r} is not known.") from None
        try:
            for _ in islice(lines, self.skip_lines):
                pass
            yield lines
        finally:
            if not lines.closed:
                lines.detach()  # Or it would close the shared file.


def source_of_rows(rows: Iterable[Iterable[object]]) -> Source:
    """The rows as CSV, so that a sheet or a frame can have any layout that a file can."""
    text = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    csv.writer(text).writerows(rows)
    source = Source(text.detach(), "rows.csv")
    source.delimiter = ","
    return source


@contextmanager
def open_source(
    path: FilePath, encoding: str | None = None, sheet: str | None = None, sheet_option: str = "sheet"
) -> Iterator[Source]:
    """Open `path`, or standard input for "-". The block's errors are treated as by `errors_of`."""
    with ExitStack() as stack:
        file = sys.stdin.buffer if str(path) == "-" else stack.enter_context(Path(path).open("rb"))
        if str(path) == "-" or not file.seekable():
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, file)
        with errors_of(path):
            source = Source(file, str(path), encoding)
            if source.signature in _WORKBOOKS:
                source = source_of_rows(_sheet_rows(source.binary(), sheet, sheet_option))
            elif sheet is not None:
                raise InputError(f"it is not a workbook, so it has no sheet {sheet!r}.")
            yield source


def _sheet_rows(file: BinaryIO, name: str | None, option: str) -> Iterator[list[object]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(file)
        names = [name] if name in book.sheet_names else book.sheet_names
        sheets = {each: book.get_sheet_by_name(each, load_merged_cells=False) for each in names}
    except CalamineError as error:
        raise InputError(
            f"it cannot be read as a workbook ({error}). If it is an archive, unpack it."
        ) from None
    filled = [each for each in names if sheets[each].height]
    if len(filled) > 1 or name not in (None, *names):
        cause = "the workbook has several sheets." if name is None else f"no sheet is called {name!r}."
        raise ChoiceError(cause, {f"it is sheet {each!r}": {option: each} for each in filled})
    for row in sheets[filled[0]].iter_rows() if filled else ():
        # A workbook holds every number as a float, ids too.
        yield [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]


@contextmanager
def errors_of(path: FilePath) -> Iterator[None]:
    """Name the file in each refusal, and turn the errors that only bad content causes into refusals."""
    name = "standard input" if str(path) == "-" else str(path)
    try:
        yield
    except UnicodeError as error:
        remedy = "Save it as UTF-8, or give --encoding (--taxonomy-encoding for a taxonomy), as cp1252."
        encoding = getattr(error, "encoding", "in that encoding")
        raise InputError(f"{name}: the text is not {encoding}. {remedy}") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name}: the gzip data is damaged or cut off ({error}).") from None
    except csv.Error as error:
        raise InputError(f"{name}: {error}") from None
    except RefusedError as error:
        error.args = (f"{name}: {error.args[0]}",)
        raise
