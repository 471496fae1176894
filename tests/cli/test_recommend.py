import io
import json

import pytest
from pyarrow import parquet

from tests.clients.recordings import COMPACTED, ReplayTopics


@pytest.fixture
def suggested(run):
    return lambda *arguments: [
        json.loads(line) for line in run("recommend", *arguments, "--format", "jsonl").stdout.splitlines()
    ]


@pytest.fixture
def shop(file):
    baskets = 6 * ["penne,pesto,basil"] + 3 * ["penne,pesto"] + 20 * ["milk"] + ["fusilli"]
    taxonomy = file("taxonomy.csv", "child,parent\npenne,Pasta\nfusilli,Pasta\npesto,Sauce\n")
    return [file("baskets.csv", "\n".join(baskets)), "--layout", "rows", "--taxonomy", taxonomy]


def items(rows):
    return [row["item"] for row in rows]


def test_suggestions_for_one_basket(run, suggested, shop, file):
    result = run("recommend", *shop, "--item", "penne", "--item", "yak")
    assert result.stdout.splitlines()[2].split()[:2] == ["pesto", "penne"]
    assert "'yak'" in result.stderr

    penne = *shop, "--item", "penne"
    assert items(suggested(*penne, "--exclude", "Sauce", "--fill")) == ["basil", "milk"]
    assert items(suggested(*penne, "--weights", file("margins.csv", "sku,margin\nbasil,9\n"))) == [
        "basil",
        "pesto",
    ]
    assert items(suggested(*penne, "--only", "categories")) == ["Sauce"]
    assert "--fill" in run("recommend", *penne, "--min-lift", 50).stderr


def test_a_table_for_every_product_and_for_a_file_of_baskets(run, suggested, shop, file):
    table = parquet.read_table(io.BytesIO(run("recommend", *shop, "--format", "parquet").stdout_bytes))
    borrowed = [(row["product"], row["item"]) for row in table.to_pylist() if row["kind"] == "borrowed"]
    assert borrowed == [("fusilli", "pesto"), ("fusilli", "basil")]

    lines = [{"id": "a", "items": ["penne"]}, {"items": ["basil", "pesto"]}]
    lines.append({"id": "a", "items": ["pesto"], "append": True})
    carts = file("carts.jsonl", "\n".join(map(json.dumps, lines)))
    history = file("history.jsonl", 3 * '{"items": ["penne", "pesto", "basil"]}\n{"items": ["milk"]}\n')
    found = {row["item"]: row["basket"] for row in suggested(history, "--for", carts)}
    assert (found.keys(), found["basil"]) == ({"basil", "penne"}, "a")


def test_without_a_file_the_deployment_answers(apache_kafka, suggested, file):
    topics = ReplayTopics(apache_kafka).create()
    topics.replay(COMPACTED)
    kafka = f'[kafka]\nbootstrap_servers = "{apache_kafka.address}"\nrules_topic = "{topics.rules}"\n'
    assert "scone" in items(suggested("--config", file("miner.toml", kafka), "--item", "matcha"))


def test_mistakes_are_named(run, shop, file):
    weights = file("margins.csv", "basil,9\npesto,high\n")
    assert "margins.csv:2" in run("recommend", *shop, "--weights", weights, status=1).stderr
    assert "not both" in run("recommend", *shop, "--item", "a", "--for", weights, status=1).stderr
    assert "Too few baskets" in run("evaluate", file("few.jsonl", '{"items": ["a"]}'), status=1).stderr


def test_evaluate_mines_the_older_baskets_by_time_whatever_their_order(run, file):
    older = 10 * [["tea", "cup"]] + 5 * [["jam", "bun"]] + 21 * [["milk"]]
    newest = 3 * [["tea", "cup"]] + [["new", "newer"]]
    messages = [{"items": items, "ts": 1_700_000_000 + second} for second, items in enumerate(older + newest)]
    baskets = file("baskets.jsonl", "\n".join(map(json.dumps, reversed(messages))))

    lines = run("evaluate", baskets, "--limit", 1, "--format", "jsonl").stdout.splitlines()
    rules, best_sellers, *pairs = map(json.loads, lines)
    shares = {"hit_rate": 0.75, "hit_rate_unfilled": 0.75, "recall": 0.75, "coverage": 0.8, "best_sellers": 1}
    assert rules.items() >= (shares | {"method": "rules", "trials": 4}).items()
    assert all(each.items() >= shares.items() for each in pairs)
    assert (best_sellers["hit_rate"], best_sellers["coverage"], best_sellers["variety"]) == (0, 1, 0.2)
    assert "75.0%" in run("evaluate", baskets, "--limit", 1).stdout
