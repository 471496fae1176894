"""The options for reading a file of baskets: its layout, columns, separators and encoding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from stream_miner.errors import InputError

Layout = Literal["jsonl", "rows", "numbered-rows", "lines", "one-hot", "fimi"]

COLUMN_OPTIONS = ("basket_column", "item_column", "time_column", "time_format", "drop")


@dataclass(frozen=True)
class FileOptions:
    """Each has a flag of the same name."""

    layout: Layout | None = None
    basket_column: str | None = None
    item_column: str | None = None
    time_column: str | None = None
    time_format: str | None = None
    drop: Sequence[str] | None = None
    item_separator: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    skip_lines: int = 0

    def __post_init__(self) -> None:
        if self.skip_lines < 0:
            raise InputError("--skip-lines cannot be negative.")

    def refuse(self, names: Sequence[str], kind: str) -> None:
        """Raises InputError if one of these is set, as it would be ignored."""
        for name in names:
            if getattr(self, name):
                raise InputError(f"--{name.replace('_', '-')} does not apply to {kind}.")
