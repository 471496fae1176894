import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from stream_miner.cli.file_flags import BasketFlags, TaxonomyFlags
from stream_miner.cli.options import with_option_groups
from stream_miner.errors import InputError


@with_option_groups
def command(
    *,
    baskets: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own baskets instead of the sample shop's.")
    ] = None,
    min_support: Annotated[float | None, typer.Option(metavar="X", help="The least support.")] = None,
    min_confidence: Annotated[float | None, typer.Option(metavar="X", help="The least confidence.")] = None,
    taxonomy: TaxonomyFlags,
    reading: BasketFlags,
) -> None:
    """Start local servers and the service, stream baskets and catalogue changes, and show the rules."""
    from stream_miner.cli.narration import narrate
    from stream_miner.cli.offline import checked_batches
    from stream_miner.cli.operating import local_deployment
    from stream_miner.cli.terminal import user_errors
    from stream_miner.local.stories import own_story, shop_story
    from stream_miner.local.watching import Watcher
    from stream_miner.mining.batch import Batch

    with user_errors():
        changes = taxonomy.read()
        if baskets:
            batch = Batch.join(list(checked_batches(baskets, reading, changes, needs_times=False)))
            story = own_story(baskets.name, changes, batch)
        elif reading != BasketFlags():
            raise InputError("The options for reading baskets need --baskets FILE.")
        else:
            story = shop_story()
            if taxonomy.taxonomy:
                story = own_story(story.title, changes, story.batch)
    thresholds = {"MIN_SUPPORT": min_support, "MIN_CONFIDENCE": min_confidence}
    os.environ |= {f"STREAM_MINER_MINING__{name}": str(x) for name, x in thresholds.items() if x is not None}
    with (
        local_deployment(None, story.settings | {"http": {"port": 0}}, show_log=False) as deployment,
        closing(Watcher(deployment)) as watcher,
    ):
        narrate(story, deployment, watcher)
