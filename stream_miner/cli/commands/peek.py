import json
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Any

import typer

from stream_miner.cli.options import ConfigOption

_VALUE_CHARACTERS = 300


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"


def command(
    config: ConfigOption = None,
    topic: Annotated[str | None, typer.Option(help="Only this input topic.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most records to show of each topic.")] = 10,
    last: Annotated[bool, typer.Option("--last", help="Show the newest records, not the next ones.")] = False,
    output: Annotated[
        Format, typer.Option("--format", help="A table, or JSON for each record.")
    ] = Format.TABLE,
) -> None:
    """Show how the next records of the input topics would be read. Nothing is committed or stored."""
    from stream_miner.cli.terminal import say, show, text_table, user_errors
    from stream_miner.operations.peek import Peek
    from stream_miner.operations.servers import Servers
    from stream_miner.settings import load_settings

    with user_errors():
        servers = Servers(load_settings(config))
        peek = Peek(servers)
        with servers.errors():
            readings = list(peek.readings(topic, limit, last))
        if output is Format.JSONL:
            for reading in readings:
                print(json.dumps(reading))
        elif readings:
            rows = [
                [reading["topic"], f"{reading['partition']}:{reading['offset']}", *outcome]
                for reading in readings
                for outcome in _outcomes(reading)
            ]
            show(text_table(["Topic", "At", "Read as", "Details"], [], rows))
        for remark in peek.remarks:
            say(remark, "yellow")


def _outcomes(reading: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for kind, messages in ("basket", reading["baskets"]), ("change", reading["changes"]):
        for message in messages:
            yield kind, json.dumps(message, ensure_ascii=False)
    value = reading["value"]
    if reading["error"]:
        yield "dead letter", f"{reading['error']} The value: {(value or 'null')[:_VALUE_CHARACTERS]}"
    elif not reading["baskets"] and not reading["changes"]:
        yield ("skipped", "The value is null.") if value is None else ("filtered", value[:_VALUE_CHARACTERS])
