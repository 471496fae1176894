from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stream_miner.cli.asking import SupportOption
from stream_miner.cli.file_flags import BASKETS_HELP, BasketFlags, TaxonomyFlags
from stream_miner.cli.mining_flags import MiningFlags
from stream_miner.cli.options import ConfigOption, with_option_groups
from stream_miner.cli.suggestion_flags import RankOption, suggesting_settings

if TYPE_CHECKING:
    from stream_miner.questions.evaluation import Evaluation

_HEADINGS = ["Hit rate", "Unfilled", "Recall", "Coverage", "Best sellers", "Variety"]


@with_option_groups
def command(
    baskets: Annotated[Path, typer.Argument(metavar="BASKETS", help=BASKETS_HELP)],
    *,
    limit: Annotated[int, typer.Option(min=1, max=1000, metavar="K", help="Suggestions in a list.")] = 5,
    test_share: Annotated[
        float, typer.Option(metavar="X", help="The newest share of the baskets, which is not mined.")
    ] = 0.1,
    rank: RankOption = "score",
    form: Annotated[Literal["table", "jsonl"], typer.Option("--format", help="How to print.")] = "table",
    config: ConfigOption = None,
    min_support: SupportOption = None,
    mining: MiningFlags,
    taxonomy: TaxonomyFlags,
    reading: BasketFlags,
) -> None:
    """Mine the older baskets, and measure suggestions on the newest beside baselines."""
    import msgspec

    from stream_miner.cli.offline import loaded_miner
    from stream_miner.cli.results import write
    from stream_miner.cli.terminal import progress, say, user_errors
    from stream_miner.questions.evaluation import evaluate
    from stream_miner.questions.view import HistoryView
    from stream_miner.wording import counted

    with user_errors():
        miner = loaded_miner(baskets, reading, taxonomy, suggesting_settings(mining, config, min_support))
        with progress("Evaluating"), miner.engine.suggesting_basket_size():
            result = evaluate(HistoryView.of(miner.engine), limit, test_share, rank)
        say(
            f"{counted(result.rules, 'rule')} from {counted(result.mined_baskets, 'older basket')}, "
            f"tried on {result.trials:,} of the newest, with {counted(limit, 'suggestion')} each."
        )
        if form == "jsonl":
            about = {"limit": limit, "trials": result.trials}
            write([msgspec.json.Encoder().encode_lines(each._asdict() | about for each in result.methods)])
        else:
            _show(result)


def _show(result: "Evaluation") -> None:
    from stream_miner.cli.terminal import say, show, text_table
    from stream_miner.questions.evaluation import BEST_SELLERS, LEAST_SALES

    rows = (
        [method.capitalize(), *(f"{share:.1%}" for share in shares)] for method, *shares in result.methods
    )
    show(text_table(["Method"], _HEADINGS, rows))
    say(
        f"\nHit rate: one hidden item is suggested (±{100 * result.margin:.1f} points). "
        "Best sellers fill short lists.\n"
        "Unfilled: the same without filling.\n"
        "Recall: the share of a basket's hidden half that is suggested.\n"
        f"Coverage: products sold {LEAST_SALES} times or more that get a full list without filling.\n"
        f"Best sellers: the share of those lists taken by the top {BEST_SELLERS} products.\n"
        "Variety: products sold that were suggested in some trial.",
        "dim",
    )
