"""What `mine` and `rules` print: highlights, filters and formats."""

import csv
import io
import json

import pyarrow.parquet
import pytest

from tests.publishing.shops import Publisher, clothes_shop
from tests.reader.test_client import Topics


@pytest.fixture
def shop(file):
    """Sixty rules that end in bread, and one pair worth knowing."""
    baskets = "".join(f"p{number},bread\n" for number in range(60)) * 20 + "ribs,sauce\n" * 30 + "sauce\n" * 5
    return [file("baskets.csv", baskets), "--layout", "rows"]


def parquet_rows(result):
    return pyarrow.parquet.read_table(io.BytesIO(result.stdout_bytes)).to_pylist()


def test_a_table_that_cannot_hold_all_rules_shows_the_highlights(run, records, shop):
    def rows(*flags):
        return run("mine", *shop, *flags).stdout.splitlines()[2:]

    assert [row.split()[:2] for row in rows()] == [["ribs", "sauce"]]
    assert "highlights of 62 rules" in run("mine", *shop).stderr
    assert len(rows("--show", "rules")) == len(rows("--sort", "lift")) == 50
    assert len(rows("--limit", 0)) == len(rows("--limit", 62)) == len(records(*shop)) == 62
    assert len(rows("--consequent", "bread")) == 50
    assert "No highlights" in run("mine", *shop, "--consequent", "bread").stderr


def test_highlights_have_their_sentence_in_every_format(run, records, shop):
    arguments = [*shop, "--show", "highlights", "--measure", "cosine"]
    (record,) = records(*arguments)
    sentence = record.pop("sentence")
    assert sentence.startswith("Baskets with ribs hold sauce 35 times")
    assert record in records(*shop, "--measure", "cosine")
    assert sentence in run("mine", *arguments).stdout
    (row,) = csv.DictReader(io.StringIO(run("mine", *arguments, "--format", "csv").stdout))
    assert (row["sentence"], float(row["cosine"])) == (sentence, record["cosine"])
    assert parquet_rows(run("mine", *arguments, "--format", "parquet"))[0]["sentence"] == sentence


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--antecedent", "Footwear"], {"Boots Outerwear", "Boots Clothes"}),
        (["--consequent", "Boots", "--consequent", "Outerwear"], {"Outerwear Boots", "Boots Outerwear"}),
        (["--level", 1, "--across", 0], {"Outerwear Boots", "Boots Outerwear"}),
        (["--length", 3], set()),
    ],
)
def test_filters_are_flags(records, clothes, flags, expected):
    assert {
        " ".join(rule["antecedent"] + rule["consequent"]) for rule in records(*clothes, *flags)
    } == expected


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--antecedent", "Bots"], "'Bots'"),
        (["--length", 1], "length"),
        (["--show", "itemsets", "--across", 0], "apply to rules"),
    ],
)
def test_an_impossible_flag_is_an_error(run, clothes, flags, cause):
    assert cause in run("mine", *clothes, *flags, status=1).stderr


@pytest.mark.parametrize("flags", [["--sort", "lift", "--limit", 3], ["--show", "itemsets"], ["--length", 3]])
def test_parquet_has_the_rows_of_json_lines(run, records, clothes, flags):
    rows = parquet_rows(run("mine", *clothes, *flags, "--format", "parquet"))
    for row, record in zip(rows, records(*clothes, *flags), strict=True):
        shared = record.keys() - {"names", "version", "since", "conviction"}
        assert {name: row[name] for name in shared} == {name: record[name] for name in shared}


def test_rules_writes_what_a_deployment_has_published(run, apache_kafka, file):
    topics, model = Topics(apache_kafka), clothes_shop().update()
    settings = f'[kafka]\nbootstrap_servers = "{topics.address}"\nrules_topic = "{topics.rules}"\n'
    command = ["rules", "--config", file("config.toml", settings + 'client = {"client.id" = "export"}')]
    assert "No model has been published" in run(*command, status=1).stderr

    topics.send_all(Publisher().publish(model))
    result = run(*command, "--format", "parquet")
    assert parquet_rows(result) == model.rules.to_arrow().to_pylist()
    assert "Version 1: 4 rules from 6 baskets, exact." in result.stderr
    line = run(*command, "--format", "jsonl", "--antecedent", "Footwear", "--min-lift", 2).stdout
    assert json.loads(line)["consequent"] == ["outerwear"]
