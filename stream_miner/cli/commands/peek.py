import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import typer

from stream_miner.cli.options import ConfigOption

_VALUE_CHARACTERS = 300


def command(
    config: ConfigOption = None,
    topic: Annotated[str | None, typer.Option(help="Only this input topic.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most records to show of each topic.")] = 10,
    last: Annotated[bool, typer.Option("--last", help="Show the newest records, not the next ones.")] = False,
    output: Annotated[
        Literal["table", "jsonl"], typer.Option("--format", help="A table, or JSON for each record.")
    ] = "table",
) -> None:
    """Show how the next records of the input topics would be read. Nothing is committed or stored."""
    from stream_miner.cli.operating import deployment
    from stream_miner.cli.terminal import say, show, text_table
    from stream_miner.operations.peek import Peek

    with deployment(config) as servers:
        peek = Peek(servers)
        readings = list(peek.readings(topic, limit, last))
        if output == "jsonl":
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
