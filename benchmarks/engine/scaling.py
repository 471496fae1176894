"""Histories past the memory limit and on workers: the figures of docs/scaling.md. It needs Linux."""

from dataclasses import replace
from statistics import median

from benchmarks.engine.scaling_case import MOVED_PRODUCTS, Case, Figures, measured
from benchmarks.harness.report import Table, duration, target, times

USUAL = Case(10_000_000, products=1_000_000, support=0.001, increment=100_000)
QUICK = Case(400_000, products=70_000, support=0.004, increment=5_000, updates=1)
LARGEST = replace(USUAL, baskets=50_000_000, memory_limit=1_000_000_000)


def size(count: float) -> str:
    return f"{count / 1e6:,.0f} MB" if count >= 1e7 else f"{count / 1e6:.2g} MB"


def label(case: Case) -> str:
    limit = f"memory_limit {size(case.memory_limit)}" if case.memory_limit else "no limit"
    return limit + f", {case.workers} worker{'s' * (case.workers > 1)}" * bool(case.workers)


def timings(cases) -> list[Figures]:
    """Measures each case. A case may be a function of the figures of the first."""
    columns = (
        "First mining",
        "Its CPU",
        "Increment",
        f"{MOVED_PRODUCTS} moves",
        "Miner's peak",
        "Workers hold",
    )
    table, results = Table("Set-up", "Baskets", "History", "Adding", *columns), []
    for case in cases:
        results.append(figures := measured(case(results[0]) if callable(case) else case))
        first, *increments, move = figures.steps
        seconds = first.seconds, first.cpu_seconds, median(step.seconds for step in increments), move.seconds
        memory = size(figures.peak_bytes), size(figures.worker_bytes) if figures.case.workers else "-"
        history = figures.case.baskets, size(figures.history_bytes), duration(figures.add_seconds)
        table.row(label(figures.case), *history, *map(duration, seconds), *memory)
    return results


def describe(case: Case):
    print(
        f"{case.baskets:,} generated baskets, {case.products:,} products, support {case.support}.",
        f"An increment is the median of {case.updates} of {case.increment:,} baskets, added and mined.",
    )


def traffic(results: list[Figures]):
    steps = "First mining", *(f"Increment {n + 1}" for n in range(results[0].case.updates)), "Moves"
    table = Table("Sent / received by the miner", *steps)
    for figures in results:
        table.row(label(figures.case), *(f"{size(s.sent)} / {size(s.received)}" for s in figures.steps))


def unit_costs(whole: Figures, limited: Figures, spread: Figures):
    table = Table("Cost", "A basket", "An item")
    for name, total, unit in (
        ("Adding", whole.add_seconds * 1e6, "µs"),
        ("First mining in memory, CPU", whole.steps[0].cpu_seconds * 1e6, "µs"),
        ("First mining past the limit, CPU", limited.steps[0].cpu_seconds * 1e6, "µs"),
        ("History in the miner", whole.history_bytes, "B"),
        ("Peak with no limit", whole.peak_bytes, "B"),
        ("History in Redis", whole.packed_bytes, "B"),
        ("History on workers", spread.worker_bytes, "B"),
    ):
        table.row(name, *(f"{total / count:.3g} {unit}" for count in (whole.case.baskets, whole.items)))
    rules = max(whole.rules, 1)
    print(
        f"\n{whole.items / whole.case.baskets:.1f} items a basket.",
        f"Loading the taxonomy: {whole.catalogue_bytes / whole.case.products:.0f} B a product at the peak.",
        f"{whole.itemsets:,} itemsets: {whole.state_bytes / whole.itemsets:.0f} B of state each.",
        f"{whole.rules:,} rules: {whole.derive_seconds / rules * 1e6:.1f} µs each to derive,",
        f"{whole.encode_seconds / rules * 1e6:.1f} µs to encode,",
        f"{whole.record_bytes / rules:.0f} B a record.",
    )


def run(quick: bool):
    case = QUICK if quick else USUAL
    describe(case)

    def with_a_fifth(workers):
        return lambda whole: replace(case, memory_limit=whole.history_bytes // 5, workers=workers)

    # What the miner needs whatever its history: the catalogue, the itemsets and one scan.
    short = replace(case, baskets=max(case.baskets // 10, QUICK.baskets // 2), memory_limit=1_000_000)
    *results, _ = timings([case, *map(with_a_fifth, (0, 1, 2)), short])
    whole, limited, one, two = results
    traffic([one, two])
    unit_costs(whole, limited, two)
    print(
        f"\nTwo workers beside one: {times(one.steps[0].seconds / two.steps[0].seconds)} in a first mining."
    )
    same = len({tuple(step.digest for step in figures.steps) for figures in results}) == 1
    peaks = f"peak {size(limited.peak_bytes)} beside {size(whole.peak_bytes)}"
    target("The same models from five times the memory limit, and from workers", peaks, same)


def run_largest(quick: bool):
    if quick:
        print("Left out of a quick run.")
        return
    describe(LARGEST)
    [figures] = timings([LARGEST])
    print(f"\n{figures.items:,} items, {figures.itemsets:,} itemsets and {figures.rules:,} rules.")
