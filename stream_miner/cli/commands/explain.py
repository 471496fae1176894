from typing import Annotated, Literal

import typer

from stream_miner.cli.asking import BasketsArgument, SliceFlags, Source, SupportOption, ids_of
from stream_miner.cli.file_flags import BasketFlags, TaxonomyFlags
from stream_miner.cli.mining_flags import MiningFlags
from stream_miner.cli.options import ConfigOption, with_option_groups


@with_option_groups
def command(
    baskets: BasketsArgument = None,
    *,
    antecedent: Annotated[list[str], typer.Option(metavar="ID", help="A node, by id or name. Repeatable.")],
    consequent: Annotated[list[str], typer.Option(metavar="ID", help="The same for the other side.")],
    form: Annotated[Literal["table", "jsonl"], typer.Option("--format", help="How to print it.")] = "table",
    config: ConfigOption = None,
    slicing: SliceFlags,
    min_support: SupportOption = None,
    mining: MiningFlags,
    taxonomy: TaxonomyFlags,
    reading: BasketFlags,
) -> None:
    """Show a rule's measures, and if it does not hold, why, and which setting would admit it."""
    from stream_miner.cli.answers import write_explanation
    from stream_miner.cli.terminal import user_errors

    with user_errors():
        part, settings = slicing.part(), mining.settings(config, min_support=min_support)
        view = Source(baskets, config, settings, taxonomy, reading).read(part)
        write_explanation(view.explain(ids_of(antecedent, view), ids_of(consequent, view), part), form)
