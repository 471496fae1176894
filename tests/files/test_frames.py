from datetime import UTC, date, datetime
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from stream_miner.errors import InputError
from stream_miner.mining.batch import APPEND, DELETE, NO_TIME, PUT
from tests.files.reading import batch_of_frame

MAY_FIRST_MS = 1_777_593_600_000
DAY_MS = 86_400_000


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame, pa.table], ids=["pandas", "polars", "arrow"])
def frame(request):
    return request.param


def test_a_line_per_item(frame):
    lines = {"Order": [7, 8, 7, 9], "Item": ["007", " tea ", "tea", None], "price": [0.5] * 4}
    batch = batch_of_frame(frame(lines), "order", "item")
    assert batch.item_lists() == [["007", "tea"], ["tea"], []]
    assert batch.ids.tolist() == ["7", "8", "9"]


@pytest.mark.parametrize(
    "day",
    [
        lambda n: datetime(2026, 5, n),
        lambda n: datetime(2026, 5, n, tzinfo=UTC),
        lambda n: date(2026, 5, n),
        lambda n: f"2026-05-0{n}",
        lambda n: (MAY_FIRST_MS + (n - 1) * DAY_MS) // 1000,
    ],
)
def test_a_basket_has_the_time_of_its_latest_line(frame, day):
    lines = {"order": [1, 1, 2, 3], "item": ["a"] * 4, "at": [day(2), day(1), day(1), None]}
    times = batch_of_frame(frame(lines), "order", "item", "at").times
    assert times.tolist() == [MAY_FIRST_MS + DAY_MS, MAY_FIRST_MS, NO_TIME]


def test_a_column_of_lists(frame):
    batch = batch_of_frame(frame({"shop": ["x"] * 3, "bought": [[2**53 + 1, 7], None, [7]]}))
    assert batch.item_lists() == [[str(2**53 + 1), "7"], [], ["7"]]
    assert batch.ids.tolist() == ["", "", ""]


def test_a_table_of_messages_means_what_they_do(frame):
    messages = {
        "id": ["a", "a", "a"],
        "items": [["x"], ["y"], None],
        "ts": ["2026-05-01T00:00:00Z", None, None],
        "append": [None, True, None],
        "deleted": [None, None, True],
    }
    batch = batch_of_frame(frame(messages))
    assert batch.actions.tolist() == [PUT, APPEND, DELETE]
    assert (batch.ids.tolist(), batch.times[0]) == (["a"] * 3, MAY_FIRST_MS)


@pytest.mark.parametrize("kind", [bool, int, float])
def test_one_hot(frame, kind):
    columns = {"order": ["p", "q", "r"], "milk": [kind(1), kind(0), None], "tea": [kind(1), kind(0), kind(1)]}
    batch = batch_of_frame(frame(columns), basket_column="order")
    assert batch.item_lists() == [["milk", "tea"], [], ["tea"]]
    assert batch.ids.tolist() == ["p", "q", "r"]


def test_no_rows(frame):
    empty = frame({"order": [1], "item": ["a"]})[:0]
    assert len(batch_of_frame(empty, "order", "item")) == 0


@pytest.mark.parametrize(
    ("columns", "names", "message"),
    [
        ({"order": [1, 2], "item": [5, 6]}, (), "--basket-column order --item-column item"),
        ({"order": [1], "item": [0.5]}, ("order", "item"), "'item' holds double values"),
        ({"order": [1], "item": [True]}, ("order", "item"), "'item' holds bool values"),
        ({"order": [None, "a"], "item": ["x", "y"]}, ("order", "item"), "nothing in column 'order'"),
        ({"order": [1], "item": ["a"]}, ("order", "sku"), "no column is called 'sku'"),
        ({"items": [["a"]], "deleted": [True]}, (), "needs an id"),
    ],
)
def test_refusals_name_the_column(frame, columns, names, message):
    with pytest.raises(InputError, match=message):
        batch_of_frame(frame(columns), *names)


LINES = {"order": [1, 1, 2], "item": ["71053", "85123A", "71053"]}


@pytest.mark.parametrize(
    ("table", "names"),
    [
        (pd.DataFrame(LINES | {"item": [71053, "85123A", "71053"], "note": [1, "x", {}]}), ("order", "item")),
        (pd.DataFrame(LINES).astype("category"), ("order", "item")),
        (pd.DataFrame(LINES).set_index("order"), ("order", "item")),
        (pd.DataFrame(LINES).groupby("order")["item"].apply(list), ()),
        (pd.Series([("71053", "85123A"), {"71053"}]), ()),
        (pd.DataFrame({71053: [True, True], "85123A": [True, False]}).astype(pd.SparseDtype(bool)), ()),
        (pl.DataFrame(LINES, schema_overrides={"item": pl.Categorical}), ("order", "item")),
        (pl.DataFrame(LINES).group_by("order", maintain_order=True).agg("item"), ()),
        (pa.concat_tables([pa.table(LINES), pa.table(LINES)]).slice(3), ("order", "item")),
        (pa.record_batch(LINES), ("order", "item")),
    ],
)
def test_the_forms_that_each_library_gives_its_columns(table, names):
    assert batch_of_frame(table, *names).item_lists() == [["71053", "85123A"], ["71053"]]


def test_the_example_in_the_manual():
    page, names = Path(__file__).parents[2] / "docs" / "files.md", {}
    exec(page.read_text("utf-8").split("```python")[1].split("```")[0], names)
    certain = names["rules"].query("confidence == 1")
    assert set(certain["antecedents"]) == {frozenset({"bread"}), frozenset({"tea"})}
