import csv
import io
import json
import subprocess
import sys

import pytest

from tests.data import DATA, baskets, data_path, edges
from tests.deployment import PROGRAM, environment
from tests.oracle import Oracle

REFERENCE = DATA / "reference_counts.csv"
REFERENCE_ROWS = list(csv.DictReader(REFERENCE.read_text().splitlines())) if REFERENCE.exists() else []


def sides(rules):
    return {f"{'+'.join(rule['antecedent'])} => {'+'.join(rule['consequent'])}" for rule in rules}


@pytest.mark.parametrize("row", REFERENCE_ROWS, ids=lambda row: "-".join(list(row.values())[:3]))
def test_counts_equal_those_of_arules(run, row):
    arguments = [data_path(f"{row['dataset']}/baskets.jsonl.gz"), "--max-length", 0, "--format", "jsonl"]
    if row["taxonomy"] != "none":
        arguments += ["--taxonomy", data_path(f"{row['dataset']}/taxonomy.csv")]
    result = run(
        "mine", *arguments, "--min-support", row["min_support"], "--min-confidence", row["min_confidence"]
    )
    assert len(result.stdout.splitlines()) == int(row["rules_single_consequent"])
    assert f" {int(row['itemsets']):,} frequent itemsets" in result.stderr


def test_the_published_rules_of_groceries_with_its_second_level(records):
    taxonomy = ["--taxonomy", data_path("groceries/source_hierarchy.csv"), "--levels", "level2,item"]
    settings = ["--min-support", 0.005, "--min-confidence", 0.8, "--max-length", 0]
    assert len(records(data_path("raw/groceries_ragged.csv"), *taxonomy, *settings)) == 838


def test_itemsets_and_rules_equal_the_oracle(records):
    oracle = Oracle(taxonomy=edges("groceries/taxonomy.csv"), min_support=0.05, max_consequent=2)
    oracle.add(baskets("groceries"))
    arguments = [data_path("groceries/baskets.jsonl.gz"), "--taxonomy", data_path("groceries/taxonomy.csv")]
    arguments += ["--min-support", 0.05, "--max-consequent", 2]
    itemsets = records(*arguments, "--show", "itemsets")
    assert {frozenset(each["items"]): each["count"] for each in itemsets} == oracle.itemsets()
    assert itemsets == sorted(
        itemsets, key=lambda each: (-each["count"], len(each["items"]), sorted(each["items"]))
    )
    rules = {
        (frozenset(r["antecedent"]), frozenset(r["consequent"])): r["count"] for r in records(*arguments)
    }
    assert rules == oracle.rules()


def test_the_table_has_a_line_for_each_rule_and_remarks_go_elsewhere(run, clothes):
    result = run("mine", *clothes, "--sort", "lift", "--measure", "jaccard", "--limit", 3)
    heading, _, *rows = (line.split() for line in result.stdout.splitlines())
    assert heading == ["If", "Then", "Count", "Support", "Confidence", "Lift", "Jaccard"]
    assert rows == [
        ["Boots", "Outerwear", "2", "33.33%", "100.0%", "2.00", "0.667"],
        ["Outerwear", "Boots", "2", "33.33%", "66.7%", "2.00", "0.667"],
        ["Boots", "Clothes", "2", "33.33%", "100.0%", "1.50", "0.5"],
    ]
    assert "first 3 of 4" in result.stderr
    assert "6 baskets, 10 frequent itemsets, 4 rules." in result.stderr


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--min-interest", 1.5], {"Outerwear => Boots", "Outerwear => Footwear", "Boots => Clothes"}),
        (["--min-lift", 2], {"Outerwear => Boots", "Boots => Outerwear"}),
        (["--only", "categories"], {"Outerwear => Footwear"}),
        (["--best-per-antecedent", 1], {"Outerwear => Boots", "Boots => Outerwear"}),
        (["--ignore", "Ski Pants"], set()),
        (["--min-count", 3], set()),
        (["--significance", 0.01], set()),
        (["--window-baskets", 3], set()),
        (["--memory-limit", "1MB", "--min-lift", 2], {"Outerwear => Boots", "Boots => Outerwear"}),
    ],
)
def test_flags_reach_the_miner(records, clothes, flags, expected):
    assert sides(records(*clothes, *flags)) == expected


def test_flags_outrank_the_environment_which_outranks_the_config(records, clothes, file, monkeypatch):
    config = file("shop.toml", "[mining]\nmin_lift = 9\nantecedent.exclude_nodes = ['Boots']\n")
    assert records(*clothes, "--config", config) == []
    monkeypatch.setenv("STREAM_MINER_MINING__MIN_LIFT", "2")
    assert sides(records(*clothes, "--config", config)) == {"Outerwear => Boots"}
    assert len(records(*clothes, "--config", config, "--min-lift", 0)) == 2


@pytest.mark.parametrize(
    ("show", "expected"),
    [
        ("itemsets", {"p", "q", "r", "pq", "pr"}),
        ("closed", {"p", "r", "pq", "pr"}),
        ("maximal", {"pq", "pr"}),
    ],
)
def test_kinds_of_itemset(records, file, show, expected):
    found = records(file("baskets.csv", "p,q\np,r\nr\nr\n"), "--min-support", 0.25, "--show", show)
    assert {"".join(each["items"]) for each in found} == expected


def test_messages_on_standard_input_correct_and_expire(run):
    messages = [
        {"items": ["old"], "ts": 100},
        {"id": 1, "items": ["wrong"], "ts": 200},
        {"id": 2, "items": ["gone"], "ts": 200},
        {"id": 1, "items": ["a"], "ts": 200},
        {"id": 1, "items": ["b"], "ts": 210, "append": True},
        {"id": 2, "deleted": True},
    ]
    arguments = ["-", "--window-seconds", 60, "--show", "maximal", "--format", "jsonl"]
    result = run("mine", *arguments, input="\n".join(map(json.dumps, messages)))
    assert json.loads(result.stdout) == {"items": ["a", "b"], "count": 1}


@pytest.mark.parametrize(
    ("flags", "remark"),
    [
        (["--max-length", 2], "max_length 2 cut the search short"),
        (["--min-confidence", 0.9, "--ignore", "c"], "min_confidence 0.9"),
        (["--min-support", 0.9], "Lower min_support"),
        (["--min-support", 0.9, "--show", "itemsets"], "Lower min_support"),
    ],
)
def test_it_says_what_limited_the_result(run, file, flags, remark):
    path = file("baskets.csv", "a,b,c\na\nb\n")
    assert remark in run("mine", path, *flags).stderr
    assert run("mine", path).stderr.splitlines()[1:] == ["3 baskets, 7 frequent itemsets, 9 rules."]


def test_it_warns_of_a_taxonomy_that_fits_no_item(run, clothes, file):
    assert "No item is in the taxonomy" in run("mine", file("other.csv", "a,b\n"), *clothes[1:]).stderr


@pytest.mark.parametrize(
    ("line", "flags", "cause"),
    [
        ('{"items": ["a"]}', ["--min-support", 5], "fraction"),
        ('{"items": ["a"]}', ["--min-support", 0], "min_count"),
        ('{"items": ["a"]}', ["--window-seconds", 5], "no `ts`"),
        ('{"items": ["a"]}', ["--sort", "charm"], "no measure 'charm'"),
        ('{"items": ["a"]}', ["--levels", "a,b"], "need --taxonomy"),
        ('{"items": ["a"]}', ["--taxonomy", "absent.csv"], "absent.csv: No such file"),
        ('{"items": [1.5]}', [], "baskets.jsonl: line 1"),
        (json.dumps({"items": list(range(40))}), ["--max-length", 0, "--max-itemsets", 1000], "max_itemsets"),
    ],
)
def test_an_error_is_one_line_and_no_result(run, file, line, flags, cause):
    result = run("mine", file("baskets.jsonl", line), *flags, status=1)
    assert (result.stdout, result.stderr.count("\n") - result.stderr.startswith("Read ")) == ("", 1)
    assert cause in result.stderr


def test_names_stay_text_in_a_terminal_and_in_a_spreadsheet(run, file):
    names = ["=1+1", "[red]:beer:", "\x1b[2Jx", "a;@SUM(1)", "00123"]
    path = file("baskets.jsonl", json.dumps({"items": names}))
    table = run("mine", path, "--max-length", 2).stdout
    assert "[red]:beer:" in table
    assert r"\x1b[2Jx" in table
    for show, column in (("rules", "antecedent"), ("itemsets", "items")):
        text = run("mine", path, "--max-length", 2, "--show", show, "--format", "csv").stdout
        assert {row[column] for row in csv.DictReader(io.StringIO(text))} >= {
            "{=1+1}",
            "{a;'@SUM(1)}",
            "{00123}",
        }


def test_csv_has_names_and_the_numbers_of_json(run, records, clothes, file):
    arguments = [
        clothes[0],
        "--taxonomy",
        file("names.csv", "id,name\nBoots,Wellies\n"),
        "--measure",
        "cosine",
    ]
    rows = list(csv.DictReader(io.StringIO(run("mine", *arguments, "--format", "csv").stdout)))
    assert (rows[0]["consequent"], rows[0]["consequent_names"], rows[0]["conviction"]) == (
        "{Boots}",
        "{Wellies}",
        "",
    )
    numbers = ("count", "support", "confidence", "lift", "leverage", "cosine")
    assert [[float(row[name]) for name in numbers] for row in rows] == [
        [rule[name] for name in numbers] for rule in records(*arguments)
    ]


def test_report(run, clothes, tmp_path):
    run("mine", *clothes, "--report", tmp_path / "rules.html")
    assert "<html" in (tmp_path / "rules.html").read_text("utf-8")


def test_a_closed_pipe_is_quiet_and_slow_libraries_stay_unloaded(file):
    path = file("baskets.csv", ",".join(f"café {number}" for number in range(30)))
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], "mine", path, "--format", "jsonl"]
    ascii_only = environment(LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    with path.with_name("errors").open("w+") as errors:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, env=ascii_only) as process:
            assert json.loads(process.stdout.readline())["antecedent"] == ["café 0"]
            process.stdout.close()
        errors.seek(0)
        lines = errors.readlines()
    assert process.returncode == 141
    assert [line for line in lines if not line.startswith(("import time:", "Read ", "Compiling"))] == []
    imported = {line.split()[-1] for line in lines}
    assert "numba" in imported
    assert imported.isdisjoint(
        {"pyarrow", "pandas", "pydantic_settings", "confluent_kafka", "redis", "fastapi"}
    )


@pytest.mark.parametrize("order", [1, -1])
def test_a_setting_covers_every_category_of_its_name(records, file, order):
    rows = ["Shop,Spirits,gin", "Shop,Snacks,nuts", "Bar,Spirits,rum"][::order]
    taxonomy = file("taxonomy.csv", "\n".join(["department,category,product", *rows]))
    config = file("config.toml", '[mining.consequent]\nexclude_subtrees = ["Spirits"]')
    baskets = file("baskets.jsonl", '{"items": ["gin", "rum", "nuts"]}')
    rules = records(baskets, "--taxonomy", taxonomy, "--config", config, "--only", "products")
    assert {node for rule in rules for node in rule["consequent"]} == {"nuts"}


@pytest.mark.parametrize("command", ["mine", "tune"])
def test_a_setting_that_matches_nothing_is_an_error(run, file, command):
    baskets = file("baskets.csv", "tea,bag\ntea,milk\ntea\n")
    run(command, baskets, "--ignore", "bag")
    assert "mining.ignore lists 'bags'" in run(command, baskets, "--ignore", "bags", status=1).stderr


def test_a_bug_keeps_its_traceback(run, file, monkeypatch):
    monkeypatch.setattr("stream_miner.files.basket_files.find_shape", lambda *_: int("a bug"))
    with pytest.raises(ValueError, match=r"^invalid literal"):
        run("mine", file("baskets.csv", "a,b\n"))


def test_large_baskets_can_be_left_out(run, file):
    baskets = file("baskets.csv", "a,b\na,b\na,b,c\n")
    assert run("mine", baskets, "--max-basket-size", 2).stderr.splitlines()[1].startswith("2 baskets")
