"""The public data sets beside the checkout. A test that needs one is skipped where they are absent."""

import csv
import gzip
import json
from functools import cache
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def data_path(name):
    if not (DATA / name).exists():
        pytest.skip(f"../shared/data/{name} is absent")
    return DATA / name


@cache
def messages(dataset):
    with gzip.open(data_path(f"{dataset}/baskets.jsonl.gz"), "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def baskets(dataset):
    return [message["items"] for message in messages(dataset)]


def edges(name):
    """The (child, parent) pairs of a file such as `foodmart/taxonomy.csv`."""
    with data_path(name).open(encoding="utf-8", newline="") as lines:
        return [(row["child"], row["parent"]) for row in csv.DictReader(lines)]
