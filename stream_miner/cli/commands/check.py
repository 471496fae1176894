from typing import Annotated

import typer

from stream_miner.cli.options import ConfigOption

_STYLES = {"ok": "green", "warning": "yellow", "fault": "bold red"}


def command(
    config: ConfigOption = None,
    verify: Annotated[
        bool,
        typer.Option("--verify", help="Also mine the stored history again, and compare model and topic."),
    ] = False,
) -> None:
    """Test the servers, topics and permissions, and give a remedy for each finding. Exits 1 on a fault."""
    from rich.text import Text

    from stream_miner.cli.operating import deployment
    from stream_miner.cli.terminal import console, printable
    from stream_miner.operations.check import check

    has_fault = False
    with deployment(config) as servers:
        for verdict, fact, remedy in check(servers, verify):
            console.print(Text.assemble((f"{verdict:<9}", _STYLES[verdict]), printable(fact)), soft_wrap=True)
            if remedy:
                console.print(f"{'':<9}{printable(remedy)}", style="bold", soft_wrap=True)
            has_fault |= verdict == "fault"
    raise typer.Exit(has_fault)
