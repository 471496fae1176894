from pathlib import Path
from typing import Annotated

import typer

from stream_miner.cli.options import ConfigOption


def command(
    file: Annotated[Path, typer.Argument(help="A file that `export` wrote.")],
    config: ConfigOption = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop the state that Redis holds. Stop every instance first.")
    ] = False,
) -> None:
    """Restore an export to Redis. The service then reads Kafka on from the offsets in it."""
    from stream_miner.cli.operating import deployment
    from stream_miner.cli.terminal import progress, say
    from stream_miner.kafka.wanted import input_names
    from stream_miner.operations.backup import import_state, open_backup
    from stream_miner.operations.reset import stopped
    from stream_miner.wording import counted

    with deployment(config) as servers, open_backup(file, file) as backup:
        if replace:
            with stopped(servers):
                servers.store.erase()
        with progress("Importing") as update:
            import_state(servers.store, backup, update)
        say(f"Imported the state after {counted(backup.head.baskets, 'basket')} as {servers.settings.name}.")
        known = {topic for (topic, _), _ in backup.snapshot.cursors}
        for topic in sorted(set(input_names(servers.settings)) - known):
            say(f"The export has no offsets for topic {topic}: run `stream-miner adopt` first.", "yellow")
