from pathlib import Path
from typing import Annotated

import typer

from stream_miner.cli.file_flags import BASKETS_HELP, BasketFlags, TaxonomyFlags
from stream_miner.cli.mining_flags import MiningFlags
from stream_miner.cli.options import ConfigOption, with_option_groups


@with_option_groups
def command(
    baskets: Annotated[Path, typer.Argument(metavar="BASKETS", help=BASKETS_HELP)],
    *,
    support: Annotated[
        list[float] | None,
        typer.Option(metavar="X", help="Try this support, not the usual range. Repeatable."),
    ] = None,
    config: ConfigOption = None,
    mining: MiningFlags,
    taxonomy: TaxonomyFlags,
    reading: BasketFlags,
) -> None:
    """Mine a file at a range of supports, and suggest settings for the job that --recipe names."""
    from stream_miner.cli.offline import add_checked, checked_batches, new_miner
    from stream_miner.cli.terminal import user_errors
    from stream_miner.cli.tuning import Tuner
    from stream_miner.files.notes import Notes

    with user_errors():
        settings = mining.settings(config)
        changes, notes = taxonomy.read(), Notes()
        batches = list(
            checked_batches(baskets, reading, changes, bool(settings.get("window_seconds")), notes=notes)
        )
        add_checked(new_miner(settings, changes), batches)
        Tuner(batches, [*changes, *notes.name_changes], settings).report(support)
