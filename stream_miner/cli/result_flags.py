"""The options that choose which results are printed, and how."""

import sys
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from stream_miner.cli.options import flag
from stream_miner.errors import InputError

if TYPE_CHECKING:
    from stream_miner.mining.rules.filters import RuleFilter

SHOW_HELP = "What to print. Default: rules, or the highlights if a table cannot hold them all."

Format = Literal["table", "jsonl", "csv", "parquet"]

_output = partial(flag, "Output")
_filter = partial(flag, "Filters")


@dataclass(frozen=True)
class OutputFlags:
    form: Annotated[Format, _output("NAME", "table (the default), jsonl, csv or parquet.", "--format")] = (
        "table"
    )
    limit: Annotated[
        int | None, _output("N", "Print so many; 0 is all. Default: 20 highlights, 50 in a table.", min=0)
    ] = None
    sort: Annotated[str | None, _output("MEASURE", "Highest first, as by lift.")] = None
    measure: Annotated[list[str] | None, _output("NAME", "Add a measure, such as jaccard. Repeatable.")] = (
        None
    )

    @property
    def measures(self) -> list[str]:
        return list(dict.fromkeys([*(self.measure or ()), *filter(None, [self.sort])]))

    def check(self) -> None:
        """Refuse now what would fail after the work."""
        from stream_miner.mining.rules.measures import known_measure

        for name in self.measures:
            known_measure(name)
        if self.form == "parquet" and sys.stdout.isatty():
            raise InputError("Parquet is not text. Send it to a file: > results.parquet")


@dataclass(frozen=True)
class FilterFlags:
    """Each is the field of its name in `RuleFilter`."""

    antecedent: Annotated[
        list[str] | None, _filter("NODE", "Rules from this id or name, or from what is under it. Repeatable.")
    ] = None
    consequent: Annotated[list[str] | None, _filter("NODE", "The same for what a rule leads to.")] = None
    across: Annotated[
        int | None,
        _filter("LEVEL", "Sides in different branches at this level: 0 is across the top categories."),
    ] = None
    level: Annotated[
        list[int] | None, _filter("LEVEL", "Only nodes at this level; 0 is the top. Repeatable.")
    ] = None
    length: Annotated[
        list[int] | None, _filter("K", "Only rules of so many nodes; 2 is a pair. Repeatable.")
    ] = None

    def rule_filter(self, **further: Any) -> "RuleFilter":
        from stream_miner.mining.rules.filters import RuleFilter

        return RuleFilter.of(**asdict(self), **further)
