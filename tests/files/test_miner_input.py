"""`Miner` takes what the commands take, with the same checks."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from stream_miner import Miner

LINES = pd.DataFrame(
    {"order": [1, 1, 2, 3, 3], "item": ["ale", "pie", "ale", "nuts", "ale"], "qty": [2, 1, 3, 1, 1]}
)
COLUMNS = {"basket_column": "order", "item_column": "item"}
COUNTS = {"ale": 3, "pie": 1, "nuts": 1}
LEVELS = {"Ware": ["ale", "pie", "nuts"], "Regal": ["Beer", "Food", "Food"], "Preis": [3.5, 4.0, 1.2]}


def counts(miner):
    return {node: count for (node, *others), count in miner.update().itemsets.items() if not others}


@pytest.mark.parametrize(
    "table",
    [
        LINES.groupby("order")["item"].unique(),
        LINES.groupby("order")["item"].unique().reset_index(),
        LINES.groupby("order")["item"].agg(set),
        LINES.pivot(index="order", columns="item"),
        LINES.pivot(index="order", columns="item", values="qty"),
        pd.crosstab(LINES["order"], LINES["item"]).reset_index(),
        pl.DataFrame(LINES.to_dict("list")).with_columns(qty=1).pivot("item", index="order"),
        pd.DataFrame([["ale", "pie"], ["ale", None], ["nuts", "ale"]]),
    ],
)
def test_what_is_made_of_order_lines_gives_their_baskets(table):
    miner = Miner()
    miner.add(table)
    assert counts(miner) == COUNTS


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (LINES, {}, r"basket_column=\['order'\], item_column='item'"),
        (LINES[["order", "item"]].pivot(index="order", columns="item"), {}, "pivot"),
        (LINES.assign(price=1.5).pivot(index="order", columns="item"), {}, "one column of `values`"),
        (
            pd.DataFrame({"order": [1, 2, 3], "item": ["ale, pie", "ale", "pie"]}),
            COLUMNS,
            "item_separator=','",
        ),
        (pd.DataFrame({"paint": ["red", "tan"], "seats": ["tan", "red"]}), {}, "layout='attributes'"),
        (np.array([[1, 0, 1], [0, 1, 1]]), {}, "one-hot"),
        (np.array([[3, 0, 0], [0, 2, 1]]), {}, "one-hot"),
        (LINES, {"layout": "wide"}, "no layout 'wide'"),
        ("ale", {}, "no file is called 'ale'"),
        ([["ale"]], COLUMNS, "only for a table"),
    ],
)
def test_a_doubtful_table_is_refused_in_the_terms_of_python(table, options, message):
    with pytest.raises(ValueError, match=message):
        Miner().add(table, **options)


def test_warnings():
    with pytest.warns(UserWarning, match=r"count as different: 'pork\\xa0pie' and 'Pork Pie'"):
        Miner().add(LINES.assign(item=["ale", "pork\xa0pie", "ale", "Pork Pie", "ale"]), **COLUMNS)
    with pytest.warns(UserWarning, match="2 of 5 lines have no item"):
        Miner().add(LINES.assign(item=["ale", None, "", "pie", "ale"]), **COLUMNS)
    with pytest.warns(UserWarning, match="'ale' and 'Ale'"):
        Miner([("Ale", "Beer"), ("pie", "Food"), ("nuts", "Food")]).add(LINES, **COLUMNS)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_order_lines_may_come_in_chunks(size):
    miner = Miner()
    for first in range(0, len(LINES), size):
        miner.add(LINES[first : first + size], append=True, **COLUMNS)
    assert (counts(miner), miner.update().itemsets[frozenset({"ale", "nuts"})]) == (COUNTS, 1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_taxonomy_may_be_a_frame_or_a_file(frame, tmp_path):
    pd.DataFrame(LEVELS).to_csv(tmp_path / "levels.csv", index=False)
    LINES.to_csv(tmp_path / "lines.csv", index=False)
    for taxonomy, options in [
        (frame(LEVELS), {"levels": ["Regal", "Ware"]}),
        (frame({"child": LEVELS["Ware"], "parent": LEVELS["Regal"]}), {}),
        (tmp_path / "levels.csv", {"levels": "Regal,Ware"}),
        (str(tmp_path / "levels.csv"), {"edges": ["Ware", "Regal"]}),
        (
            [
                {"op": "insert", "id": "Food", "children": ["pie", "nuts"]},
                {"op": "move", "id": "ale", "parent": "Beer"},
            ],
            {},
        ),
    ]:
        miner = Miner(taxonomy, **options)
        miner.add(tmp_path / "lines.csv", **COLUMNS)
        assert counts(miner) == COUNTS | {"Beer": 3, "Food": 2}
    with pytest.raises(ValueError, match=r"levels=\["):
        Miner(frame(LEVELS))


def test_labels_come_from_the_columns_of_their_names():
    miner = Miner(labels=["store"])
    miner.add(LINES.assign(Store=[12, 12, 13, 12, 12]), **COLUMNS)
    miner.add(pd.DataFrame({"ale": [1, 1], "pie": [0, 1], "store": ["12", "14"]}))
    with pytest.warns(UserWarning, match="No basket has the label 'store'"):
        miner.add(pd.DataFrame({"ale": [1], "pie": [0]}))
    assert [miner.count(["ale"], where={"store": store}) for store in ("12", "13", "14")] == [3, 1, 1]


def test_a_pickled_miner_goes_on_by_itself():
    miner = Miner([("ale", "Beer"), ("pie", "Food"), ("nuts", "Food")], min_support=0.5)
    miner.add(LINES, **COLUMNS)
    before = counts(miner)
    copy = pickle.loads(pickle.dumps(miner))
    assert counts(copy) == before
    copy.add([{"id": 2, "items": ["pie"]}])
    assert (counts(copy), counts(miner)) == ({"ale": 2, "Beer": 2, "pie": 2, "Food": 3}, before)
