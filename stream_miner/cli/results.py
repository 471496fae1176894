"""Writes rules, highlights, itemsets or taxonomy changes to standard output."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from stream_miner.cli.result_flags import OutputFlags
from stream_miner.cli.terminal import printable, rule_table, say, show, text_table
from stream_miner.files import result_text
from stream_miner.mining.columns.ragged import chunks
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.model import Itemsets
from stream_miner.mining.rules.filters import RuleFilter
from stream_miner.mining.rules.highlights import (
    LEAST_LIFT,
    MAX_HIGHLIGHTS,
    USUAL_HIGHLIGHTS,
    Highlights,
    highlight_rows,
)
from stream_miner.mining.rules.view import RULE_MEASURES, Rules
from stream_miner.publishing.encoding import rule_lines, rule_values
from stream_miner.wording import counted

if TYPE_CHECKING:
    import pyarrow

TABLE_ROWS = 50

_NO_HIGHLIGHTS = f"No highlights: no rule has a lift of {LEAST_LIFT} or more that chance does not explain."


def write_rules(rules: Rules, filters: RuleFilter, shown: str | None, output: OutputFlags) -> None:
    """`shown` is "rules", "highlights", or None for whichever suits."""
    passed = filters.mask(rules)
    total, limit = int(np.count_nonzero(passed)), _limit(output)
    if rules and not total:
        say(f"None of the {counted(len(rules), 'rule')} passes the filters.", "yellow")
    if shown == "highlights":
        highlights = _highlights(rules, filters, output)
        _write_highlights(highlights, output)
        if total and not highlights:
            say(_NO_HIGHLIGHTS, "yellow")
        return
    if not shown and output.form == "table" and not output.sort and total > (limit or total):
        if highlights := _highlights(rules, filters, output):
            _write_in_order(highlights.rules, output)
            say(f"{highlights[0].sentence}.")
            say(f"These are the highlights of {total:,} rules; --show rules or --sort lift lists the rules.")
            return
        say(_NO_HIGHLIGHTS, "yellow")
    rules = rules if total == len(rules) else rules.take(passed)
    chosen = (
        rules.in_order(_sorted(rules, rules.order, output.sort)[:limit]) if output.sort or limit else rules
    )
    _write_in_order(chosen, output)
    _say_what_is_left(len(chosen), total)


def write_itemsets(itemsets: Itemsets, output: OutputFlags) -> None:
    limit, catalogue = _limit(output), itemsets.catalogue
    if output.form == "csv":
        write(result_text.itemset_csv(itemsets.commonest(limit), catalogue))
    elif output.form == "jsonl":
        write(result_text.itemset_lines(itemsets.commonest(limit), catalogue))
    elif output.form == "parquet":
        from stream_miner.mining.arrow_tables import itemset_batches

        write_parquet(itemset_batches(itemsets.commonest(limit), catalogue))
    elif itemsets:
        show(text_table(["Itemset"], ["Count", "Support"], itemsets.display_rows(limit)))
    _say_what_is_left(limit or len(itemsets), len(itemsets))


def write_changes(changes: Sequence[dict[str, Any]]) -> None:
    """As JSON Lines, which `send --taxonomy` can read back."""
    write([msgspec.json.Encoder().encode_lines(changes)])


def write_parquet(batches: "pyarrow.RecordBatchReader") -> None:
    from pyarrow import types
    from pyarrow.parquet import ParquetWriter

    # Measures seldom repeat, and trying a dictionary on them would double the time.
    repeating = [field for field in batches.schema if not types.is_floating(field.type)]
    paths = [field.name + ".list.element" * types.is_list(field.type) for field in repeating]
    with ParquetWriter(sys.stdout.buffer, batches.schema, use_dictionary=paths) as writer:
        for batch in batches:
            writer.write_batch(batch)


def write(parts: Iterable[bytes]) -> None:
    """As UTF-8 whatever the locale. On a terminal, control characters are spelt out."""
    for chunk in parts:
        if sys.stdout.isatty():
            chunk = "".join(f"{printable(line.decode())}\n" for line in chunk.splitlines()).encode()
        sys.stdout.buffer.write(chunk)
    sys.stdout.flush()


def _highlights(rules: Rules, filters: RuleFilter, output: OutputFlags) -> Highlights:
    limit = USUAL_HIGHLIGHTS if output.limit is None else min(output.limit or MAX_HIGHLIGHTS, MAX_HIGHLIGHTS)
    return Highlights(rules.in_order(_sorted(rules, highlight_rows(rules, limit, filters), output.sort)))


def _write_highlights(highlights: Highlights, output: OutputFlags) -> None:
    rules, sentences = highlights.rules, highlights.sentences
    if output.form == "csv":
        _write_csv(rules, output, sentence=np.array(sentences, object))
    elif output.form == "jsonl":
        records = zip(_records(rules, output), sentences, strict=True)
        write([msgspec.json.Encoder().encode_lines(each | {"sentence": text} for each, text in records)])
    elif output.form == "parquet":
        write_parquet(highlights.to_arrow().to_reader())
    elif highlights:
        numbers = ([f"{value:.3g}" for value in rules.column(name)] for name in output.measures)
        headings = [name.replace("_", " ").capitalize() for name in output.measures]
        ranks = map(str, range(1, len(rules) + 1))
        show(text_table(["", "Highlight"], headings, zip(ranks, sentences, *numbers, strict=True)))


def _write_in_order(rules: Rules, output: OutputFlags) -> None:
    if output.form == "csv":
        _write_csv(rules, output)
    elif output.form == "jsonl":
        write(rule_lines(rules.take(rows), output.measures) for rows in chunks(rules.order))
    elif output.form == "parquet":
        from stream_miner.mining.arrow_tables import rule_batches

        write_parquet(rule_batches(rules))
    elif rules:
        show(rule_table(_records(rules, output), output.measures))


def _write_csv(rules: Rules, output: OutputFlags, **further: Array) -> None:
    write(result_text.rule_csv(rules, rules.order, [*RULE_MEASURES, *output.measures], **further))


def _records(rules: Rules, output: OutputFlags) -> Iterable[dict[str, Any]]:
    return map(msgspec.json.decode, rule_values(rules.take(rules.order), output.measures))


def _sorted(rules: Rules, rows: Array, measure: str | None) -> Array:
    return rows[np.argsort(-rules.counts.take(rows).measure(measure), kind="stable")] if measure else rows


def _limit(output: OutputFlags) -> int | None:
    return TABLE_ROWS if output.limit is None and output.form == "table" else output.limit or None


def _say_what_is_left(shown: int, total: int) -> None:
    if shown < total:
        say(f"These are the first {shown:,} of {total:,}; --limit 0 shows all.")
