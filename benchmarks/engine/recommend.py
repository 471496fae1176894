"""The bought-together recipe beside best sellers, and how long a recommendation takes."""

import random
import tomllib
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.harness.datasets import is_present, load
from benchmarks.harness.report import Table, duration, target
from benchmarks.harness.timing import timed
from stream_miner import Miner

RECIPE = Path(__file__).resolve().parents[2] / "config" / "bought-together.toml"
SUGGESTIONS = 5
# Settings that give 300,000 rules or more.
LATENCY_WORKLOADS = {
    "online_retail": {"min_support": 0.003, "min_confidence": 0.3},
    "foodmart": {"min_support": 0.001, "min_confidence": 0.2},
    "chess": {"min_support": 0.25, "min_confidence": 0.5},
}


def recipe() -> dict:
    return tomllib.loads(RECIPE.read_text("utf-8"))["mining"]


def hit_rates(baskets: list[list[str]], edges, settings: dict, most_trials=None):
    """Mines nine tenths, and hides one random item of each later basket that has two or more.

    Returns the model, the number of trials, and the share of them in which the hidden item is among
    five suggestions: from the rules, and from the best sellers that the basket lacks.
    """
    cut = len(baskets) * 9 // 10
    miner = Miner(taxonomy=edges, **settings)
    miner.add(baskets[:cut])
    model = miner.update()
    sales = Counter(item for basket in baskets[:cut] for item in basket)
    best_sellers = sorted(sales, key=lambda item: (-sales[item], item))

    draw = random.Random(0)
    trials = [sorted(basket) for basket in baskets[cut:] if len(basket) > 1][:most_trials]
    by_rules = by_sales = 0
    for shown in trials:
        hidden = shown.pop(draw.randrange(len(shown)))
        by_rules += hidden in {offer.item for offer in model.recommend(shown, limit=SUGGESTIONS)}
        by_sales += hidden in islice((item for item in best_sellers if item not in shown), SUGGESTIONS)
    return model, len(trials), by_rules / len(trials), by_sales / len(trials)


def report_hit_rates(quick: bool):
    table = Table("Data", "Rules", "Trials", "Hit rate at 5", "Best sellers")
    margins = []
    for name in filter(is_present, ["fruithut"] if quick else ["online_retail", "fruithut"]):
        data = load(name)
        model, trials, ours, theirs = hit_rates(data.lists(), data.edges, recipe(), 2000 if quick else None)
        table.row(name, len(model.rules), trials, f"{ours:.1%}", f"{theirs:.1%}")
        margins.append(ours - theirs)
    if margins:
        figure = f"by {100 * min(margins):.1f} points or more"
        target("The bought-together recipe beats best sellers", figure, min(margins) > 0)


def report_latency(quick: bool):
    table = Table("Data", "Rules", "First call, with indexing", "Median", "99th percentile", "99th, CPU time")
    tails = []
    for name in filter(is_present, ["chess"] if quick else LATENCY_WORKLOADS):
        data = load(name)
        baskets = data.lists()
        miner = Miner(taxonomy=data.edges, **LATENCY_WORKLOADS[name])
        miner.add(baskets)
        model = miner.update()
        rules = len(model.rules)
        first, _ = timed(model.recommend, baskets[0])
        asked = random.Random(0).sample(baskets, 500 if quick else 3000)
        timings = [timed(model.recommend, basket)[0] for basket in asked]
        (median, _), (tail, cpu_tail) = np.percentile(timings, [50, 99], axis=0)
        table.row(name, rules, *map(duration, (first.seconds, median, tail, cpu_tail)))
        tails.append(tail)
    if tails:
        target(
            "A recommendation at the 99th percentile (under 1 ms)", duration(max(tails)), max(tails) < 1e-3
        )


def run(quick: bool) -> None:
    report_hit_rates(quick)
    report_latency(quick)


if __name__ == "__main__":
    run(quick=False)
