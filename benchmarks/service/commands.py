"""Commands from launch to exit, with the compiled kernels cached: the best of three runs."""

from benchmarks.harness.datasets import DATA, is_present
from benchmarks.harness.report import Table, duration, target
from benchmarks.harness.timing import timed
from tests.deployment import run_program

# A command, its data set, whether with the taxonomy, and its options.
LARGER = [
    ("mine", "groceries", True, []),
    ("mine", "foodmart", True, ["--min-support", "0.004", "--format", "jsonl"]),
    ("mine", "retail", False, ["--min-support", "0.0001", "--format", "jsonl"]),
    ("tune", "groceries", False, []),
    ("tune", "fruithut", False, []),
]


def seconds_of(*arguments) -> float:
    runs = [timed(run_program, *arguments) for _ in range(3)]
    for _, process in runs:
        process.check_returncode()
    return min(timing.seconds for timing, _ in runs)


def on_data(table: Table, command: str, dataset: str, taxonomy: bool, options: list[str]) -> float:
    files = [DATA / dataset / "baskets.jsonl.gz", *["--taxonomy", DATA / dataset / "taxonomy.csv"] * taxonomy]
    seconds = seconds_of(command, *files, *options)
    table.row(f"`{' '.join([command, *options])}` on {dataset}{'+taxonomy' * taxonomy}", duration(seconds))
    return seconds


def run(quick: bool):
    helping = seconds_of("--help")
    target("`--help` (under 0.3 s)", duration(helping), helping < 0.3)
    if is_present("groceries"):
        table = Table("Command", "Time")
        mining = on_data(table, "mine", "groceries", False, [])
        for job in [] if quick else LARGER:
            on_data(table, *job)
        target("`mine` on Groceries (under 1.5 s)", duration(mining), mining < 1.5)
