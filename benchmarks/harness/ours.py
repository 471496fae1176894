"""Stream Miner's side, through the public `Miner`, from lists of strings."""

from benchmarks.harness.agreement import Digest, check_agreement, digest_of_model
from benchmarks.harness.baskets import Baskets
from benchmarks.harness.timing import timed
from benchmarks.harness.workloads import Workload
from stream_miner import Miner

PRUNING = {
    "min_lift": 2,
    "drop_redundant": True,
    "min_interest": 1.1,
    "significance": 0.05,
    "best_per_antecedent": 3,
}


def update(miner: Miner, messages: list):
    miner.add(messages)
    model = miner.update()
    len(model.itemsets.table)  # It is built on first use, and the peers build all of theirs.
    return model


def mine(workload: Workload, edges, messages: list, **settings) -> Miner:
    """A first mining."""
    settings = {"min_support": workload.support, "max_length": workload.max_length} | settings
    miner = Miner(taxonomy=edges, **settings)
    update(miner, messages)
    return miner


def mined(workload: Workload, baskets: Baskets, **settings) -> Miner:
    return mine(workload, baskets.edges, baskets.lists(), **settings)


def timed_updates(miner: Miner, increments):
    """The seconds that each increment took to add and mine, and the model after each."""
    results = [timed(update, miner, increment.lists()) for increment in increments]
    return [timing.seconds for timing, _ in results], [model for _, model in results]


def timed_change(miner: Miner, changes: list[dict], messages=()):
    def change():
        miner.change(changes)
        return update(miner, messages)

    timing, model = timed(change)
    return timing.seconds, model


def check(baskets: Baskets, model, expected: Digest):
    check_agreement({"Stream Miner": digest_of_model(baskets, model), "the peers": expected})


def warm_up():
    """Loads or compiles the kernels, which is a cost of start-up and not of mining."""
    workload = Workload("synthetic_100k", True, 0.02)
    baskets = workload.baskets()[:6_000]
    strategies = {"strategy": "idte2"}, {"strategy": "idte"}, {"itemsets": "maximal"}
    for settings in (*strategies, {"window_baskets": 4_000}, PRUNING):
        miner = mined(workload, baskets[:4_000], **settings)
        timed_change(miner, baskets.moved(0.01)[1], baskets[4_000:5_000].messages())
        corrections = [message | {"append": True} for message in baskets[:50].messages(first_id=25)]
        len(update(miner, baskets[:50].messages() + corrections).rules)
        miner.add(baskets[5_000:].lists())
        miner.estimate().recommend(baskets[:1].lists()[0])
    # Updates of a long history look back at old baskets, whose type depends on the number of items.
    for dataset, settings in (("synthetic_100k", {"window_baskets": 60_000}), ("supermarket", {})):
        workload = Workload(dataset, False, 0.0005)
        baskets = workload.baskets()
        increments = (baskets[start : start + 5_000] for start in range(60_000, len(baskets), 5_000))
        timed_updates(mined(workload, baskets[:60_000], **settings), increments)
