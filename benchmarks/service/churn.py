"""How much of the rules topic's traffic comes from rules that sit on a threshold, on FoodMart."""

from collections import Counter
from dataclasses import dataclass, field

from benchmarks.harness.datasets import is_present, load
from benchmarks.harness.report import Table
from stream_miner import Miner
from stream_miner.publishing.difference import RuleWriter

SETTINGS = {"min_support": 0.01, "min_confidence": 0.5}
STEP = 1000


@dataclass
class Topic:
    """Counts what the service sends after the first model."""

    writer: RuleWriter
    keys: set[bytes] = field(default_factory=set)
    crossings: Counter = field(default_factory=Counter)
    moved: int = 0

    def publish(self, model, version: int):
        for key, value, _ in self.writer.update(model.rules, version, model.exact):
            if value is not None and key in self.keys:
                self.moved += 1
            else:
                self.keys ^= {key}
                self.crossings[key] += version > 1


def run(quick: bool) -> None:
    if not is_present("foodmart"):
        return
    data = load("foodmart")
    baskets = data.lists()
    base = len(baskets) // 2
    starts = range(base, len(baskets), STEP)[: 5 if quick else None]
    columns = (
        "Rules",
        "Records a version",
        "Moved",
        "Entered or left",
        "Crossed twice or more",
        "Most by one rule",
    )
    table = Table("Each 1,000 baskets", "Tolerance", *columns)
    for kind, refresh in (("estimate", Miner.estimate), ("exact update", Miner.update)):
        topics = {tolerance: Topic(RuleWriter(tolerance)) for tolerance in (0, 0.01, 0.05)}
        miner = Miner(taxonomy=data.edges, **SETTINGS)
        steps = [baskets[:base], *(baskets[start : start + STEP] for start in starts)]
        for version, step in enumerate(steps, 1):
            miner.add(step)
            model = refresh(miner)
            for topic in topics.values():
                topic.publish(model, version)
        for tolerance, topic in topics.items():
            moved, crossed = round(topic.moved / len(starts)), round(topic.crossings.total() / len(starts))
            repeated = sum(crossings > 1 for crossings in topic.crossings.values())
            most = max(topic.crossings.values())
            table.row(kind, str(tolerance), len(model.rules), moved + crossed, moved, crossed, repeated, most)


if __name__ == "__main__":
    run(quick=False)
