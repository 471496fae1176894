"""What the commands show: results on standard output, everything else on standard error."""

import os
import re
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from stream_miner.errors import RefusedError

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PIPE_WIDTH = 1000
_USUAL_MEASURES = ("support", "confidence", "lift")

# Markup is off, so that an item called "[red]" or ":beer:" is shown as it is.
console = Console(markup=False, emoji=False, highlight=False)
error_console = Console(markup=False, emoji=False, highlight=False, stderr=True)


def printable(text: str) -> str:
    """Spell out the characters with which users' text could steer a terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str, style: str | None = None) -> None:
    """Write a remark to standard error."""
    error_console.print("\n".join(map(printable, message.split("\n"))), style=style, soft_wrap=True)


@contextmanager
def user_errors() -> Iterator[None]:
    """Turn a refusal or an OSError into a message and exit status 1. A closed pipe ends quietly."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(128 + signal.SIGPIPE) from None
    except (RefusedError, OSError) as error:
        cause = str(error)
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
        say(f"Error: {cause}", "red")
        raise typer.Exit(1) from None


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int | None], None]]:
    """Show a bar on a terminal while the block runs. Yields `update(done, total or None)`."""
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=error_console,
        transient=True,
        redirect_stdout=False,
        disable=not error_console.is_terminal,
    ) as bars:
        task = bars.add_task(printable(description), total=None)
        yield lambda done, total: bars.update(task, completed=done, total=total)


def text_table(texts: Sequence[str], numbers: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """A table whose `texts` columns wrap and whose `numbers` columns, after them, are never cut."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in texts:
        table.add_column(heading, overflow="fold")
    for heading in numbers:
        table.add_column(heading, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def rule_table(rules: Iterable[Mapping[str, Any]], measures: Sequence[str] = ()) -> Table:
    """A table of rules, each given as its decoded value on the rules topic, with any further `measures`."""
    further = [name for name in measures if name not in _USUAL_MEASURES]
    headings = [name.replace("_", " ").capitalize() for name in ("count", *_USUAL_MEASURES, *further)]
    return text_table(["If", "Then"], headings, (_rule_row(rule, further) for rule in rules))


def show(table: Table) -> None:
    """Write a table to standard output. In a pipe each row stays on one line, for grep."""
    (console if console.is_terminal else Console(width=_PIPE_WIDTH)).print(table)


def _rule_row(rule: Mapping[str, Any], further: Sequence[str]) -> list[str]:
    sides = (rule["antecedent"], rule["consequent"])
    return [
        *(" + ".join(rule["names"].get(node, node) for node in side) for side in sides),
        f"{rule['count']:,}",
        f"{rule['support']:.2%}",
        f"{rule['confidence']:.1%}",
        f"{rule['lift']:.2f}",
        *("-" if rule[name] is None else f"{rule[name]:.3g}" for name in further),
    ]
