"""What is done with rules: choosing highlights, and writing them for other tools."""

from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from benchmarks.harness import datasets, ours
from benchmarks.harness.report import Table, duration, target, times
from benchmarks.harness.timing import best_timed
from benchmarks.harness.workloads import Workload
from stream_miner import Miner
from stream_miner.cli.result_flags import OutputFlags
from stream_miner.cli.results import write_rules
from stream_miner.mining.rules.filters import RuleFilter
from stream_miner.mining.rules.highlights import highlight_rows
from stream_miner.mining.rules.view import RULE_MEASURES, SIDES
from stream_miner.publishing.encoding import rule_lines

SHOPS = ("groceries", "fruithut", "online_retail")


def many_rules(quick: bool):
    workload = Workload("supermarket", True, 0.02 if quick else 0.004)
    rules = ours.mined(workload, workload.baskets(), min_confidence=0.1).update().rules
    print(f"\n{workload.name} at confidence 0.1 has {len(rules):,} rules.")
    return rules


def timed_afresh(work, rules):
    """Each call gets a table that has not been sorted or scored."""
    return best_timed(work, lambda: [replace(rules)])[0]


def run_highlights(quick: bool):
    table, lifts = Table("Data, with `cross-sell`", "Rules", "Median lift: highlights", "By confidence"), []
    for name in filter(datasets.is_present, SHOPS[: 1 if quick else None]):
        baskets = datasets.load(name)
        model = ours.update(Miner(baskets.edges, recipe="cross-sell"), baskets.lists())
        chosen, first = (
            median(rule.lift for rule in rules) for rules in (model.highlights(), model.rules[:20])
        )
        table.row(name, len(model.rules), f"{chosen:.1f}", f"{first:.1f}")
        lifts.append(chosen)
    if lifts:
        target(
            "The first twenty highlights have a median lift of 4", f"lowest {min(lifts):.1f}", min(lifts) >= 4
        )

    rules, table = many_rules(quick), Table("Twenty highlights", "First call", "Later calls")
    for name, filters in {"Of all rules": RuleFilter(), "Across the roots": RuleFilter(across=0)}.items():
        choose = partial(highlight_rows, limit=20, filters=filters)
        choose(rules)
        table.row(
            name,
            *(
                duration(each.seconds)
                for each in (timed_afresh(choose, rules), best_timed(partial(choose, rules))[0])
            ),
        )


def run_exports(quick: bool):
    rules = many_rules(quick)
    print(
        "Each side writes the same columns to a file. Ours starts from the unsorted rules, and sorts them, "
        "works out the measures and looks up the texts. The baseline starts from the finished table. "
        "Arrow writes no JSON, so Polars stands in."
    )
    table, ratios = Table("Format", "Ours", "Rules a second", "Baseline", "Ratio", "Once sorted"), {}
    with TemporaryDirectory() as folder:
        path = Path(folder) / "rules"
        for form, write_theirs in baselines(rules).items():
            write = partial(write_ours, form, path)
            write(rules)
            seconds, once_sorted = (
                timed_afresh(write, rules).seconds,
                best_timed(partial(write, rules))[0].seconds,
            )
            theirs = best_timed(partial(write_theirs, path))[0].seconds
            ratios[form] = seconds / theirs
            rate = round(len(rules) / seconds)
            table.row(
                form,
                duration(seconds),
                rate,
                duration(theirs),
                times(ratios[form]),
                times(once_sorted / theirs),
            )
    figure = ", ".join(f"{form} {times(ratio)}" for form, ratio in ratios.items())
    target("Rules are written within 3 times Arrow's own writer", figure, max(ratios.values()) <= 3)


def baselines(rules) -> dict:
    whole = rules.to_arrow()
    cells = {side: pc.binary_join(whole[side], ", ") for side in SIDES}
    flat = pa.table(cells | {name: whole[name] for name in ("count", *RULE_MEASURES)})
    fields = pl.read_ndjson(rule_lines(rules.take([0]))).columns
    # A list of names stands for the object of names, and `count` for the numbers of versions.
    others = {
        "names": pl.concat_list(*SIDES, "antecedent_names", "consequent_names"),
        "version": pl.col("count"),
        "since": pl.col("count"),
    }
    records = pl.from_arrow(whole).with_columns(**others).select(fields)
    return {
        "arrow": partial(write_arrow_file, whole),
        "parquet": partial(pa.parquet.write_table, whole),
        "csv": partial(pa.csv.write_csv, flat),
        "jsonl": records.write_ndjson,
    }


def write_ours(form: str, path: Path, rules):
    if form == "arrow":
        write_arrow_file(rules.to_arrow(), path)
    else:
        with path.open("w") as file, redirect_stdout(file):
            write_rules(rules, RuleFilter(), "rules", OutputFlags(form))


def write_arrow_file(table: pa.Table, path: Path):
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table)
