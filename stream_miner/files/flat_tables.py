"""Writes an Arrow table of suggestions as CSV, JSON Lines or Parquet. Arrow is slow to import."""

from collections.abc import Iterator
from typing import Literal

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

FileFormat = Literal["csv", "jsonl", "parquet"]

_ROWS_AT_A_TIME = 20_000
# A spreadsheet runs a formula at the start of a cell, and may cut cells at any of these separators.
_FORMULA = r"""(^|[;\t\r\n])([\s"]*[=+\-@])"""


def table_bytes(table: pa.Table, form: FileFormat) -> Iterator[bytes]:
    if form == "jsonl":
        for batch in table.to_batches(_ROWS_AT_A_TIME):
            yield msgspec.json.Encoder().encode_lines(batch.to_pylist())
        return
    sink = pa.BufferOutputStream()
    if form == "parquet":
        parquet.write_table(table, sink)
    else:
        csv.write_csv(pa.table([*map(_cells, table.columns)], table.column_names), sink)
    yield sink.getvalue().to_pybytes()


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_list(column.type):
        column = pc.binary_join(column, ", ")
    return pc.replace_substring_regex(column, _FORMULA, r"\1'\2") if column.type == pa.string() else column
