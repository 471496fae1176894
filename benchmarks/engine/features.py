"""Each feature on a small and a large input: a first model, then a step that touches 2% of the baskets."""

from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.harness import ours
from benchmarks.harness.baskets import Baskets
from benchmarks.harness.report import Table, duration
from benchmarks.harness.timing import timed
from benchmarks.harness.workloads import Workload, select
from stream_miner import Miner
from stream_miner.mining.rules.measures import MEASURES

EPOCH = 1_700_000_000


def add_new(miner: Miner, messages: list[dict]):
    return ours.update(miner, messages)


def estimate(miner: Miner, messages: list[dict]):
    miner.add(messages)
    return miner.estimate()


def reuse_ids(**fields):
    def step(miner: Miner, messages: list[dict]):
        old = ({"id": f"order-{50 * n}"} | fields for n in range(len(messages)))
        return ours.update(miner, [new | reused for new, reused in zip(messages, old, strict=True)])

    return step


def retire(miner: Miner, messages: list[dict]):
    miner.change([{"op": "retire", "id": item} for item in messages[0]["items"]])
    return miner.update()


def measure_all(miner: Miner, messages: list[dict]):
    model = ours.update(miner, messages)
    for name in MEASURES:
        model.rules.measure(name)
    return model


@dataclass(frozen=True)
class Feature:
    name: str
    settings: dict = field(default_factory=dict)
    step: Callable = add_new


def features(workload: Workload, baskets: Baskets, base: int) -> list[Feature]:
    root = baskets.edges[-1][1]
    best_seller = baskets.names[baskets.matrix.sum(axis=0).argmax()]
    return [
        Feature("None"),
        Feature("`window_baskets`", {"window_baskets": base}),
        Feature("`window_seconds`", {"window_seconds": base}),
        Feature("An estimate in a window", {"window_baskets": base}, estimate),
        Feature("Replaced baskets", step=reuse_ids()),
        Feature("`append`", step=reuse_ids(append=True)),
        Feature("`deleted`", step=reuse_ids(deleted=True)),
        Feature("`retire` a basket's items", step=retire),
        Feature("Closed itemsets", {"itemsets": "closed"}),
        Feature("Maximal itemsets", {"itemsets": "maximal"}),
        Feature("`node_support`", {"node_support": {root: workload.support / 2}}),
        Feature("`min_count`", {"min_support": 0, "min_count": workload.least_count(base)}),
        Feature("`ignore`", {"ignore": [best_seller]}),
        Feature("Constraints", {"antecedent": {"exclude_subtrees": [root]}, "consequent": {"levels": [0]}}),
        *(Feature(f"`{name}`", {name: value}) for name, value in ours.PRUNING.items()),
        Feature("Every measure", step=measure_all),
    ]


def report(workload: Workload):
    baskets = workload.baskets()
    base = round(len(baskets) / 1.02)
    messages = [message | {"ts": EPOCH + second} for second, message in enumerate(baskets.messages())]
    table = Table(workload.name, "Itemsets", "Rules", "First model", "Step", "Its rules")
    for feature in features(workload, baskets, base):
        first, miner = timed(
            lambda f=feature: ours.mine(workload, baskets.edges, messages[:base], **f.settings)
        )
        step, model = timed(feature.step, miner, messages[base:])
        deriving, rules = timed(lambda model=model: len(model.rules))
        table.row(
            feature.name, len(model.itemsets), rules, *(duration(t.seconds) for t in (first, step, deriving))
        )


def report_long_patterns(workload: Workload):
    baskets = workload.baskets()
    base = round(len(baskets) / 1.02)
    first, miner = timed(lambda: ours.mined(workload, baskets[:base], itemsets="maximal"))
    step, model = timed(ours.update, miner, baskets[base:].lists())
    table = Table(f"{workload.name}, no length limit", "Itemsets", "First model", "Step")
    table.row("Maximal itemsets", len(model.itemsets), duration(first.seconds), duration(step.seconds))


def run(quick: bool):
    print("Baskets are messages with ids and times. `tune` is timed among the commands.")
    small, large = Workload("groceries", True, 0.02), Workload("supermarket", True, 0.02)
    for workload in select([small] if quick else [small, large]):
        report(workload)
    for workload in select([Workload("chess", False, 0.6 if quick else 0.3, max_length=0)]):
        report_long_patterns(workload)
