from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stream_miner.cli.asking import BasketsArgument, SliceFlags, Source, SupportOption
from stream_miner.cli.file_flags import BasketFlags, TaxonomyFlags
from stream_miner.cli.mining_flags import MiningFlags
from stream_miner.cli.options import ConfigOption, with_option_groups
from stream_miner.cli.result_flags import Format, OutputFlags
from stream_miner.cli.suggestion_flags import SuggestionFlags, suggesting_settings
from stream_miner.errors import InputError

if TYPE_CHECKING:
    from stream_miner.mining.rules.recommend import RecommendsFromRules


@with_option_groups
def command(
    baskets: BasketsArgument = None,
    *,
    item: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="An item of the basket to suggest for. Repeatable.")
    ] = None,
    asked: Annotated[
        Path | None, typer.Option("--for", metavar="FILE", help="Suggest for each basket of this file.")
    ] = None,
    form: Annotated[Format, typer.Option("--format", help="How to print.")] = "table",
    suggesting: SuggestionFlags,
    config: ConfigOption = None,
    slicing: SliceFlags,
    min_support: SupportOption = None,
    mining: MiningFlags,
    taxonomy: TaxonomyFlags,
    reading: BasketFlags,
) -> None:
    """Suggest items for a basket, for each basket of a file, or else for every product."""
    from stream_miner.cli.suggestions import read_asked, write_for_basket, write_for_baskets, write_table
    from stream_miner.cli.terminal import progress, user_errors

    with user_errors():
        if item and asked:
            raise InputError("Give --item or --for, not both.")
        OutputFlags(form).check()
        # These two choose among the suggestions, so they must leave the categories' rules in place.
        options: dict[str, Any] = suggesting.options() | {"only": mining.only, "min_lift": mining.min_lift}
        mining = replace(mining, only=None, min_lift=None)
        wanted = asked and read_asked(asked, reading)
        part = slicing.part()
        if baskets or part or (mining, taxonomy, min_support) != (MiningFlags(), TaxonomyFlags(), None):
            if baskets:
                settings = suggesting_settings(mining, config, min_support)
            else:  # The deployment's baskets are mined here, and --for's file is the only one read.
                settings, reading = mining.settings(config, min_support=min_support), BasketFlags()
            if only := options["only"]:
                settings["consequent"] = settings.get("consequent", {}) | {"only": only}
            view = Source(baskets, config, settings, taxonomy, reading).read(part)
            with progress("Mining"):
                source: RecommendsFromRules = view.mine(part)
        else:
            from stream_miner.cli.published import published_snapshot

            source = published_snapshot(config)
        if item:
            write_for_basket(source, item, options, form)
        elif wanted:
            write_for_baskets(source, wanted, options, form)
        else:
            write_table(source.recommendation_table(**options), form)
