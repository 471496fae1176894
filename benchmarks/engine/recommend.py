"""The bought-together recipe beside baselines and EASE, and what suggesting costs."""

import random
from statistics import median

import numpy as np
from scipy import linalg, sparse

from benchmarks.harness.datasets import is_present, load
from benchmarks.harness.report import Table, duration, target
from benchmarks.harness.timing import timed
from stream_miner import Miner
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.suggestions.index import Index
from stream_miner.questions.evaluation import Split, evaluate
from stream_miner.questions.view import HistoryView

RECIPE = {"recipe": "bought-together"}
SUGGESTIONS = 5
TEST_SHARE = 0.1
JUDGED = ["online_retail", "fruithut", "retail"]
# EASE inverts a dense matrix, so it gets the commonest items. It also gets the best penalty in hindsight.
EASE_ITEMS = 6000
EASE_PENALTIES = (100, 300, 1000)
LATENCY_WORKLOADS = [
    ("online_retail", RECIPE),
    ("supermarket", RECIPE),
    ("groceries", {"min_support": 0.0035, "min_confidence": 0.1, "max_length": 3}),
    ("foodmart", {"min_support": 0.0007, "min_confidence": 0.1}),
    ("chess", {"min_support": 0.25, "min_confidence": 0.5}),
]


def loaded(name: str, settings: dict) -> tuple[Miner, list[list[str]]]:
    data = load(name)
    miner, baskets = Miner(taxonomy=data.edges, **settings), data.lists()
    miner.add(baskets)
    return miner, baskets


def ease_hit_rate(split: Split, max_basket_size: int | None = None) -> float:
    """Steck's EASE (2019): each item regressed on all the others, with a ridge penalty."""
    items = split.by_sales[:EASE_ITEMS]

    def matrix(baskets: Ragged) -> sparse.csr_array:
        ones = np.ones(len(baskets.values), np.float32)
        return sparse.csr_array((ones, baskets.values, baskets.starts), (len(baskets), len(split.sales)))[
            :, items
        ]

    older = matrix(split.older)[split.older.lengths <= (max_basket_size or np.inf)]
    gram, shown, rates = (older.T @ older).toarray(), matrix(split.one_hidden.shown), []
    for penalty in EASE_PENALTIES:
        precision = linalg.inv(gram + penalty * np.eye(len(gram), dtype=np.float32), overwrite_a=True)
        scores = shown @ (-precision / precision.diagonal())
        scores[shown.nonzero()] = -np.inf
        best = items[np.argpartition(-scores, SUGGESTIONS)[:, :SUGGESTIONS]]
        rates.append(split.one_hidden.found(Ragged(np.arange(len(best) + 1) * SUGGESTIONS, best.ravel())))
    return max(rates)


def report_quality(quick: bool):
    print("Hit rate at 5. The recipe's lists are not filled; the baselines' are, with best sellers.")
    print("The recipe leaves out baskets of over 100 items. The last column lets EASE do so too.")
    methods = "Recipe", "Best sellers", "Co-occurrence", "Cosine", "EASE", "EASE, capped"
    table, pages, leads, shares = Table("Data", "Rules", "Trials", *methods), [], [], []
    for name in filter(is_present, ["fruithut"] if quick else JUDGED):
        miner, _ = loaded(name, RECIPE)
        view, cap = HistoryView.of(miner.engine), miner.engine.mining.max_basket_size
        result, split = evaluate(view, SUGGESTIONS, TEST_SHARE), Split(view, TEST_SHARE)
        ours, *baselines = result.methods
        ease = ease_hit_rate(split)
        capped = ease_hit_rate(split, cap) if split.older.lengths.max() > cap else ease
        rates = ours.hit_rate_unfilled, *(each.hit_rate for each in baselines), ease, capped
        table.row(name, result.rules, result.trials, *(f"{rate:.1%}" for rate in rates))
        leads.append(ours.hit_rate_unfilled - max(each.hit_rate for each in baselines))
        shares.append(ours.hit_rate_unfilled / ease)
        if load(name).edges:
            pages.append((name, ours))
    if leads:
        lead, share = min(leads), min(shares)
        target(
            "The recipe's lead over co-occurrence and cosine", f"{100 * lead:.1f} points or more", lead >= 0
        )
        target("The recipe's hit rate over EASE's (0.9)", f"{share:.2f} or more", share >= 0.9)
    for name, ours in pages:
        target(f"Full product pages on {name} (90%)", f"{ours.coverage:.1%}", ours.coverage >= 0.9)
        target("Best sellers on them (a third)", f"{ours.best_sellers:.1%}", ours.best_sellers <= 1 / 3)


def report_cost(quick: bool):
    print("\nMining and indexing are CPU time. `Every product` is the whole table of five suggestions each.")
    columns = "Rules", "Mining", "Index", "Median", "99th percentile", "99th, CPU time", "Every product"
    table, tails = Table("Data", *columns), []
    for name, settings in LATENCY_WORKLOADS[2:3] if quick else LATENCY_WORKLOADS:
        if not is_present(name):
            continue
        miner, baskets = loaded(name, settings)
        mining, model = timed(lambda miner=miner: (model := miner.update(), model.rules)[0])
        model.recommendation_table(baskets[:1])
        index = median(timed(Index, model.rules, model.best_sellers)[0][1] for _ in range(3))
        asked = random.Random(0).sample(baskets, 500 if quick else 3000)
        timings = [timed(model.recommend, basket)[0] for basket in asked]
        (usual, _), (tail, cpu_tail) = np.percentile(timings, [50, 99], axis=0)
        seconds = mining[1], index, usual, tail, cpu_tail, timed(model.recommendation_table)[0].seconds
        table.row(name + ", recipe" * (settings is RECIPE), len(model.rules), *map(duration, seconds))
        tails += [tail] * (settings is RECIPE)
    if tails:
        target("A suggestion by the recipe, 99th percentile (1 ms)", duration(max(tails)), max(tails) < 1e-3)


def run(quick: bool) -> None:
    report_quality(quick)
    report_cost(quick)


if __name__ == "__main__":
    run(quick=False)
