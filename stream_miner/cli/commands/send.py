import sys
from collections import Counter
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from stream_miner.cli.file_flags import BASKETS_HELP, BasketFlags, TaxonomyFlags
from stream_miner.cli.options import ConfigOption, with_option_groups
from stream_miner.errors import InputError


@with_option_groups
def command(
    baskets: Annotated[Path | None, typer.Argument(metavar="[BASKETS]", help=BASKETS_HELP)] = None,
    *,
    config: ConfigOption = None,
    sync: Annotated[
        bool, typer.Option("--sync", help="Make the deployment's taxonomy equal to the file's.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Read the files, print the taxonomy changes, and send nothing.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Let --sync remove more than a tenth.")] = False,
    taxonomy: TaxonomyFlags,
    reading: BasketFlags,
) -> None:
    """Produce files to the input topics: the taxonomy first, then the baskets."""
    from stream_miner.cli.offline import checked_batches
    from stream_miner.cli.results import write_changes
    from stream_miner.cli.terminal import progress, say, user_errors
    from stream_miner.files.notes import Notes
    from stream_miner.files.taxonomy_difference import large_removal, taxonomy_difference
    from stream_miner.kafka.sending import Outbox
    from stream_miner.local.throttle import new_sender
    from stream_miner.operations.taxonomy import deployed_nodes
    from stream_miner.settings import load_settings
    from stream_miner.wording import counted

    with user_errors(), closing(Outbox()) as change_records, closing(Outbox()) as basket_records:
        if taxonomy.taxonomy is None and (sync or baskets is None):
            raise InputError("--sync needs --taxonomy FILE." if sync else "Give BASKETS or --taxonomy FILE.")
        if baskets is None and reading != BasketFlags():
            raise InputError("The options for reading baskets need a file of BASKETS.")
        settings = load_settings(config)
        sender = None if dry_run else new_sender(settings)
        deployed = cache(lambda: deployed_nodes(settings) if sync or not dry_run else [])
        changes, notes = taxonomy.read(deployed), Notes()
        if baskets:
            labels = settings.mining.labels
            basket_records.add_baskets(checked_batches(baskets, reading, changes, False, labels, notes))
        if sync:
            changes = taxonomy_difference(deployed(), changes)
            removal = large_removal(deployed(), changes)
            if removal and (yes or dry_run):
                say(removal, "yellow")
            elif removal:
                _confirm(removal)
        changes += notes.name_changes
        change_records.add_changes(changes)
        if dry_run:
            write_changes(changes)

        def send(topic: str, outbox: Outbox, content: str) -> None:
            if sender:
                with progress(f"Sending to {topic}") as update:
                    sender.send(topic, outbox, update)
            say(f"{'Would send' if dry_run else 'Sent'} {content} to {topic}.")

        if taxonomy.taxonomy or changes:
            counts = Counter(change["op"] for change in changes)
            kinds = ", ".join(f"{count:,} {op}" for op, count in counts.items())
            content = counted(len(changes), "taxonomy change") + (f" ({kinds})" if changes else "")
            send(settings.kafka.taxonomy_topic, change_records, content)
        if baskets:
            send(settings.kafka.transactions_topic, basket_records, counted(basket_records.records, "basket"))


def _confirm(removal: str) -> None:
    if not sys.stdin.isatty():
        raise InputError(f"{removal} Nothing was sent. Check that the file is whole; if it is, give --yes.")
    typer.confirm(f"{removal} Go on?", abort=True, err=True)
