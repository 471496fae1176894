"""Files of kinds that are easily misread, as their owners would try them."""

import json
import shlex
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

FILES = {
    "lists.csv": "ticket,goods\nK1,\"['ale', 'pork pie']\"\nK2,\"['pork pie', 'ale']\"\nK3,['nuts']\n",
    "braces.csv": 'ticket,goods\nK1,"{ale,""pork pie""}"\nK2,"{pork pie,ale}"\nK3,{nuts}\n',
    "few_joined.csv": 'ticket,goods\nK1,"ale, nuts"\nK2,ale\nK3,pie\nK4,nuts\nK5,pie\n',
    "repeated.csv": 'ticket,goods\nK1,"ale,nuts"\nK1,"ale,nuts"\nK2,"pie,ale"\nK2,"pie,ale"\n',
    "visits.csv": "customer,day,product\n5,2025-01-06,ale\n5,2025-01-06,pie\n"
    "6,2025-01-06,ale\n5,2025-01-07,nuts\n",
    "newest.csv": "ticket,at,goods\n3,2025-07-01,cider\n2,2025-06-01,cider\n1,2025-01-01,stout\n",
    "blanks.csv": "ticket,title,goods\n1,Ale,\n1,Pie,p-1\n2,Ale,\n3,Nuts,\n",
    "refunds.csv": "ticket,goods,kind\n1,ale,Sale\n2,ale,Sale\n3,ale,Void\n",
    "quantities.csv": "ale,pie,nuts\n3,0,0\n1,2,0\n0,0,6\n",
    "gaps.csv": "ale,pie,nuts\n3,,\n1,2,\n,,6\n",
    "pub.arff": "@relation pub\n@attribute ale {t}\n@attribute 'pork pie' {t}\n@data\nt,?\nt,t\n",
    "cars.csv": "paint,seats\nred,black\nblack,red\nblack,black\nred,black\nblack,red\n",
    "readers.csv": "reader,book\nida,Emma\nida,Dune\njo,Emma\nkit,Emma\n",
    "bare_lines.csv": "1,1,40\n1,2,50\n2,1,40\n3,2,40\n3,1,60\n",
    "bare_flags.csv": "1,0,0\n1,1,0\n0,1,1\n",
    "padded.csv": '"V1","V2"\n"ale",NA\n"ale","pie"\n"nuts",NA\n',
    "dated.csv": "6.1.2025,ale\n6.1.2025,ale,pie\n7.1.2025,nuts,ale,pie\n",
    "unquoted.csv": "TID,Items\nK1,ale,pie\nK2,ale\nK3,nuts,ale,pie\n",
    "single.txt": "b1 ale\nb1 pie\nb2 ale\n",
    "utility.txt": "4 5:7:3 4\n4:2:2\n",
    "named.txt": "@CONVERTED_FROM_TEXT\n@ITEM=4=ale\n@ITEM=5=stout, dry\n4 5\n5\n",
    "numbers.txt": "4,90\n5,90\n",
    "array.json": '[["ale", "pie"], ["ale"]]',
    "pub.csv": "ale,pie\nale\nstout,pie\n",
    "shopify.txt": "# Format: {GID} : {Name}\n\ngid://shopify/TaxonomyCategory/q    : Bar\n"
    "gid://shopify/TaxonomyCategory/q-1  : Bar > Beer, Cider\n",
    "by_id.csv": "ticket,goods\n1,21\n2,23\n",
    "woo.csv": "ID,SKU,Name,Categories,Parent\n21,ale,Ale,Bar > Beer,\n"
    "22,pie,Pie,Bar > Food,\n23,pie-l,Big pie,,pie\n",
    "two_paths.csv": 'sku,category\nale,"Bar > Beer, Offers > Friday"\npie,Bar > Food\nstout,Bar > Beer\n',
    "cased.csv": "aisle,product\nBeer,Ale\nBeer,STOUT\nFood,pie\n",
    "by_number.csv": "ticket,goods\n1,1\n1,2\n2,2\n",
    "numeric.csv": "product_id,product_name,aisle_id,department_id\n1,Ale,2,2\n2,Pie,1,2\n",
    "aisles.csv": "aisle_id,aisle\n1,Pastry\n2,Beer\n",
    "departments.csv": "id,name\n2,Bar\n",
    "namesakes.csv": "department,category,product\nShop,Beer,ale\nBar,Beer,stout\nBar,Food,pie\n",
    "no_beer.toml": '[mining.consequent]\nexclude_subtrees = ["Beer"]\nonly = "products"\n',
    "stores.csv": "ticket,goods,store\n1,ale,12\n1,pie,12\n2,ale,13\n",
}
L = "--basket-column ticket --item-column goods"
PAIRS = {"ale": 2, "pork pie": 2, "nuts": 1}
MARKS = {"ale": 2, "pie": 1, "nuts": 1}
PUB = {"ale": 2, "pie": 2, "stout": 1}


@pytest.fixture(autouse=True)
def _in_a_folder_of_the_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text, "utf-8")


@pytest.fixture
def counts(records):
    def of(command):
        found = records(*shlex.split(command), "--show", "itemsets", "--max-length", 1)
        return {each["items"][0]: each["count"] for each in found}

    return of


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (f"lists.csv {L}", PAIRS),
        (f"braces.csv {L}", PAIRS),
        (f"newest.csv {L} --time-column at --window-baskets 2", {"cider": 2}),
        (f"newest.csv {L} --time-column at --since 2025-06-01", {"cider": 2}),
        (f"newest.csv {L} --time-column at --until 2025-06-01", {"stout": 1}),
        (f"stores.csv {L} --where store=12", {"ale": 1, "pie": 1}),
        ("quantities.csv", MARKS),
        ("gaps.csv", MARKS),
        ("pub.arff", {"ale": 2, "pork pie": 1}),
        (
            "cars.csv --layout attributes",
            {"paint=red": 2, "paint=black": 3, "seats=red": 2, "seats=black": 3},
        ),
        ("bare_lines.csv --basket-column 1 --item-column 3", {"40": 3, "50": 1, "60": 1}),
        ("padded.csv", MARKS),
        ("utility.txt", {"4": 2, "5": 1}),
        ("named.txt --taxonomy numbers.txt", {"4": 1, "5": 2, "90": 2}),
        ("array.json", {"ale": 2, "pie": 1}),
        (
            f"by_number.csv {L} --taxonomy numeric.csv",
            {"1": 1, "2": 2, "aisle 1": 2, "aisle 2": 1, "department 2": 2},
        ),
    ],
)
def test_what_can_mean_one_thing_is_read(counts, command, expected):
    assert counts(command) == expected


@pytest.mark.parametrize(
    ("command", "results"),
    [
        ("lists.csv", [PAIRS]),
        ("few_joined.csv", [{"ale": 2, "nuts": 2, "pie": 2}]),
        (
            f"few_joined.csv {L}",
            [{"ale": 2, "nuts": 2, "pie": 2}, {"ale, nuts": 1, "ale": 1, "nuts": 1, "pie": 2}],
        ),
        (f"repeated.csv {L}", [MARKS, {"ale,nuts": 1, "pie,ale": 1}]),
        ("visits.csv", [MARKS, MARKS]),
        (
            "readers.csv",
            [
                {"Emma": 3, "Dune": 1},
                {"book=Emma": 3, "book=Dune": 1, "reader=ida": 2, "reader=jo": 1, "reader=kit": 1},
            ],
        ),
        (
            "cars.csv",
            [
                {"red": 1, "black": 2},
                {"paint=red": 2, "paint=black": 3, "seats=red": 2, "seats=black": 3},
                {"red": 4, "black": 5},
                {"red": 4, "black": 5, "paint": 1, "seats": 1},
            ],
        ),
        (
            "bare_lines.csv",
            [
                {"40": 3, "50": 1, "60": 1},
                {"1": 3, "2": 2},
                {"1=1": 2, "1=2": 1, "1=3": 2, "2=1": 3, "2=2": 2, "3=40": 3, "3=50": 1, "3=60": 1},
                {"1": 4, "2": 3, "3": 2, "40": 3, "50": 1, "60": 1},
            ],
        ),
        ("bare_flags.csv", [{"1": 2, "2": 2, "3": 1}]),
        ("dated.csv", [{"ale": 3, "pie": 2, "nuts": 1}]),
        ("unquoted.csv", [{"ale": 3, "pie": 2, "nuts": 1}]),
        ("single.txt", [{"ale": 2, "pie": 1}]),
        (
            f"by_id.csv {L} --taxonomy woo.csv",
            [{"21": 1, "23": 1, "Bar": 2, "Beer": 1, "Food": 1}, {"21": 1, "23": 1}],
        ),
        (
            "pub.csv --taxonomy two_paths.csv",
            [
                PUB | {"Bar": 3, "Beer": 3, "Food": 2, "Offers": 2, "Friday": 2},
                PUB | {"Bar": 3, "Beer": 1, "Food": 2, "Beer, Offers": 2, "Friday": 2},
            ],
        ),
    ],
)
def test_anything_else_is_refused_and_each_remedy_does_what_it_says(run, counts, command, results):
    _, *lines = run("mine", *shlex.split(command), status=1).stderr.splitlines()
    assert [counts(f"{command} {line.rpartition(': ')[2]}") for line in lines] == results


@pytest.mark.parametrize(
    ("command", "remark"),
    [
        (
            "visits.csv --basket-column customer --basket-column day --item-column product",
            "Read visits.csv as a line per item (items in 'product'; baskets in 'customer', 'day'): "
            "3 baskets of 3 items. The first: 'ale', 'pie'\n",
        ),
        (f"blanks.csv {L}", "1 basket of 1 item. The first: 'p-1'\nWarning: 3 of 4 lines have no item."),
        (
            f"refunds.csv {L} --drop kind=void",
            "'kind=void' dropped nothing. It differs from 'Void' in letter case.",
        ),
        ("pub.csv --taxonomy shopify.txt", "No item is in the taxonomy (missing: 'ale', 'pie', 'stout')."),
        ("pub.csv --taxonomy cased.csv", "2 of 3 items are not in the taxonomy"),
        (
            "pub.csv --taxonomy cased.csv",
            "only in letter case, spacing or Unicode form: 'ale' and 'Ale'; 'stout'",
        ),
    ],
)
@pytest.mark.parametrize("program", ["mine", "send --dry-run", "tune --support 0.5"])
def test_each_command_says_what_it_read(run, program, command, remark):
    assert remark in run(*shlex.split(f"{program} {command}")).stderr


def test_a_period_needs_times(run):
    assert "--time-column" in run("mine", *f"newest.csv {L} --since 2025-06-01".split(), status=1).stderr


def test_a_count_window_without_times_says_what_it_goes_by(run):
    assert "--time-column" in run("mine", *shlex.split(f"newest.csv {L} --window-baskets 2")).stderr


@pytest.mark.parametrize("option", ["--taxonomy", "--time-column", "--min-support"])
def test_an_option_given_twice_is_refused(run, option):
    assert f"{option} is given 2 times" in run("mine", "pub.csv", option, 1, option, 0, status=1).stderr


def changes(run, command):
    lines = run("send", "--dry-run", *shlex.split(command)).stdout.splitlines()
    return {each["id"]: (each.get("name"), each.get("parent")) for each in map(json.loads, lines)}


def test_shopify_ids_and_names(run):
    top = "gid://shopify/TaxonomyCategory/q"
    assert changes(run, "--taxonomy shopify.txt") == {top: ("Bar", []), f"{top}-1": ("Beer, Cider", [top])}


def test_spmf_names_are_shown_and_sent(run, records):
    assert records("named.txt")[0]["names"] == {"4": "ale", "5": "stout, dry"}
    assert changes(run, "named.txt") == {"4": ("ale", None), "5": ("stout, dry", None)}


def test_numeric_levels_take_names_from_other_files(run):
    assert changes(
        run, "--taxonomy numeric.csv --taxonomy-names aisles.csv --taxonomy-names departments.csv"
    ) == {
        "department 2": ("Bar", []),
        "aisle 1": ("Pastry", ["department 2"]),
        "aisle 2": ("Beer", ["department 2"]),
        "1": ("Ale", ["aisle 2"]),
        "2": ("Pie", ["aisle 1"]),
    }


def test_a_setting_covers_namesakes(records):
    rules = records("pub.csv", "--taxonomy", "namesakes.csv", "--config", "no_beer.toml")
    assert {node for rule in rules for node in rule["consequent"]} == {"pie"}


def test_a_workbook_holds_baskets_and_their_taxonomy(run, counts):
    sheets = {
        "Sales": [
            ["May"],
            [],
            ["ticket", "goods", "at"],
            [2, 71053, datetime(2026, 5, 2)],
            [1, "ale\xa0", datetime(2026, 5, 1, 9)],
        ],
        "Empty": [],
        "Range": [["product", "aisle"], [71053, "Lamps"], ["ale", "Beer"]],
    }
    with xlsxwriter.Workbook("pub.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    remedies = run("mine", "pub.xlsx", status=1).stderr.splitlines()[1:]
    assert [line.rpartition(": ")[2] for line in remedies] == ["--sheet Sales", "--sheet Range"]
    assert "--taxonomy-sheet Range" in run("mine", "pub.csv", "--taxonomy", "pub.xlsx", status=1).stderr
    command = f"pub.xlsx --sheet Sales {L} --taxonomy pub.xlsx --taxonomy-sheet Range"
    assert counts(command) == {"71053": 1, "ale": 1, "Lamps": 1, "Beer": 1}
    assert counts(f"{command} --time-column at --window-baskets 1") == {"71053": 1, "Lamps": 1}


def test_a_parquet_taxonomy(counts):
    pq.write_table(pa.table({"id": [4, 5, 90], "parent_id": [90, 90, None]}), "edges.parquet")
    assert counts("utility.txt --taxonomy edges.parquet") == {"4": 2, "5": 1, "90": 2}


def test_labels_are_sent(run, deployment):
    deployment.configure(mining={"labels": ["store"]})
    deployment.create_topics()
    run("send", "stores.csv", *L.split(), "--config", deployment.config)
    sent = (json.loads(record.value()) for record in deployment.records(deployment.transactions_topic))
    assert {each["id"]: each["store"] for each in sent} == {"1": "12", "2": "13"}
