from typing import Annotated, Literal

import typer

from stream_miner.cli.asking import BasketsArgument, SliceFlags, Source, ids_of
from stream_miner.cli.file_flags import BasketFlags, TaxonomyFlags
from stream_miner.cli.mining_flags import MiningFlags
from stream_miner.cli.options import ConfigOption, with_option_groups
from stream_miner.errors import InputError


@with_option_groups
def command(
    baskets: BasketsArgument = None,
    *,
    item: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A product or category, by id or name. Repeatable.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="UNIT", help="A series: day, week, month or a label.")
    ] = None,
    zone: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of days, as Europe/London. Default UTC.")
    ] = None,
    form: Annotated[Literal["table", "jsonl"], typer.Option("--format", help="How to print it.")] = "table",
    config: ConfigOption = None,
    slicing: SliceFlags,
    taxonomy: TaxonomyFlags,
    reading: BasketFlags,
) -> None:
    """Count the baskets that hold all the items, in any slice or as a series."""
    from stream_miner.cli.answers import write_count
    from stream_miner.cli.terminal import user_errors
    from stream_miner.questions.explanation import unknown_sentence
    from stream_miner.questions.periods import CALENDAR_UNITS, time_zone
    from stream_miner.questions.records import count_record

    with user_errors():
        part, is_timed = slicing.part(time_zone(zone)), by in CALENDAR_UNITS
        source = Source(baskets, config, MiningFlags().settings(config), taxonomy, reading)
        view = source.read(part, labels=[by] if by and not is_timed else [], needs_times=is_timed)
        record = count_record(view, ids_of(item or (), view), part, by, time_zone(zone))
        if record["unknown"]:
            raise InputError(unknown_sentence(record["unknown"]))
        write_count(record, by, form)
