from typing import Annotated, Literal

import typer

from stream_miner.cli.options import ConfigOption, flag, with_option_groups
from stream_miner.cli.result_flags import SHOW_HELP, FilterFlags, OutputFlags
from stream_miner.errors import RefusedError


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
    from stream_miner.cli.operating import deployment
    from stream_miner.cli.results import write_rules
    from stream_miner.cli.terminal import counted, progress, say
    from stream_miner.reader import RuleReader

    with deployment(config) as servers:
        output.check()
        filters = filtering.rule_filter(
            only=only, min_support=min_support, min_confidence=min_confidence, min_lift=min_lift
        )
        _ = servers.topics  # Fails with the cause if Kafka is out of reach. A reader would wait instead.
        kafka = servers.settings.kafka
        reader = RuleReader(
            kafka.bootstrap_servers or "", kafka.rules_topic, kafka.model_topic, kafka.client, kafka.oauth_cb
        )
        with reader, progress(f"Reading {kafka.rules_topic}"):
            snapshot = reader.snapshot(timeout)
        if not snapshot:
            raise RefusedError(
                f"No model has been published to {kafka.rules_topic}. `stream-miner status` says why."
            )
        if unmatched := filters.unmatched(snapshot.rules.catalogue):
            say(f"No rule or category has the id or name {unmatched[0]!r}.", "yellow")
        write_rules(snapshot.rules, filters, show, output)
        content = f"{counted(len(snapshot.rules), 'rule')} from {counted(snapshot.baskets, 'basket')}"
        say(f"Version {snapshot.version}: {content}, {'exact' if snapshot.exact else 'estimated'}.")
