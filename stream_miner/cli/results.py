"""Writes rules, itemsets or taxonomy changes to standard output."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np

from stream_miner.cli.terminal import printable, rule_table, say, show, text_table
from stream_miner.files import exports
from stream_miner.mining.columns.ragged import chunks
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.rules.view import RULE_MEASURES, Rules
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.publishing.encoding import rule_values

TABLE_ROWS = 50


def write_rules(rules: Rules, form: str, limit: int | None, sort: str | None, further: Sequence[str]) -> None:
    order = rules.order if sort is None else rules.order[np.argsort(-rules.column(sort), kind="stable")]
    chosen = _first(order, form, limit)
    if form == "csv":
        _write(exports.rule_csv(rules, chosen, list(dict.fromkeys([*RULE_MEASURES, *further]))))
    elif form == "jsonl":
        _write(b"\n".join([*rule_values(rules.take(chunk), further), b""]) for chunk in chunks(chosen))
    elif rules:
        show(rule_table(map(msgspec.json.decode, rule_values(rules.take(chosen), further)), further))
    _say_what_is_left(len(chosen), len(order))


def write_itemsets(table: ItemsetTable, catalogue: Catalogue, form: str, limit: int | None) -> None:
    chosen = _first(exports.commonest_first(table, catalogue), form, limit)
    if form == "csv":
        _write(exports.itemset_csv(table, catalogue, chosen))
    elif form == "jsonl":
        _write(exports.itemset_lines(table, catalogue, chosen))
    elif len(table):
        names = exports.labelled(table.nodes[chosen], catalogue, catalogue.name)
        rows = (
            [" + ".join(nodes), f"{count:,}", f"{count / table.baskets:.2%}"]
            for nodes, count in zip(names, table.counts[chosen].tolist(), strict=True)
        )
        show(text_table(["Itemset"], ["Count", "Support"], rows))
    _say_what_is_left(len(chosen), len(table))


def write_changes(changes: Sequence[dict[str, Any]]) -> None:
    """As JSON Lines, which `send --taxonomy` can read back."""
    _write([msgspec.json.Encoder().encode_lines(changes)])


def _first(order: Array, form: str, limit: int | None) -> Array:
    return order[: TABLE_ROWS if limit is None and form == "table" else limit or None]


def _say_what_is_left(shown: int, total: int) -> None:
    if shown < total:
        say(f"These are the first {shown:,} of {total:,}; --limit 0 shows all.")


def _write(parts: Iterable[bytes]) -> None:
    """As UTF-8 whatever the locale. On a terminal, control characters are spelt out."""
    for chunk in parts:
        if sys.stdout.isatty():
            chunk = "".join(f"{printable(line.decode())}\n" for line in chunk.splitlines()).encode()
        sys.stdout.buffer.write(chunk)
    sys.stdout.flush()
