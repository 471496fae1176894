"""`count`, `explain` and `compare` on files."""

import json

import pytest

from tests.data import data_path
from tests.questions.shop import MESSAGES


@pytest.fixture
def shop(file):
    lines = [
        f"{order},{item},{message['ts']},{message['store']}"
        for order, message in enumerate(MESSAGES)
        for item in message["items"]
    ]
    orders = file("orders.csv", "\n".join(["order,sku,time,store", *lines]))
    taxonomy = file("taxonomy.csv", "child,parent,name\nstar,ornaments,Gold star\n")
    columns = "--basket-column", "order", "--item-column", "sku", "--time-column", "time"
    return [orders, *columns, "--taxonomy", taxonomy]


def test_count(run, shop):
    counted = run("count", *shop, "--item", "tree", "--item", "Gold star", "--where", "store=north")
    assert counted.stdout == "20 of 60 baskets (33.33%) hold Gold star + tree.\n"
    points = run(
        "count", *shop, "--item", "ornaments", "--by", "store", "--since", "2026-11", "--format", "jsonl"
    )
    assert [(each["key"], each["count"]) for each in map(json.loads, points.stdout.splitlines())] == [
        ("south", 40),
        ("north", 20),
    ]
    assert run("count", *shop, "--item", "tea", "--by", "month").stdout.split()[-4:] == [
        "2026-11-01",
        "30",
        "90",
        "33.33%",
    ]
    assert "No basket has store=east" in run("count", *shop, "--where", "store=east").stderr


def test_explain(run, shop):
    rule = "--antecedent", "tree", "--consequent", "star", "--min-support", 0.5
    assert "It would pass this test with min_support = 0.333" in run("explain", *shop, *rule).stdout
    assert run("explain", *shop, *rule, "--since", "2026-11").stdout.startswith("tree => Gold star holds.")


def test_mine_and_recommend_in_a_slice(run, records, shop):
    rules = records(*shop, "--where", "store=north", "--until", "2026-11", "--min-support", 0.5)
    assert [(rule["antecedent"], rule["count"], rule["baskets"]) for rule in rules] == [
        (["candle"], 20, 30),
        (["pumpkin"], 20, 30),
    ]
    offers = [
        run("recommend", *shop, "--item", "tree", bound, "2026-11").stdout for bound in ("--since", "--until")
    ]
    assert ["Gold star" in text for text in offers] == [True, False]


def test_compare(run, shop):
    rising, falling = run("compare", *shop, "--before", "2026-10", "--after", "2026-11").stdout.split(
        "Falling"
    )
    assert ("0.0%→66.7%*" in rising, "pumpkin" in rising, falling.count("pumpkin")) == (True, False, 1)
    lines = run("compare", *shop, "--after", "store=north", "--format", "jsonl").stdout.splitlines()
    assert {(each["before"]["baskets"], each["after"]["baskets"]) for each in map(json.loads, lines)} == {
        (180, 60)
    }


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["count", "FILE", "--item", "taa"], "'taa' is unknown"),
        (["count", "FILE", "--where", "shop=1"], "'shop'"),
        (["count", "FILE", "--by", "month"], "--time-column"),
        (["compare", "FILE", "--before", "2026-10"], "--time-column"),
        (["compare", "FILE"], "--last week"),
        (["count"], "--config"),
    ],
)
def test_refusals(run, file, arguments, words):
    baskets = file("baskets.jsonl", '{"items": ["tea"]}\n')
    assert words in run(*(baskets if each == "FILE" else each for each in arguments), status=1).stderr


def test_the_readmes_november_of_online_retail_is_about_christmas(run):
    files = (
        data_path("online_retail/baskets.jsonl.gz"),
        "--taxonomy",
        data_path("online_retail/item_names.csv"),
    )
    rising = run("compare", *files, "--before", "2011-10", "--after", "2011-11", "--show", "rising").stdout
    assert sum("CHRISTMAS" in line for line in rising.splitlines()) >= 3


def test_a_table_falls_back_to_pairs_and_a_format_for_programs_does_not(run, file):
    baskets = file("baskets.jsonl", json.dumps({"items": list("abcdefghij"), "ts": "2026-11-05"}))
    arguments = "compare", baskets, "--last", "day", "--max-itemsets", 100
    assert "Only pairs" in run(*arguments).stderr
    assert "max_length" in run(*arguments, "--format", "jsonl", status=1).stderr
