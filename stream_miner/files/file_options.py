"""The options for reading files and frames, and the refusal that says which of them to give."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal, Self, get_args

from stream_miner.errors import InputError

Layout = Literal["jsonl", "rows", "numbered-rows", "lines", "one-hot", "attributes", "fimi"]
FilePath = str | PathLike[str]
Choices = dict[str, dict[str, Any]]
"""What the input may be, and the options to add if it is."""


@dataclass
class FileOptions:
    """Each has a flag of the same name. `labels` is the setting."""

    layout: Layout | None = None
    basket_column: Sequence[str] = ()
    item_column: Sequence[str] = ()
    time_column: str | None = None
    time_format: str | None = None
    drop: Sequence[str] = ()
    item_separator: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    skip_lines: int = 0
    labels: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.basket_column, self.item_column, self.drop = map(
            several, (self.basket_column, self.item_column, self.drop)
        )
        self.time_column = None if self.time_column is None else str(self.time_column)
        self.item_separator = self.item_separator and self.item_separator.replace("\\n", "\n")
        if self.layout not in (None, *get_args(Layout)):
            raise InputError(
                f"there is no layout {self.layout!r}. Choose from {', '.join(get_args(Layout))}."
            )
        if self.skip_lines < 0:
            raise InputError("--skip-lines cannot be negative.")
        if self.time_format and not self.time_column:
            raise InputError("--time-format needs --time-column.")

    @property
    def columns(self) -> list[str]:
        return [*self.basket_column, *self.item_column, *filter(None, [self.time_column])]

    def refuse(self, kind: str, *names: str) -> None:
        """Raises InputError if one of these is set, as it would be ignored."""
        for name in names:
            if (value := getattr(self, name)) or value is False:
                raise InputError(f"--{name.replace('_', '-')} does not apply to {kind}.")


@dataclass
class TaxonomyOptions:
    """Each has a flag of the same name."""

    levels: Sequence[str] = ()
    edges: Sequence[str] = ()
    category_separator: str | None = None
    taxonomy_names: Sequence[FilePath] = ()
    taxonomy_sheet: str | None = None
    taxonomy_encoding: str | None = None

    def __post_init__(self) -> None:
        self.levels, self.edges = (
            several(each.split(",") if isinstance(each, str) else each) for each in (self.levels, self.edges)
        )
        if self.edges and (self.levels or len(self.edges) != 2):
            raise InputError("--edges takes two columns, CHILD,PARENT, and does not go with --levels.")
        names: Any = self.taxonomy_names
        self.taxonomy_names = names if isinstance(names, list | tuple) else [] if names is None else [names]


def several(value: Any) -> tuple[str, ...]:
    """An option that may be given once, several times or not at all."""
    return () if value is None else tuple(map(str, value if isinstance(value, list | tuple) else [value]))


class ChoiceError(InputError):
    """The input can be read in several ways. The message has a line for each, which ends in its options."""

    in_python = False

    def __init__(self, cause: str, choices: Choices | None = None) -> None:
        super().__init__(cause)
        self.choices = choices or {}

    @classmethod
    def one_or_several(cls, cell: str, noun: str, separator: str) -> Self:
        option = f"{noun}_separator"
        choices = {"it is several": {option: separator}, "it is one": {option: ""}}
        return cls(f"a cell such as {cell[:60]!r} may be one {noun} or several.", choices)

    def __str__(self) -> str:
        spell, gap = ("{}={!r}".format, ", ") if self.in_python else (_as_flags, " ")
        lines = (
            f"  if {case}: {gap.join(spell(*option) for option in options.items())}"
            for case, options in self.choices.items()
        )
        return "\n".join([f"{self.args[0]} Add", *lines])


def _as_flags(name: str, value: Any) -> str:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    values = [",".join(value)] if name in ("levels", "edges") else several(value)
    return " ".join(f"--{flag} {shlex.quote(each)}" for each in values)
