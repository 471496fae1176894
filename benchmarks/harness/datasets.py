"""The data sets by name: public ones from beside the checkout, and generated ones."""

import csv
import gzip
import json
from functools import cache
from pathlib import Path

from benchmarks.harness.baskets import Baskets
from benchmarks.harness.generator import Shape, generate

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"

SUPERMARKET = {"baskets": 150_000, "items": 70_000, "levels": 4, "fanout": 9, "mean_size": 9.5}
GENERATED = {
    "synthetic_100k": Shape(100_000, items=5_000),
    "synthetic_100k_seed2": Shape(100_000, items=20_000, groups=50, fanout=8, drift=0.4, seed=2),
    "synthetic_1m": Shape(1_000_000, items=50_000),
    "synthetic_10m": Shape(10_000_000, items=100_000),
    "supermarket": Shape(**SUPERMARKET),
    "supermarket_seed3": Shape(**SUPERMARKET, seed=3),
}


def is_present(name: str) -> bool:
    return name in GENERATED or (DATA / name).exists()


@cache
def load(name: str) -> Baskets:
    if name in GENERATED:
        return generate(GENERATED[name])
    with gzip.open(DATA / name / "baskets.jsonl.gz") as lines:
        item_lists = [json.loads(line)["items"] for line in lines]
    taxonomy = DATA / name / "taxonomy.csv"
    rows = csv.DictReader(taxonomy.read_text("utf-8").splitlines()) if taxonomy.exists() else []
    return Baskets.of(item_lists, [(row["child"], row["parent"]) for row in rows])
