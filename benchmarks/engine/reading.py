"""Order lines into the miner: from a CSV, from a table, and from a CSV too large to hold."""

import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from typer.main import get_command

from benchmarks.harness.report import Table, duration, target, times
from benchmarks.harness.timing import timed
from stream_miner import Miner
from stream_miner.cli.app import app
from tests.deployment import PROGRAM

LINES = 1_500_000
COLUMNS = ["--basket-column", "order", "--item-column", "product"]
GIB = 2**30


def order_lines(seed: int = 0, words: bool = False, shuffled: bool = False) -> pa.Table:
    """Orders of ten lines on average, over 90,000 products whose sales follow Zipf's law."""
    chance = np.random.default_rng(seed)
    order = np.sort(chance.integers(0, LINES // 10, LINES)) + 31_000_000_000 + seed * LINES
    order = chance.permutation(order) if shuffled else order
    shares = 1 / np.arange(10, 90_010)
    product = pa.array(chance.choice(len(shares), LINES, p=shares / shares.sum()) * 7 + 800_000)
    if words:
        product = pc.binary_join_element_wise("Own brand product no.", product.cast(pa.string()), " ")
    quantity, cents = chance.integers(1, 5, LINES), chance.integers(1, 999, LINES)
    return pa.table({"order": order, "product": product, "quantity": quantity, "price": cents / 100})


def side_by_side(*works) -> list:
    """The best of five turns each."""
    turns = [[timed(work)[0] for work in works] for _ in range(5)]
    return [min(timings) for timings in zip(*turns, strict=True)]


def dictionary_code(table: pa.Table) -> list:
    return [table[name].dictionary_encode() for name in ("order", "product")]


def read_with_arrow(path: Path) -> list:
    """Only the two columns that are needed, as text, which ids are."""
    kinds = dict.fromkeys(("order", "product"), pa.string())
    only = pyarrow.csv.ConvertOptions(column_types=kinds, include_columns=list(kinds))
    return dictionary_code(pyarrow.csv.read_csv(path, convert_options=only))


def mine(command, path: Path) -> None:
    """The whole command, rules included, in a process that has started."""
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        assert not command.main(["mine", str(path), *COLUMNS], standalone_mode=False)


def add(table: pa.Table) -> None:
    Miner().add(table, basket_column="order", item_column="product")


def peak_bytes(*arguments) -> int:
    """Through a small process, because a child's peak includes that of its parent."""
    measure = (
        "import resource, subprocess, sys\n"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)\n"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return 1024 * int(
        subprocess.check_output([sys.executable, "-c", measure, *PROGRAM, *map(str, arguments)])
    )


def run(quick: bool):
    cases = {
        "Numbers": {},
        "Product names": {"words": True},
        "Product names, lines shuffled": {"words": True, "shuffled": True},
    }
    table = Table(f"{LINES:,} lines", "Work", "Ours", "Arrow", "Ratio", "Ratio of CPU time")
    command, ratios = get_command(app), []
    with TemporaryDirectory() as folder:
        path = Path(folder, "lines.csv")
        for name, options in cases.items():
            pyarrow.csv.write_csv(lines := order_lines(**options), path)
            for work, pair in {
                "`mine`, beside reading and coding": (
                    partial(mine, command, path),
                    partial(read_with_arrow, path),
                ),
                "`Miner.add`, beside coding": (partial(add, lines), partial(dictionary_code, lines)),
            }.items():
                ours, arrow = side_by_side(*pair)
                ratios.append(ratio := ours.seconds / arrow.seconds)
                cpu = times(ours.cpu_seconds / arrow.cpu_seconds)
                table.row(name, work, duration(ours.seconds), duration(arrow.seconds), times(ratio), cpu)
    worst = max(ratios[::2])
    target("`mine` on a CSV of lines (within 3 times Arrow)", f"at most {times(worst)}", worst <= 3)


def run_memory(quick: bool):
    """The file has only the two columns, so it holds as many lines as its size can."""
    size = 10**8 if quick else 10**9
    with TemporaryDirectory() as folder:
        path = Path(folder, "lines.csv")
        with path.open("wb") as file:
            while (written := file.tell()) < size:
                options = pyarrow.csv.WriteOptions(include_header=not written)
                pyarrow.csv.write_csv(order_lines(written // 10**7).select([0, 1]), file, options)
        timing, peak = timed(peak_bytes, "mine", path, *COLUMNS, "--memory-limit", "100MB")
    figure = f"{peak / GIB:.2f} GiB for {written / 1e9:.2f} GB, in {duration(timing.seconds)}"
    target("`mine --memory-limit 100MB` on a CSV of lines (under 1 GiB for 1 GB)", figure, peak < GIB)
