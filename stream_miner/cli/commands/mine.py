from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stream_miner.cli.file_flags import BASKETS_HELP, BasketFlags, TaxonomyFlags
from stream_miner.cli.mining_flags import MiningFlags
from stream_miner.cli.options import ConfigOption, flag, with_option_groups
from stream_miner.errors import InputError

if TYPE_CHECKING:
    from stream_miner.mining.model import Model


@with_option_groups
def command(
    baskets: Annotated[Path, typer.Argument(metavar="BASKETS", help=BASKETS_HELP)],
    *,
    show: Annotated[
        Literal["rules", "itemsets", "closed", "maximal"], typer.Option(help="What to print.")
    ] = "rules",
    form: Annotated[Literal["table", "jsonl", "csv"], typer.Option("--format", help="How.")] = "table",
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Print so many; 0 is all. A table has 50.")
    ] = None,
    sort: Annotated[str | None, typer.Option(metavar="MEASURE", help="Highest first, as by lift.")] = None,
    measure: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Add a measure, such as jaccard. Repeatable.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write the rules as a web page.")
    ] = None,
    config: ConfigOption = None,
    min_support: Annotated[float | None, flag("Mining", "X", "The least support. Default 0.01.")] = None,
    mining: MiningFlags,
    taxonomy: TaxonomyFlags,
    reading: BasketFlags,
) -> None:
    """Mine a file, with no servers."""
    from stream_miner.cli.offline import add_checked, checked_batches, new_miner
    from stream_miner.cli.results import write_itemsets, write_rules
    from stream_miner.cli.terminal import progress, user_errors

    with user_errors():
        further = list(dict.fromkeys([*(measure or ()), *filter(None, [sort])]))
        _check_measures(further, show)
        listed = show if show in ("closed", "maximal") else None
        settings = mining.settings(config, min_support=min_support, itemsets=listed)
        changes = taxonomy.read()
        miner = new_miner(settings, changes)
        add_checked(miner, checked_batches(baskets, reading, changes, bool(settings.get("window_seconds"))))
        with progress("Mining"):
            model = miner.update()
            with miner.engine.suggesting_basket_size():
                rules = len(model.rules) if show == "rules" or report else None
        if report:
            from stream_miner.web.report import write_report

            write_report(model, report)
        if show == "rules":
            write_rules(model.rules, form, limit, sort, further)
        else:
            write_itemsets(model.itemsets.table, model.catalogue, form, limit)
        _summarise(model, rules)


def _check_measures(names: list[str], show: str) -> None:
    from stream_miner.mining.rules.measures import known_measure

    if names and show != "rules":
        raise InputError("--sort and --measure apply to rules, not to itemsets.")
    for name in names:
        known_measure(name)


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
