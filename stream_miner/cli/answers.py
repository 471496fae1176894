"""Writes the answers to questions to standard output."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import numpy as np

from stream_miner.cli.results import write, write_parquet
from stream_miner.cli.terminal import printable, say, show, text_table
from stream_miner.files.result_text import sides_csv
from stream_miner.mining.columns.ragged import chunks
from stream_miner.mining.compiler.kernels import Array
from stream_miner.questions.comparison import LEVEL, Comparison, RuleChange
from stream_miner.questions.explanation import Explanation
from stream_miner.questions.records import rule_record
from stream_miner.wording import counted

_CHANGES_IN_A_TABLE = 12

_encode_lines = msgspec.json.Encoder().encode_lines


def write_count(record: Mapping[str, Any], by: str | None, form: str) -> None:
    series = record["series"]
    if form == "jsonl":
        write([_encode_lines([record] if series is None else series)])
    elif by is None:
        nodes = _joined(record["items"], record["names"]) or "any item"
        share = f"{record['count']:,} of {counted(record['baskets'], 'basket')} ({record['support']:.2%})"
        _print(f"{share} hold {nodes}.")
    else:
        rows = (
            [point.key or "(none)", f"{point.count:,}", f"{point.baskets:,}", f"{point.support:.2%}"]
            for point in series
        )
        show(text_table([printable(by.capitalize())], ["Count", "Baskets", "Support"], rows))


def write_explanation(answer: Explanation, form: str) -> None:
    if form == "jsonl":
        write([_encode_lines([rule_record(answer)])])
        return
    left, right = (_joined(side, answer.names) for side in (answer.antecedent, answer.consequent))
    _print(f"{left} => {right} {'holds' if answer.holds else 'does not hold'}.")
    _print(f"Support     {answer.support:.2%}: {answer.count:,} of {counted(answer.baskets, 'basket')}")
    _print(f"Confidence  {answer.confidence:.1%} of the {answer.antecedent_count:,} with {left}")
    _print(f"Lift        {answer.lift:.2f}")
    if answer.reason:
        _print(f"Reason      {answer.reason}")
    if len(answer.settings) > 1:
        _print(f"It needs    {msgspec.json.encode(answer.settings).decode()}")


def write_comparison(changes: Comparison, trend: str, form: str, limit: int | None, focus: Array) -> None:
    """A table is a varied choice of the rising and the falling rules, unless `limit` is 0."""
    for word, side in (("Before", changes.before), ("After", changes.after)):
        say(f"{word}: {side.part}, {counted(side.baskets, 'basket')}.")
    chosen = changes if trend == "all" else getattr(changes, trend)
    if form != "table":
        _write_for_programs(chosen[:limit] if limit else chosen, form)
    elif limit == 0:
        _show_changes("Rule", chosen)
    else:
        for name in ("rising", "falling") if trend == "all" else (trend,):
            _show_changes(
                name.capitalize(), getattr(changes, name).varied(limit or _CHANGES_IN_A_TABLE, focus)
            )
    rose, fell = (int(some.significant.sum()) for some in (changes.rising, changes.falling))
    say(
        f"Of {counted(len(changes), 'rule')}, {rose:,} rose and {fell:,} fell by more than chance explains "
        f"(* at the {LEVEL:.0%} level, after Holm's correction)."
    )
    if form == "table" and limit != 0 and len(changes):
        say("Mirror images and repeats are left out; --limit 0 shows all.")


def _write_for_programs(changes: Comparison, form: str) -> None:
    rows = np.arange(len(changes))
    if form == "csv":
        write(sides_csv(changes.after.rules.in_order(rows), changes.flat_columns()))
    elif form == "parquet":
        write_parquet(changes.to_arrow().to_reader())
    else:
        write(_encode_lines(map(rule_record, changes.take(some))) for some in chunks(rows))


def _show_changes(heading: str, changes: Comparison) -> None:
    def row(change: RuleChange) -> list[str]:
        def move(name: str, form: str) -> str:
            return "→".join(format(getattr(side, name), form) for side in (change.before, change.after))

        return [
            " => ".join(_joined(side, change.names) for side in (change.antecedent, change.consequent)),
            move("count", ","),
            move("support", ".1%") + ("*" if change.significant else " "),
            move("confidence", ".0%") + ("*" if change.confidence_significant else " "),
            move("lift", ".1f"),
        ]

    if len(changes):
        show(text_table([heading], ["Count", "Support", "Confidence", "Lift"], map(row, changes)))
        _print("")


def _joined(ids: Iterable[str], names: Mapping[str, str]) -> str:
    return " + ".join(names[node] for node in sorted(ids))


def _print(line: str) -> None:
    write([f"{printable(line)}\n".encode()])
