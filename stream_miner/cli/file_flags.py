"""The options that say how to read files, shared by `mine`, `send` and `tune`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from stream_miner.cli.options import flag
from stream_miner.errors import InputError
from stream_miner.files.file_options import Layout

if TYPE_CHECKING:
    from stream_miner.files.category_ids import Deployed

BASKETS_HELP = "JSON Lines, CSV, FIMI text or Parquet, gzipped or not; - is standard input."

_flag = partial(flag, "Reading baskets")
_taxonomy_flag = partial(flag, "Reading a taxonomy")


@dataclass(frozen=True)
class BasketFlags:
    basket_column: Annotated[str | None, _flag("NAME", "The column of basket ids.")] = None
    item_column: Annotated[str | None, _flag("NAME", "The column of items, or of lists of them.")] = None
    time_column: Annotated[str | None, _flag("NAME", "The column of times.")] = None
    time_format: Annotated[str | None, _flag("FORMAT", "As for strptime: '%d/%m/%Y', or 'epoch'.")] = None
    drop: Annotated[list[str] | None, _flag("COLUMN=TEXT", "Drop such lines; * is any text. Repeatable.")] = (
        None
    )
    layout: Annotated[
        Layout | None,
        _flag("LAYOUT", "jsonl, rows, numbered-rows, lines, one-hot or fimi, where it cannot be told."),
    ] = None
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
        str | None, _taxonomy_flag("TOP,...,ITEM", "The columns that are levels, top first.")
    ] = None
    taxonomy_encoding: Annotated[str | None, _taxonomy_flag("NAME", "If not UTF-8.")] = None

    def read(self, deployed: "Deployed" = tuple) -> list[dict[str, Any]]:
        """The file's changes; none without a file."""
        if self.taxonomy is None:
            if self != TaxonomyFlags():
                raise InputError("--levels and --taxonomy-encoding need --taxonomy FILE.")
            return []
        from stream_miner.files.taxonomy_files import read_taxonomy

        levels = self.levels.split(",") if self.levels else None
        return read_taxonomy(self.taxonomy, levels, self.taxonomy_encoding, deployed)
