from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from stream_miner.cli.asking import BasketsArgument, SliceFlags, Source, SupportOption, checked_filter
from stream_miner.cli.file_flags import BasketFlags, TaxonomyFlags
from stream_miner.cli.mining_flags import MiningFlags
from stream_miner.cli.options import ConfigOption, flag, with_option_groups
from stream_miner.cli.result_flags import SHOW_HELP, FilterFlags, OutputFlags
from stream_miner.errors import InputError

if TYPE_CHECKING:
    from stream_miner.mining.model import Model


@with_option_groups
def command(
    baskets: BasketsArgument = None,
    *,
    show: Annotated[
        Literal["rules", "highlights", "itemsets", "closed", "maximal"] | None,
        flag("Output", None, SHOW_HELP),
    ] = None,
    output: OutputFlags,
    report: Annotated[Path | None, flag("Output", "FILE.html", "Also write the rules as a web page.")] = None,
    config: ConfigOption = None,
    slicing: SliceFlags,
    min_support: SupportOption = None,
    mining: MiningFlags,
    filtering: FilterFlags,
    taxonomy: TaxonomyFlags,
    reading: BasketFlags,
) -> None:
    """Mine a file with no servers, or a deployment's baskets, or a slice of either."""
    from stream_miner.cli.results import TABLE_ROWS, write_itemsets, write_rules
    from stream_miner.cli.terminal import progress, say, user_errors

    with user_errors():
        output.check()
        part, of_rules = slicing.part(), show in (None, "rules", "highlights")
        if not of_rules and (output.measures or filtering != FilterFlags()):
            raise InputError("--sort, --measure and the filters apply to rules, not to itemsets.")
        listed = show if show in ("closed", "maximal") else None
        settings = mining.settings(config, min_support=min_support, itemsets=listed)
        view = Source(baskets, config, settings, taxonomy, reading).read(part)
        filters = checked_filter(filtering, view)
        with progress("Mining"):
            model = view.mine(part, with_rules=of_rules or bool(report))
            rules = len(model.rules) if of_rules or report else None
        if report:
            from stream_miner.web.report import write_report

            source = (baskets.name if baskets else "the deployment") + (f", {part}" if part else "")
            chosen = filters.model_dump(exclude_defaults=True)
            write_report(model, report, source=source, period=view.time_span(part), filters=chosen)
        if of_rules:
            write_rules(model.rules, filters, show, output)
        else:
            write_itemsets(model.itemsets, output)
        _summarise(model, rules)
        if output.form == "table" and (rules or 0) > TABLE_ROWS and not model.settings.recipe:
            say("--recipe cross-sell looks for rarer and stronger pairs.")


def _summarise(model: "Model", rules: int | None) -> None:
    from stream_miner.cli.terminal import say
    from stream_miner.mining.rules.diagnosis import why_no_rules
    from stream_miner.wording import counted

    settings = model.settings
    parts = [counted(model.baskets, "basket"), counted(len(model.itemsets), f"{settings.itemsets} itemset")]
    say(", ".join(parts if rules is None else [*parts, counted(rules, "rule")]) + ".")
    if model.cut_short:
        say(f"max_length {settings.max_length} cut the search short; --max-length 0 lifts it.", "yellow")
    if rules == 0:
        say(why_no_rules(model.table, model.catalogue, settings), "yellow")
    elif model.baskets and not model.itemsets:
        say("No item is in enough baskets to be frequent. Lower min_support or min_count.", "yellow")
