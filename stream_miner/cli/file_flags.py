"""The options that say how to read files, shared by `mine`, `send` and `tune`."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from stream_miner.cli.options import flag
from stream_miner.errors import InputError
from stream_miner.files.file_options import Layout

if TYPE_CHECKING:
    from stream_miner.files.category_ids import Deployed

BASKETS_HELP = "JSON, CSV, a workbook, Parquet, ARFF or FIMI text, gzipped or not; - is standard input."

_flag = partial(flag, "Reading baskets")
_taxonomy_flag = partial(flag, "Reading a taxonomy")
_LAYOUTS = "rows, numbered-rows, lines, one-hot, attributes, fimi or jsonl, where it cannot be told."


@dataclass(frozen=True)
class BasketFlags:
    basket_column: Annotated[
        list[str] | None, _flag("NAME", "The column of basket ids, or its position. Several make one key.")
    ] = None
    item_column: Annotated[
        list[str] | None, _flag("NAME", "The column of items, or of lists of them. Repeatable.")
    ] = None
    time_column: Annotated[str | None, _flag("NAME", "The column of times.")] = None
    time_format: Annotated[str | None, _flag("FORMAT", "As for strptime: '%d/%m/%Y', or 'epoch'.")] = None
    drop: Annotated[list[str] | None, _flag("COLUMN=TEXT", "Drop such lines; * is any text. Repeatable.")] = (
        None
    )
    layout: Annotated[Layout | None, _flag("LAYOUT", _LAYOUTS)] = None
    header: Annotated[
        bool | None, _flag(None, "Whether the first row names the columns.", "--header/--no-header")
    ] = None
    sheet: Annotated[str | None, _flag("NAME", "The sheet of a workbook.")] = None
    delimiter: Annotated[str | None, _flag("CHARACTER", "What separates cells, or 'tab'.")] = None
    item_separator: Annotated[str | None, _flag("TEXT", "What separates items within a cell.")] = None
    skip_lines: Annotated[int, _flag("N", "Skip the first lines.")] = 0
    encoding: Annotated[str | None, _flag("NAME", "If not UTF-8: cp1252, utf-16, ...")] = None


@dataclass(frozen=True)
class TaxonomyFlags:
    taxonomy: Annotated[
        Path | None, _taxonomy_flag("FILE", "Edges (child,parent), paths, or a column per level.")
    ] = None
    levels: Annotated[
        str | None, _taxonomy_flag("TOP,...,ITEM", "The columns that are levels or paths, top first.")
    ] = None
    edges: Annotated[str | None, _taxonomy_flag("CHILD,PARENT", "The columns of the edges.")] = None
    category_separator: Annotated[
        str | None, _taxonomy_flag("TEXT", "What separates a product's categories within a cell.")
    ] = None
    taxonomy_names: Annotated[
        list[Path] | None, _taxonomy_flag("FILE", "Display names by id, as aisle_id,aisle. Repeatable.")
    ] = None
    taxonomy_sheet: Annotated[str | None, _taxonomy_flag("NAME", "The sheet of a workbook.")] = None
    taxonomy_encoding: Annotated[str | None, _taxonomy_flag("NAME", "If not UTF-8.")] = None

    def read(self, deployed: "Deployed" = tuple) -> list[dict[str, Any]]:
        """The file's changes; none without a file."""
        if self.taxonomy is None:
            if self != TaxonomyFlags():
                raise InputError("The options for reading a taxonomy need --taxonomy FILE.")
            return []
        from stream_miner.files.taxonomy_files import read_taxonomy

        options = asdict(self)
        return read_taxonomy(options.pop("taxonomy"), deployed, **options)
