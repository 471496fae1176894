from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stream_miner.cli.file_flags import BASKETS_HELP, BasketFlags, TaxonomyFlags
from stream_miner.cli.mining_flags import MiningFlags
from stream_miner.cli.options import ConfigOption, flag, with_option_groups
from stream_miner.cli.result_flags import SHOW_HELP, FilterFlags, OutputFlags
from stream_miner.errors import InputError

if TYPE_CHECKING:
    from stream_miner.mining.model import Model


@with_option_groups
def command(
    baskets: Annotated[Path, typer.Argument(metavar="BASKETS", help=BASKETS_HELP)],
    *,
    show: Annotated[
        Literal["rules", "highlights", "itemsets", "closed", "maximal"] | None,
        flag("Output", None, SHOW_HELP),
    ] = None,
    output: OutputFlags,
    report: Annotated[Path | None, flag("Output", "FILE.html", "Also write the rules as a web page.")] = None,
    config: ConfigOption = None,
    min_support: Annotated[float | None, flag("Mining", "X", "The least support. Default 0.01.")] = None,
    mining: MiningFlags,
    filtering: FilterFlags,
    taxonomy: TaxonomyFlags,
    reading: BasketFlags,
) -> None:
    """Mine a file, with no servers."""
    from stream_miner.cli.offline import loaded_miner
    from stream_miner.cli.results import TABLE_ROWS, write_itemsets, write_rules
    from stream_miner.cli.terminal import progress, say, user_errors

    with user_errors():
        output.check()
        filters, of_rules = filtering.rule_filter(), show in (None, "rules", "highlights")
        if not of_rules and (output.measures or filtering != FilterFlags()):
            raise InputError("--sort, --measure and the filters apply to rules, not to itemsets.")
        listed = show if show in ("closed", "maximal") else None
        settings = mining.settings(config, min_support=min_support, itemsets=listed)
        miner = loaded_miner(baskets, reading, taxonomy, settings)
        if unmatched := filters.unmatched(miner.engine.catalogue):
            raise InputError(f"No item or category has the id or name {unmatched[0]!r}.")
        with progress("Mining"):
            model = miner.update()
            with miner.engine.suggesting_basket_size():
                rules = len(model.rules) if of_rules or report else None
        if report:
            from stream_miner.questions.view import HistoryView
            from stream_miner.web.report import write_report

            period, chosen = HistoryView.of(miner.engine).time_span, filters.model_dump(exclude_defaults=True)
            write_report(model, report, source=baskets.name, period=period, filters=chosen)
        if of_rules:
            write_rules(model.rules, filters, show, output)
        else:
            write_itemsets(model.itemsets, output)
        _summarise(model, rules)
        if output.form == "table" and (rules or 0) > TABLE_ROWS and not model.settings.recipe:
            say("--recipe cross-sell looks for rarer and stronger pairs.")


def _summarise(model: "Model", rules: int | None) -> None:
    from stream_miner.cli.terminal import counted, say
    from stream_miner.mining.rules.diagnosis import why_no_rules

    settings = model.settings
    parts = [counted(model.baskets, "basket"), counted(len(model.itemsets), f"{settings.itemsets} itemset")]
    say(", ".join(parts if rules is None else [*parts, counted(rules, "rule")]) + ".")
    if model.cut_short:
        say(f"max_length {settings.max_length} cut the search short; --max-length 0 lifts it.", "yellow")
    if rules == 0:
        say(why_no_rules(model.table, model.catalogue, settings), "yellow")
    elif model.baskets and not model.itemsets:
        say("No item is in enough baskets to be frequent. Lower min_support or min_count.", "yellow")
