from typing import Annotated, Literal

import typer

from stream_miner.cli.asking import BasketsArgument, SliceFlags, Source, SupportOption, checked_filter
from stream_miner.cli.file_flags import BasketFlags, TaxonomyFlags
from stream_miner.cli.mining_flags import MiningFlags
from stream_miner.cli.options import ConfigOption, with_option_groups
from stream_miner.cli.result_flags import FilterFlags, Format, OutputFlags
from stream_miner.errors import InputError

_SIDE_HELP = "A period (2026-10, 2026-10-05, FROM..UNTIL) or LABEL=VALUE. Repeatable. Default: all baskets."


@with_option_groups
def command(
    baskets: BasketsArgument = None,
    *,
    before: Annotated[list[str] | None, typer.Option(metavar="SLICE", help=_SIDE_HELP)] = None,
    after: Annotated[list[str] | None, typer.Option(metavar="SLICE", help="The same for the other.")] = None,
    last: Annotated[
        str | None,
        typer.Option(metavar="LENGTH", help="The last day, week, month or 28d against the one before."),
    ] = None,
    show: Annotated[Literal["all", "rising", "falling"], typer.Option(help="Which changes.")] = "all",
    form: Annotated[Format, typer.Option("--format", help="How.")] = "table",
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Print so many; 0 is all. A table has 12.")
    ] = None,
    config: ConfigOption = None,
    slicing: SliceFlags,
    min_support: SupportOption = None,
    mining: MiningFlags,
    filtering: FilterFlags,
    taxonomy: TaxonomyFlags,
    reading: BasketFlags,
) -> None:
    """Show the rules that rose and fell between two periods, stores or channels."""
    from stream_miner.cli.answers import write_comparison
    from stream_miner.cli.terminal import progress, say, user_errors
    from stream_miner.mining.itemsets import TooManyItemsetsError
    from stream_miner.questions.slices import Slice

    with user_errors():
        if not (before or after or last):
            raise InputError("Say what to compare, as in --before 2026-10 --after 2026-11, or --last week.")
        OutputFlags(form).check()
        one, other, both = Slice.of_terms(before or ()), Slice.of_terms(after or ()), slicing.part()
        source = Source(baskets, config, mining.settings(config, min_support=min_support), taxonomy, reading)
        view = source.read(one, other, both, needs_times=bool(last))
        filters = checked_filter(filtering, view)
        sides = view.sides(one, other, last, both)
        with progress("Comparing"):
            try:
                changes = view.compare(*sides)
            except TooManyItemsetsError:
                # A short period has a low threshold, which a few large baskets meet with all their subsets.
                if form != "table" or "max_length" in source.settings or view.settings.max_length == 2:
                    raise
                changes = view.compare(*sides, {"max_length": 2})
                say("Only pairs are compared: longer itemsets are too many at this --min-support.", "yellow")
        rules = changes.after.rules
        write_comparison(changes.take(filters.mask(rules)), show, form, limit, filters.focus(rules))
