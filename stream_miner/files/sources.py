"""A file or standard input, gzipped or not, that can be read from its start more than once."""

import csv
import gzip
import io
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

Chunk = TypeVar("Chunk")
Progress = Callable[[int, int], None]

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_WORKBOOKS_AND_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Source:
    """Only the stream opened last may be read: all share one position."""

    def __init__(
        self, file: BinaryIO, name: str, encoding: str | None, skip_lines: int, progress: Progress | None
    ) -> None:
        self._file = file
        self._progress = progress
        self._encoding = encoding or "utf-8-sig"
        self._gzipped = file.read(len(_GZIP)) == _GZIP
        self._size = file.seek(0, io.SEEK_END)
        self.skip_lines = skip_lines
        self.suffix = Path(name.lower().removesuffix(".gz")).suffix
        signature = self.binary().read(4)
        self.is_parquet = signature == _PARQUET
        if signature in _WORKBOOKS_AND_ARCHIVES:
            raise InputError("this is a workbook or a zip archive. Save the table as CSV, or unpack it.")

    @property
    def is_json(self) -> bool:
        if self.suffix in (".json", ".jsonl", ".ndjson", ".csv", ".tsv"):
            return "json" in self.suffix
        with self.text() as lines:
            return next(filter(None, map(str.strip, lines)), "").startswith(("{", "["))

    def reporting(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """The same chunks, with the progress through the file reported at each."""
        for chunk in chunks:
            if self._progress:
                self._progress(self._file.tell(), self._size)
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


@contextmanager
def open_source(
    path: Path | str, encoding: str | None = None, skip_lines: int = 0, progress: Progress | None = None
) -> Iterator[Source]:
    """Open `path`, or standard input for "-". The block's errors are treated as by `errors_of`."""
    with ExitStack() as stack:
        file = sys.stdin.buffer if str(path) == "-" else stack.enter_context(Path(path).open("rb"))
        if str(path) == "-" or not file.seekable():
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, file)
            file.seek(0)
        with errors_of(path):
            yield Source(file, str(path), encoding, skip_lines, progress)


@contextmanager
def errors_of(path: Path | str) -> Iterator[None]:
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
    except (RefusedError, csv.Error) as error:
        raise InputError(f"{name}: {error}") from None
