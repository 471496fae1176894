"""Questions to a long history: counts beside DuckDB's SQL, and mining a slice beside mining all."""

from datetime import UTC, datetime
from functools import partial
from statistics import median

import duckdb
import numpy as np
import pyarrow as pa

from benchmarks.harness.datasets import load
from benchmarks.harness.report import Table, duration, ratio_target, target
from benchmarks.harness.timing import best_timed, timed
from stream_miner import Miner
from stream_miner.mining.batch import Batch
from stream_miner.mining.compiler.kernels import THREADS

STORES, REGIONS = 457, 10
FIRST_MS = int(datetime(2026, 1, 1, tzinfo=UTC).timestamp()) * 1000
DAY_MS = 86_400_000
QUESTIONS = 15
SUPPORTS = 0.02, 0.005
# The label that has one value, and the length in days.
SLICES = {
    "A store": ("store", None),
    "A region": ("region", None),
    "A month": (None, 30),
    "A store's month": ("store", 30),
}

# The tables that DuckDB may hold the extended baskets in, and how a pair is counted in each.
_JOIN = "SELECT count(*) FROM {0} JOIN (SELECT basket FROM {0} WHERE node = {{1}} AND {{2}}) USING (basket) "
LAYOUTS = {
    "Lists": "SELECT count(*) FROM lists WHERE {2} AND contains(nodes, {0}) AND contains(nodes, {1})",
    "Lines by time": _JOIN.format("lines") + "WHERE node = {0} AND {2}",
    "Lines by node": _JOIN.format("by_node") + "WHERE node = {0} AND {2}",
}


class Chain:
    """A year of baskets in time order, each from a random store, in a miner and in DuckDB."""

    def __init__(self, dataset: str):
        self.baskets, self.random = load(dataset), np.random.default_rng(0)
        size = len(self.baskets)
        stamps = FIRST_MS + np.arange(size) * (365 * DAY_MS // size)
        stores = self.random.integers(STORES, size=size)
        labels = {"store": stores, "region": stores % REGIONS}
        self.miner = Miner(self.baskets.edges, labels=list(labels))
        batch = Batch.of(self.baskets.lists(), times=stamps)
        self.miner.add(batch.with_labels({name: column.tolist() for name, column in labels.items()}))

        self.extended = extended = self.baskets.extended()
        nodes = pa.ListArray.from_arrays(extended.indptr, extended.indices.astype(np.int32))
        columns = {name: column.astype(np.int16) for name, column in labels.items()}
        self.sql = duckdb.connect(config={"threads": THREADS})
        self.sql.register(
            "given",
            pa.table({"basket": np.arange(size, dtype=np.int32), "ts": stamps, "nodes": nodes} | columns),
        )
        self.sql.execute(
            "SET enable_progress_bar = false;"
            "CREATE TABLE lists AS FROM given;"
            "CREATE TABLE lines AS SELECT * EXCLUDE nodes, unnest(nodes) AS node FROM lists;"
            "CREATE TABLE by_node AS FROM lines ORDER BY node, basket"
        )

    def ask_sql(self, query: str) -> int:
        return self.sql.execute(query).fetchone()[0]

    def ids(self, nodes: list[int]) -> list[str]:
        return [self.baskets.names[node] for node in nodes]

    def pair(self) -> list[int]:
        """Two nodes of a random basket, so common products and categories come up as often as they sell."""
        while len(nodes := self.extended[[self.random.integers(len(self.baskets))]].indices) < 2:
            pass
        return self.random.choice(nodes, 2, replace=False).tolist()

    def slice(self, label: str | None, days: int | None) -> tuple[dict, str]:
        """A random one, as keywords and as SQL."""
        keywords, conditions = {}, []
        if label:
            value = int(self.random.integers({"store": STORES, "region": REGIONS}[label]))
            keywords["where"] = {label: value}
            conditions.append(f"{label} = {value}")
        if days:
            since = FIRST_MS + int(self.random.integers(365 - days)) * DAY_MS
            keywords |= {"since": since, "until": since + days * DAY_MS}
            conditions.append(f"ts >= {since} AND ts < {keywords['until']}")
        return keywords, " AND ".join(conditions)


def count_beside_sql(chain: Chain):
    table, ratios = (
        Table("Slice", "Ours", "In the slice last asked", *LAYOUTS),
        {name: [] for name in LAYOUTS},
    )
    for name, shape in SLICES.items():
        asked = [(chain.pair(), *chain.slice(*shape)) for _ in range(QUESTIONS)]
        ours, following = [], []
        for pair, part, _ in asked:
            ours.append(timed(partial(chain.miner.count, chain.ids(pair), **part)))
            following.append(timed(partial(chain.miner.count, chain.ids(chain.pair()), **part)))
        medians = [_median_seconds(ours), _median_seconds(following)]
        for layout, sql in LAYOUTS.items():
            theirs = [timed(chain.ask_sql, sql.format(*pair, where)) for pair, _, where in asked]
            if [count for _, count in theirs] != [count for _, count in ours]:
                raise AssertionError(f"The counts differ from those of {sql}")
            medians.append(_median_seconds(theirs))
            ratios[layout].append(medians[-1] / medians[0])
        table.row(name, *map(duration, medians))
    for layout in LAYOUTS:
        ratio_target(f"A count in a slice, against DuckDB's {layout.lower()}", ratios[layout], 10)


def _median_seconds(timings: list) -> float:
    return median(timing.seconds for timing, _ in timings)


def mine_slices(chain: Chain):
    def seconds(support: float, **part) -> float:
        def mine() -> int:
            return len(chain.miner.mine(min_support=support, **part).rules)

        def forget_masks() -> tuple:
            chain.miner.count([], where={"store": 0})
            return ()

        return best_timed(mine, forget_masks)[0].seconds

    table, shares = Table("Support", "All", "A region", "Share", "36 days", "Share"), []
    for support in SUPPORTS:
        seconds(support)
        whole = seconds(support)
        tenths = [seconds(support, **chain.slice(*shape)[0]) for shape in (("region", None), (None, 36))]
        shares += [tenth / whole for tenth in tenths]
        table.row(
            support,
            duration(whole),
            *(cell for tenth in tenths for cell in (duration(tenth), f"{tenth / whole:.0%}")),
        )
    target(
        "Mining a tenth, as a share of mining all (at most 20%)",
        f"{max(shares):.0%} at worst",
        max(shares) <= 0.2,
    )


def other_questions(chain: Chain):
    miner, ids = chain.miner, chain.ids(chain.pair())
    table = Table("Question", "Time")
    for name, ask in {
        "A pair by day": lambda: miner.series(ids, "day"),
        f"A pair by {STORES} stores": lambda: miner.series(ids, "store"),
        "Explaining a rule": lambda: miner.explain(ids[:1], ids[1:]),
        "The last month against the one before": lambda: miner.compare(last="month", min_support=SUPPORTS[0]),
        "A region against all": lambda: miner.compare({}, {"where": {"region": 1}}, min_support=SUPPORTS[0]),
    }.items():
        ask()
        table.row(name, duration(best_timed(ask)[0].seconds))


def run(quick: bool):
    chain = Chain("synthetic_100k" if quick else "synthetic_1m")
    print(
        f"{len(chain.baskets):,} generated baskets with their taxonomy. DuckDB {duckdb.__version__} has "
        f"{THREADS} threads, and holds them in memory, extended and as integers. Each count is of a new "
        f"random pair in a new random slice: the median of {QUESTIONS}. It favours us that DuckDB's time "
        "includes planning, and that ours leaves out the first count, which builds the index."
    )
    first, _ = timed(chain.miner.count, chain.baskets.names[:1])
    print(f"That first count took {duration(first.seconds)}.")
    count_beside_sql(chain)
    mine_slices(chain)
    other_questions(chain)
