"""Reads the baskets that `recommend` is asked about, and writes its suggestions to standard output."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from stream_miner.cli.file_flags import BasketFlags, TaxonomyFlags
from stream_miner.cli.offline import loaded_miner
from stream_miner.cli.result_flags import Format
from stream_miner.cli.results import TABLE_ROWS, write
from stream_miner.cli.terminal import say, show, text_table
from stream_miner.files.flat_tables import table_bytes
from stream_miner.mining.rules.recommend import RecommendsFromRules

Asked = dict[str, list[Any]]  # The columns `basket` and `items`.

_NUMBERS = ["Score", "Count", "Confidence", "Lift"]
_NONE = "No rule gives a suggestion. --fill offers best sellers."
_UNKNOWN_SHOWN = 5


def read_asked(path: Path, reading: BasketFlags) -> Asked:
    """The file's baskets, with their lines joined as for mining. One without an id goes by its number."""
    engine = loaded_miner(path, reading, TaxonomyFlags(), {}).engine
    ids, asked = engine.catalogue.ids, Asked(basket=[], items=[])
    for segment in engine.history.segments:
        baskets = segment.block.take(segment.live.nonzero()[0])
        for row, basket in enumerate(baskets.ids.tolist()):
            asked["basket"].append(basket or str(len(asked["basket"]) + 1))
            asked["items"].append([ids[code] for code in baskets.rows.row(row).tolist()])
    return asked


def write_for_basket(
    source: RecommendsFromRules, items: Sequence[str], options: dict[str, Any], form: Format
) -> None:
    offers, catalogue = source.recommend(items, **options), source.rules.catalogue
    _name_unknown(offers.unknown)
    table = source.recommendation_table([items], **options).drop_columns("basket")
    if form != "table":
        because = pa.array([offer.because for offer in offers], pa.list_(pa.string()))
        write(table_bytes(table.append_column("because", because), form))
    elif offers:
        rows = (
            [
                offer.name,
                ", ".join(catalogue.name(catalogue.code(item)) for item in offer.because) or row["kind"],
                *_numbers(row),
            ]
            for offer, row in zip(offers, table.to_pylist(), strict=True)
        )
        show(text_table(["Suggestion", "Because of"], _NUMBERS, rows))
    if not offers:
        say(_NONE, "yellow")


def write_for_baskets(
    source: RecommendsFromRules, asked: Asked, options: dict[str, Any], form: Format
) -> None:
    table = source.recommendation_table(asked["items"], **options)
    write_table(
        table.set_column(0, "basket", pa.array(asked["basket"], pa.string()).take(table["basket"])), form
    )


def write_table(table: pa.Table, form: Format) -> None:
    if form != "table":
        write(table_bytes(table, form))
    elif len(table):
        heading, column = (
            ("Basket", "basket") if "basket" in table.column_names else ("Product", "product_name")
        )
        rows = (
            [row[column] * (row["rank"] == 1), row["name"], row["kind"], *_numbers(row)]
            for row in table.slice(0, TABLE_ROWS).to_pylist()
        )
        show(text_table([heading, "Suggestion", "Kind"], _NUMBERS, rows))
        if len(table) > TABLE_ROWS:
            say(
                f"These are the first {TABLE_ROWS} of {len(table):,}; --format csv, jsonl or parquet has all."
            )
    if not len(table):
        say(_NONE, "yellow")


def _numbers(row: dict[str, Any]) -> list[str]:
    if row["count"] is None:
        return [""] * len(_NUMBERS)
    return [f"{row['score']:.3g}", f"{row['count']:,}", f"{row['confidence']:.1%}", f"{row['lift']:.2f}"]


def _name_unknown(ids: Sequence[str]) -> None:
    if ids:
        more = f" and {len(ids) - _UNKNOWN_SHOWN:,} more" * (len(ids) > _UNKNOWN_SHOWN)
        say(f"No rule or taxonomy names {', '.join(map(repr, ids[:_UNKNOWN_SHOWN]))}{more}.", "yellow")
