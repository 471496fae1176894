from typing import Annotated, Literal

import typer

from stream_miner.cli.options import ConfigOption, flag, with_option_groups
from stream_miner.cli.result_flags import SHOW_HELP, FilterFlags, OutputFlags


@with_option_groups
def command(
    *,
    config: ConfigOption = None,
    timeout: Annotated[float, typer.Option(min=0, metavar="S", help="Give up reading after so long.")] = 300,
    show: Annotated[Literal["rules", "highlights"] | None, flag("Output", None, SHOW_HELP)] = None,
    output: OutputFlags,
    filtering: FilterFlags,
    only: Annotated[
        Literal["products", "categories"] | None,
        flag("Filters", "KIND", "Only products, or only categories."),
    ] = None,
    min_support: Annotated[float | None, flag("Filters", "X", "The least support.")] = None,
    min_confidence: Annotated[float | None, flag("Filters", "X", "The least confidence.")] = None,
    min_lift: Annotated[float | None, flag("Filters", "X", "The least lift.")] = None,
) -> None:
    """Write the deployment's current rules: one whole version, read from Kafka."""
    from stream_miner.cli.published import published_snapshot
    from stream_miner.cli.results import write_rules
    from stream_miner.cli.terminal import say, user_errors
    from stream_miner.wording import counted

    with user_errors():
        output.check()
        filters = filtering.rule_filter(
            only=only, min_support=min_support, min_confidence=min_confidence, min_lift=min_lift
        )
        snapshot = published_snapshot(config, timeout)
        if unmatched := filters.unmatched(snapshot.rules.catalogue):
            say(f"No rule or category has the id or name {unmatched[0]!r}.", "yellow")
        write_rules(snapshot.rules, filters, show, output)
        content = f"{counted(len(snapshot.rules), 'rule')} from {counted(snapshot.baskets, 'basket')}"
        say(f"Version {snapshot.version}: {content}, {'exact' if snapshot.exact else 'estimated'}.")
