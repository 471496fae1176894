import gzip
import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream_miner.errors import InputError
from stream_miner.mining.batch import NO_TIME, Batch
from tests.data import baskets, data_path
from tests.files.reading import read_baskets

BASKETS = [
    {"milk", "bread", "00123"},
    {"milk"},
    {"bread", "tea, green"},
    {"00123", "milk"},
    {"bread", "milk"},
]
COLUMNS = {"basket_column": "order", "item_column": "item"}
LINES = (
    'order,item,price\n7,milk,1.5\n7,bread,2.5\n8,milk,1.5\n9,bread,2.5\n9,"tea, green",3.5\n'
    "10,00123,0.5\n10,milk,1.5\n11,bread,2.5\n7,00123,0.5\n11,milk,1.5\n11,milk,1.5\n"
)
ROWS = 'milk,bread,00123\nmilk\nbread,"tea, green"\n00123,milk\nbread,milk\n'
PADDED = 'milk,bread,00123\nmilk,,\nbread,"tea, green",\n00123,milk,\nbread,milk,\n'
NUMBERED = "".join(f"{number},{row}\n" for number, row in enumerate(PADDED.splitlines()))
ONE_HOT = 'milk,bread,00123,"tea, green"\n1,1,1,0\n1,0,0,0\n0,1,0,1\n1,0,1,0\n1,1,0,0\n'
FLAG_ROWS = ONE_HOT.splitlines()

TABLES = {
    "rows": (ROWS, {}),
    "padded": (PADDED, {}),
    "padded under slot names": ("Item 1,Item 2,Item 3\n" + PADDED, {}),
    "numbered": (NUMBERED, {}),
    "numbered, as pandas writes it": (",0,1,2\n" + NUMBERED, {}),
    "counted": ("Item(s),Item 1,Item 2,Item 3\n" + "".join(f"3,{row}\n" for row in PADDED.splitlines()), {}),
    "lines": (LINES, COLUMNS),
    "one-hot": (ONE_HOT, {}),
    "one-hot with row labels": (
        "".join(f"{id},{row}\n" for id, row in zip("#abcde", FLAG_ROWS, strict=True)),
        {},
    ),
    "one-hot with ticks": (
        f"{FLAG_ROWS[0]}\n" + "\n".join(FLAG_ROWS[1:]).replace("0", "").replace("1", "x"),
        {},
    ),
}


def separated_by(separator):
    return lambda text: text.replace(",", separator).replace(f"tea{separator} green", "tea, green")


SAVINGS = {
    "clean": lambda text: text,
    "semicolons": separated_by(";"),
    "tabs": separated_by("\t"),
    "spaces after commas": separated_by(", "),
    "spaces around cells": lambda text: text.replace("milk", " milk\N{NO-BREAK SPACE}"),
    "byte-order mark": lambda text: "\N{BOM}" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "empty rows": lambda text: text.replace("\n", "\n\n", 2) + "\n  \n,,\n",
    "a comma after each row": lambda text: text.replace("\n", ",\n"),
    "Excel's hint": lambda text: "sep=;\n" + separated_by(";")(text),
}


@pytest.fixture
def batches(tmp_path):
    def read(content, name="baskets.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_baskets(tmp_path / name, **options))

    return read


@pytest.fixture
def read(batches):
    return lambda *arguments, **options: sets(batches(*arguments, **options))


def sets(batches):
    return [set(items) for batch in batches for items in batch.item_lists() if items]


@pytest.mark.parametrize("table", TABLES)
def test_every_layout_gives_the_same_baskets_however_it_is_saved(read, table):
    text, options = TABLES[table]
    results = {name: read(save(text), **options) for name, save in SAVINGS.items()}
    assert results == dict.fromkeys(SAVINGS, BASKETS)


@pytest.mark.parametrize("table", ["padded under slot names", "numbered", "lines", "one-hot"])
def test_a_title_is_skipped_where_the_table_shows_its_start(read, table):
    text, options = TABLES[table]
    assert read("Spring sales\nExported:,2026-05-01\n\n" + text, **options) == BASKETS


def test_a_header_may_differ_in_case_and_spacing_and_be_repeated(read):
    header, *lines = LINES.replace("order,item", "Order No ,ITEM").splitlines(keepends=True)
    text = "".join([header, *lines[:4], header, *lines[4:]])
    assert read(text, basket_column="order_no", item_column="item") == BASKETS


def test_decimal_commas_do_not_hide_semicolons(read):
    assert read(separated_by(";")(LINES).replace(".5", ",5"), **COLUMNS) == BASKETS


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n" * 7 + "z\n" * 93,
        "1,2,5\n2,4\n2,3\n1,2,4\n1,3\n1\n0,1\n",
        "whole milk\nwhole milk\nrye bread\n",
        "".join(f"milk,rare{number}\n" for number in range(30)) + "milk\ntea\n",
        "item1,item2\nitem1\nitem3\n",
        "a,b\nx\ny\nx,y\n",
        "milk,bread\n" * 3,
        "Shirt\nJacket,Boots\nSki Pants,Boots\nShoes\n",
        "US,NA\nNA,DE\nDE\n",
    ],
)
def test_small_files_of_baskets_are_not_taken_for_another_layout(read, text):
    assert read(text) == [set(line.split(",")) for line in text.splitlines()]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (LINES, {}, ": --basket-column order --item-column item"),
        ("Bon;Artikel\n1;Milch\n1;Brot\n2;Milch\n", {}, ": --basket-column Bon --item-column Artikel"),
        ("order_id,sku\nx,milk\nx,bread\ny,milk\n", {}, ": --basket-column order_id --item-column sku"),
        ("A1,milk\nA1,bread\nA2,milk\nA3,tea\n", {}, ": --basket-column 1 --item-column 2 --no-header"),
        ("milk,bread\nmilk,bread\nbeer,chips\n", {}, "equally long"),
        ("order,item\n7,milk\n7,tea\n", {"item_column": "item"}, "--basket-column NAME"),
        ("milk,tea\n" + "".join(f"{n % 2},{n % 3 % 2},{n}\n" for n in range(6)), {}, "equally long"),
        ("p,x,n,p\ne,y,t,f\ne,x,n,f\n", {}, "--layout attributes --no-header"),
        (LINES, {"basket_column": "order"}, ": --item-column item"),
        (
            LINES,
            COLUMNS | {"item_column": "sku"},
            "no column is called 'sku'. The columns are 'order', 'item'",
        ),
        (LINES, COLUMNS | {"item_column": "order"}, "a column of their own"),
        (LINES, COLUMNS | {"sheet": "May"}, "not a workbook"),
        ('{"items": []}', {"layout": "jsonl", "header": False}, "--header does not apply"),
        (LINES + ",milk,1\n", COLUMNS, "a line of 'milk' has nothing in column 'order'"),
        (LINES + "12,tea, black,1\n", COLUMNS, "line 13 has over 3 cells"),
        (LINES.replace("8,milk", '8,"milk'), COLUMNS, "a quote is unclosed"),
        (LINES, COLUMNS | {"drop": ["price"]}, "COLUMN=TEXT"),
        ("Spring offers\n\n" + ROWS, {}, "--skip-lines 2"),
        ("Sales 2026\n" + ROWS, {}, "--skip-lines 1"),
        ("".join(f"T{n}00,milk{',tea' * (n % 2)}\n" for n in range(9)), {}, "--layout numbered-rows"),
        ("1,5\n2,5,7\n3,6\n", {}, "--layout numbered-rows"),
        ("a,b;c\nd;e,f\n", {}, "if it is semicolons: --delimiter ';'"),
        (ONE_HOT.replace("1,0,0,0", "some,0,0,0"), {"layout": "one-hot"}, "column 'milk' holds 'some'"),
        ('"a,b"\n"b,c"\n', {}, "--item-separator"),
        ('order,item\n1,"a,b"\n2,"b,c"\n', COLUMNS, "--item-separator"),
        (ROWS, {"drop": ["item=milk"]}, "no column is called 'item'"),
        ("café,thé\n".encode("cp1252"), {}, "--encoding"),
        (ROWS, {"encoding": "morse"}, "'morse' is not known"),
        (gzip.compress(ROWS.encode(), mtime=0)[:-12], {}, "cut off"),
        (b"PK\x03\x04", {}, "cannot be read as a workbook"),
        ("\n", {}, "empty"),
    ],
)
def test_a_doubtful_or_broken_file_is_refused_with_its_cause(read, content, options, message):
    with pytest.raises(InputError, match=r"baskets\.csv: ") as refusal:
        read(content, **options)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("Spring offers\n\n" + ROWS, {"skip_lines": 2}, BASKETS),
        ("1,5\n2,5\n", {"layout": "rows"}, [{"1", "5"}, {"2", "5"}]),
        ("T100,milk\nT200,tea\n", {"layout": "numbered-rows"}, [{"milk"}, {"tea"}]),
        ('"a, b"\n"b"\n', {"item_separator": ","}, [{"a", "b"}, {"b"}]),
        ('Items\n"a, b"\n"b"\n', {"item_separator": ","}, [{"a", "b"}, {"b"}]),
        ('"a, b"\n', {"item_separator": ""}, [{"a, b"}]),
        ('order,item\n1,"a; b"\n2,b\n1,c\n', COLUMNS | {"item_separator": ";"}, [{"a", "b", "c"}, {"b"}]),
        ('day,item\n1,"a; b"\n1,b\n', {"item_column": "item", "item_separator": ";"}, [{"a", "b"}, {"b"}]),
        ("a,b;c\n", {"delimiter": ";"}, [{"a,b", "c"}]),
        ("café,thé\n".encode("cp1252"), {"encoding": "cp1252"}, [{"café", "thé"}]),
        ("café\tthé\n".encode("utf-16"), {"encoding": "utf-16"}, [{"café", "thé"}]),
        ("a b\nb\n", {"layout": "fimi"}, [{"a", "b"}, {"b"}]),
        (
            LINES,
            COLUMNS | {"drop": ["order=1*", "ITEM=bread"]},
            [{"milk", "00123"}, {"milk"}, {"tea, green"}],
        ),
    ],
)
def test_options_settle_what_a_file_leaves_open(read, content, options, expected):
    assert read(content, **options) == expected


def test_fimi_text(read):
    assert read("@ITEM=1=tea, green\n1 2 007 \n\n2 3\n", "baskets.txt") == [{"1", "2", "007"}, {"2", "3"}]
    assert read("@CONVERTED_FROM_TEXT\na b\n", "baskets.dat") == [{"a", "b"}]
    with pytest.raises(InputError, match="--layout fimi"):
        read("whole milk\nrye bread\n", "baskets.txt")


@pytest.mark.parametrize(("text", "options"), [TABLES["rows"], TABLES["lines"]])
def test_gzipped_standard_input(monkeypatch, text, options):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(text.encode()))))
    assert sets(read_baskets("-", **options)) == BASKETS


def test_json_lines_are_read_in_batches_and_a_fault_names_its_line(batches):
    line = '{"items": ["%s"]}\n' % ("x" * 1000)
    sizes = [len(batch) for batch in batches("\N{BOM}" + line * 5000, "baskets")]
    assert sum(sizes) == 5000 > max(sizes)
    with pytest.raises(InputError, match=r"(?i)line 5002"):
        batches(line * 5000 + '\n{"items": "milk"}\n', "baskets.jsonl")


def test_lines_of_a_basket_are_joined_across_a_long_file(batches):
    lines = "".join(f"{number % 50_000},item {number // 50_000},{number}\n" for number in range(100_000))
    (batch,) = batches("order,item,when\n" + lines, time_column="when", **COLUMNS)
    assert batch.item_lists() == [["item 0", "item 1"]] * 50_000
    assert batch.ids.tolist() == list(map(str, range(50_000)))
    assert batch.times.tolist() == list(range(50_000_000, 100_000_000, 1000))


@pytest.mark.parametrize(
    ("written", "time_format"),
    [
        ("2026-05-13T09:30:00Z", None),
        ("2026-05-13 11:30:00+02:00", None),
        ("2026-05-13 09:30", None),
        ("1778664600", None),
        ("1778664600000", None),
        ("5/13/2026 9:30", None),
        ("13.05.2026 09:30:00", None),
        ("13 May 2026 9:30 AM", None),
        ("09h30 13/5/26", "%Hh%M %d/%m/%y"),
    ],
)
def test_times(batches, written, time_format):
    (batch,) = batches(
        f"order,item,at\n1,a,{written}\n2,a,\n", time_column="at", time_format=time_format, **COLUMNS
    )
    assert batch.times.tolist() == [1_778_664_600_000, NO_TIME]


@pytest.mark.parametrize(
    ("written", "message"),
    [("05/01/2026", "day or month first"), ("46143.4", "spreadsheet"), ("noon", "'noon'")],
)
def test_doubtful_times_are_refused(batches, written, message):
    with pytest.raises(InputError, match=f"(?s){message}.*--time-format"):
        batches(f"order,item,at\n1,a,{written}\n", time_column="at", **COLUMNS)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"order": [1, 2, 1], "item": ["007", "b", "b"], "price": [0.5, 1.5, 1.5]}, COLUMNS),
        ({"id": ["x", "y"], "items": [["007", "b"], ["b"]]}, {}),
        ({"007": [True, False], "b": [True, True]}, {}),
    ],
)
def test_parquet(tmp_path, columns, options):
    pq.write_table(pa.table(columns), tmp_path / "baskets.parquet", row_group_size=1)
    assert sets(read_baskets(tmp_path / "baskets.parquet", **options)) == [{"007", "b"}, {"b"}]


@pytest.mark.parametrize(
    ("name", "columns", "basket_count", "item_count"),
    [
        ("market_basket_padded", (), 7501, 119),
        ("basket_onehot", (), 999, 16),
        ("bread_basket_long", ("Transaction", "Item", "Date"), 9531, 95),
        ("online_retail_invoices_2days", ("InvoiceNo", "StockCode", "InvoiceDate"), 310, 1608),
    ],
)
def test_published_files(name, columns, basket_count, item_count):
    path = data_path(f"raw/{name}.csv")
    options = dict(zip(("basket_column", "item_column", "time_column"), columns, strict=False))
    found = sets(read_baskets(path, **options))
    assert (len(found), len(set().union(*found))) == (basket_count, item_count)
    if columns:
        with pytest.raises(InputError, match=f": --basket-column {columns[0]} --item-column {columns[1]}"):
            next(read_baskets(path))


def test_ragged_groceries_equal_the_converted_set():
    assert sets(read_baskets(data_path("raw/groceries_ragged.csv"))) == list(map(set, baskets("groceries")))


@pytest.mark.parametrize(
    ("column", "values", "cause"),
    [
        ("time", [[1]], "column 'time' cannot be read"),
        ("time", pa.array([2**62], pa.duration("s")), "column 'time': .* must be ISO 8601"),
        ("kind", [{"a": 1}], "column 'kind' cannot be read"),
        ("item", pa.array([b"\xff"]).view(pa.string()), "Parquet data is damaged"),
    ],
)
def test_an_unsuitable_parquet_column_is_refused(tmp_path, column, values, cause):
    table = pa.table({"order": ["7"], "item": ["tea"], "time": [None], "kind": ["sale"]} | {column: values})
    pq.write_table(table, tmp_path / "lines")
    with pytest.raises(InputError, match=cause):
        list(read_baskets(tmp_path / "lines", time_column="time", drop=["kind=refund"], **COLUMNS))


def test_damaged_parquet_is_read_or_refused(tmp_path):
    chance, path, refusals = random.Random(1), tmp_path / "lines", 0
    pq.write_table(pa.table({"order": list("7789"), "item": list("abca")}), path, compression="zstd")
    whole = path.read_bytes()
    for position in chance.sample(range(4, len(whole)), 100):
        path.write_bytes(whole[:position] + chance.randbytes(1) + whole[position + 1 :])
        try:
            list(read_baskets(path, **COLUMNS))
        except InputError:
            refusals += 1
    assert refusals > 10


@pytest.mark.parametrize("in_memory", [1 << 30, 2000])
def test_scattered_lines_meet_in_the_order_of_the_file_whatever_stays_in_memory(
    batches, monkeypatch, in_memory
):
    monkeypatch.setattr("stream_miner.files.grouping.BYTES_IN_MEMORY", in_memory)
    monkeypatch.setattr("stream_miner.files.delimited.BLOCK_CHARACTERS", 900)
    chance, expected = random.Random(1), {}
    lines = [
        (chance.randrange(300), chance.choice("abcdefg"), chance.randrange(10**9, 2 * 10**9))
        for _ in range(900)
    ]
    for order, item, time in lines:
        items, latest, _ = expected.get(str(order), (set(), 0, None))
        expected[str(order)] = {*items, item}, max(latest, time * 1000), str(order % 7)
    notes = ["", "", "", '"two\nlines"'] * 50 + [""] * 700
    rows = (
        f"{order},{item},{time},{order % 7},{note}\n"
        for (order, item, time), note in zip(lines, notes, strict=True)
    )
    batch = Batch.join(
        batches("order,item,at,store,note\n" + "".join(rows), time_column="at", labels=["store"], **COLUMNS)
    )
    found = zip(
        map(set, batch.item_lists()), batch.times.tolist(), batch.labels["store"].tolist(), strict=True
    )
    assert list(zip(batch.ids.tolist(), found, strict=True)) == list(expected.items())


def test_a_late_date_settles_the_order_of_day_and_month_for_the_whole_file(batches, monkeypatch):
    monkeypatch.setattr("stream_miner.files.delimited.BLOCK_CHARACTERS", 100)
    text = "order,item,at\n" + "".join(f"{n},a,01/05/2026\n" for n in range(50)) + "50,a,13/05/2026\n"
    (batch,) = batches(text, time_column="at", **COLUMNS)
    assert batch.times[0] == 1_777_593_600_000


def test_a_key_of_several_columns_keeps_its_cells_apart(batches):
    (batch,) = batches(
        "a,b,item\nx|y,z,milk\nx,y|z,tea\nx|y,z,jam\n", basket_column=["a", "b"], item_column="item"
    )
    assert (batch.ids.tolist(), batch.item_lists()) == ([r"x\|y|z", r"x|y\|z"], [["milk", "jam"], ["tea"]])


def test_several_item_columns(read):
    text = "order,main,price,side\n1,soup,4.50,rye\n2,pie,6.00,NA\n1,tea,2.00,\n"
    assert read(text, basket_column="order", item_column=["main", 4]) == [{"soup", "rye", "tea"}, {"pie"}]
    assert read(text, item_column=["main", "side"]) == [{"soup", "rye"}, {"pie"}, {"tea"}]


def test_a_label_may_stand_on_one_line_of_a_basket_but_not_differ(batches):
    text = "order,item,store\n1,a,\n1,b,12\n2,a,\n"
    assert batches(text, labels=["store"], **COLUMNS)[0].labels["store"].tolist() == ["12", None]
    with pytest.raises(InputError, match="basket '1' differ in column 'store'"):
        batches(text + "1,c,13\n", labels=["store"], **COLUMNS)


@pytest.mark.parametrize(
    ("attributes", "data", "options", "expected"),
    [
        (["'a b' { t}", "c { t}", "total { low, high} % low < 100"], "t,?,low", {}, {"a b", "total=low"}),
        (["a {f,t}", "b {f,t}", "c {t}", "d {t}"], "{1 t, 2 t}", {}, {"b", "c"}),
        (
            ["sky {sunny,'a, b'}", "wind {yes,no}", "soil {wet,dry}"],
            "'a, b',no,?",
            {},
            {"sky=a, b", "wind=no"},
        ),
        (["a {y,n}", "b {y,n}"], "y,n", {"layout": "attributes"}, {"a=y", "b=n"}),
        (["a numeric", "b REAL"], "0,2.5", {"layout": "one-hot"}, {"b"}),
    ],
)
def test_arff(read, attributes, data, options, expected):
    header = "".join(f"@ATTRIBUTE {each}\n" for each in attributes)
    assert read(f"% A shop\n\n@RELATION my shop\n{header}@DATA\n{data}\n", "data", **options) == [expected]


@pytest.mark.parametrize(
    "text", ['[\n ["a", 7],\n {"items": ["b"]}\n]', '["a", 7]\n\n["b"]\n', "['a', 7]\n['b']\n"]
)
def test_lists_of_items_as_text(read, text):
    assert read(text, "baskets.txt") == [{"a", "7"}, {"b"}]


def test_dense_fimi_text_is_read_and_pairs_of_numbers_are_refused(read):
    assert read("1 3 5 7 9\n2 3 6 7 9\n1 4 5 8 9\n", "chess.dat")[1] == set("23679")
    with pytest.raises(InputError, match="--delimiter ' ' --basket-column order --item-column item"):
        read("order item\n1 5\n1 7\n2 5\n", "pairs.txt")
    with pytest.raises(InputError, match="--delimiter ' ' --basket-column 1 --item-column 2"):
        read("1 5\n1 7\n2 5\n", "pairs.dat")
