import json
from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stream_miner.cli.options import ConfigOption
from stream_miner.errors import InputError

if TYPE_CHECKING:
    from stream_miner.operations.dead_letters import DeadLetterRecord

_TABLE_ROWS = 50
_VALUE_BYTES = 200


def command(
    config: ConfigOption = None,
    error: Annotated[str, typer.Option(metavar="TEXT", help="Only those whose error holds this.")] = "",
    at: Annotated[
        list[str] | None, typer.Option(metavar="TOPIC:PARTITION:OFFSET", help="Only this one. Repeatable.")
    ] = None,
    output: Annotated[
        Literal["table", "jsonl"], typer.Option("--format", help="A table of some, or JSON for each.")
    ] = "table",
    resend: Annotated[bool, typer.Option("--resend", help="Send them to their input topics again.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Resend also those resent before.")] = False,
) -> None:
    """List the records that were refused, or send them again once the cause is fixed."""
    from stream_miner.cli.operating import deployment
    from stream_miner.cli.terminal import say
    from stream_miner.operations import dead_letters
    from stream_miner.service.applier import BASKET_COUNTED
    from stream_miner.wording import counted

    with deployment(config) as servers:
        if again and not resend:
            raise InputError("--again needs --resend.")
        letters = dead_letters.read_letters(servers, error, at or ())
        if resend:
            listed = list(letters)  # Or one that is refused again would come round for ever.
            due = [letter for letter in listed if not letter.error.startswith(BASKET_COUNTED)]
            sent, passed = dead_letters.resend(servers, due, again)
            say(f"Resent {counted(sent, 'record')}.")
            if len(due) < len(listed):
                say(f"Left out {len(listed) - len(due):,}, as their baskets have counted.")
            if passed:
                say(f"Passed over {passed:,} that had been resent before; --again sends those too.")
        elif output == "jsonl":
            for letter in letters:
                content = {"key": _text(letter.key), "value": _text(letter.value)}
                print(json.dumps({"at": letter.where, "error": letter.error} | content))
        else:
            _show_table(letters)


def _show_table(letters: Iterable["DeadLetterRecord"]) -> None:
    from stream_miner.cli.terminal import say, show, text_table
    from stream_miner.wording import counted

    last = deque(enumerate(letters, 1), _TABLE_ROWS)
    total = last[-1][0] if last else 0
    rows = [[each.where, each.error, _text((each.value or b"")[:_VALUE_BYTES]) or ""] for _, each in last]
    if rows:
        show(text_table(["At", "Error", "Value"], [], rows))
    say(f"{counted(total, 'dead letter')}." + " --format jsonl lists all." * (total > len(rows)))


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="backslashreplace")
