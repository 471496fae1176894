from pathlib import Path
from typing import Annotated

import typer

from stream_miner.cli.options import ConfigOption
from stream_miner.errors import InputError


def command(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The ZIP file to write.")],
    config: ConfigOption = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write the deployment's history, taxonomy, model and offsets to a file, while it runs or not."""
    from stream_miner.cli.operating import deployment
    from stream_miner.cli.terminal import progress, say
    from stream_miner.operations.backup import export_state
    from stream_miner.wording import counted

    with deployment(config) as servers:
        if file.exists() and not overwrite:
            raise InputError(f"{file} exists. Choose another name, or pass --overwrite.")
        if not file.parent.is_dir():
            raise InputError(f"There is no folder {file.parent}.")
        with progress("Exporting") as update:
            head = export_state(servers.store, file, update, servers.settings)
        say(f"Exported {servers.settings.name} after {counted(head.baskets, 'basket')} to {file}.")
