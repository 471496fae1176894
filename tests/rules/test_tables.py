"""Rules and itemsets in other tools: Arrow, pandas, CSV, pickles and notebooks."""

import csv
import io
import json
import pickle
from xml.etree import ElementTree

import numpy as np
import polars
import pyarrow.parquet
import pytest

from stream_miner import Miner
from stream_miner.files import result_text
from stream_miner.mining import arrow_tables
from stream_miner.mining.rules.measures import MEASURES
from tests.publishing.shops import BASKETS, clothes_shop
from tests.rules.shops import mined

NAMES = {"b": "<script>alert(1)</script>", "é": 'say "a,b"', "7": "line\nbreak $1 & $2", "],[": "null"}


@pytest.fixture(scope="module")
def model():
    miner = Miner(min_confidence=0.3, max_consequent=2)
    miner.change([{"op": "insert", "id": node, "name": name} for node, name in NAMES.items()])
    miner.add([["é", "b", 7], ["é", "b"], ["a", "],["], ["b", "a", 7]] * 30 + [["z"]] * 200)
    return miner.update()


def named(nodes):
    return [NAMES.get(node, node) for node in sorted(nodes)]


def test_rules_reach_parquet_and_polars_in_their_order(model, tmp_path, monkeypatch):
    monkeypatch.setattr(arrow_tables, "_BATCH_ROWS", 5)
    pyarrow.parquet.write_table(model.rules.to_arrow(), tmp_path / "rules.parquet")
    frame = polars.read_parquet(tmp_path / "rules.parquet")
    for row, rule in zip(frame.to_dicts(), model.rules, strict=True):
        for side in ("antecedent", "consequent"):
            assert (row[side], row[f"{side}_names"]) == (
                sorted(getattr(rule, side)),
                named(getattr(rule, side)),
            )
            assert row[f"{side}_count"] == model.itemsets[getattr(rule, side)]
        assert (row["count"], row["baskets"], row["exact"]) == (rule.count, 320, True)
    for name in MEASURES:
        np.testing.assert_array_equal(frame[name], model.rules.column(name))


def test_itemsets_reach_arrow_commonest_first(model):
    rows = model.itemsets.to_arrow().to_pylist()
    expected = sorted((-count, len(items), sorted(items)) for items, count in model.itemsets.items())
    assert [(-row["count"], row["size"], row["items"]) for row in rows] == expected
    assert all(row["names"] == named(row["items"]) and row["support"] == row["count"] / 320 for row in rows)


def test_empty_tables_have_the_same_schema(model):
    for empty in (mined([]), mined([["a"]])):
        assert empty.rules.to_arrow().schema == model.rules.to_arrow().schema
        assert empty.itemsets.to_arrow().schema == model.itemsets.to_arrow().schema
        assert empty.highlights().to_arrow().schema == model.highlights().to_arrow().schema


def test_frames_have_names(model):
    for row in model.rules.to_frame().itertuples():
        assert [*row.antecedent_names, *row.consequent_names] == named(row.antecedents) + named(
            row.consequents
        )
    assert all(list(row.names) == named(row.itemsets) for row in model.itemsets.to_frame().itertuples())
    chosen = model.highlights()
    assert chosen.to_frame()["sentence"].tolist() == [rule.sentence for rule in chosen] != []


def test_text_formats_equal_what_the_standard_library_writes(model):
    def cell(texts):
        return "{" + ", ".join(texts) + "}"

    expected = io.StringIO()
    writer = csv.writer(expected)
    writer.writerow(
        ["antecedent", "consequent", "antecedent_names", "consequent_names", "count", "conviction"]
    )
    for rule in model.rules:
        cells = [
            cell(label(side)) for label in (sorted, named) for side in (rule.antecedent, rule.consequent)
        ]
        writer.writerow([*cells, rule.count, "" if rule.confidence == 1 else rule.conviction])
    assert (
        b"".join(result_text.rule_csv(model.rules, model.rules.order, ["conviction"])).decode()
        == expected.getvalue()
    )

    lines = b"".join(result_text.itemset_lines(model.itemsets.table, model.catalogue)).splitlines()
    assert list(map(json.loads, lines)) == [
        {"items": sorted(s), "count": n} for s, n in model.itemsets.items()
    ]


def test_integers_stand_for_their_text_in_itemsets(model):
    assert model.itemsets[frozenset({7, "b"})] == model.itemsets[{np.int64(7), "7"}] == 60
    assert {8} not in model.itemsets
    assert {True} not in mined([[1]]).itemsets


@pytest.mark.parametrize("settings", [{}, {"itemsets": "maximal"}, {"node_support": {"shoes": 0.1}}])
def test_a_pickled_model_is_the_model_of_its_moment(settings):
    miner = clothes_shop(**settings)
    models = [miner.update()]
    for mine in (miner.estimate, miner.update):
        miner.add(BASKETS[:3])
        models.append(mine())
    miner.add([["a later secret", "boots"]] * 50)
    miner.update()
    for model in models:
        model.recommend(["jacket"])
        assert b"secret" not in pickle.dumps(model)
        copy = pickle.loads(pickle.dumps(model))
        assert (copy.baskets, copy.exact, copy.settings) == (model.baskets, model.exact, model.settings)
        assert (copy.itemsets, copy.report.cases) == (model.itemsets, model.report.cases)
        assert list(copy.rules) == list(pickle.loads(pickle.dumps(model.rules))) == list(model.rules) != []
        assert copy.recommend(["jacket"]) == model.recommend(["jacket"])


def test_highlights_can_be_pickled(model):
    copy = pickle.loads(pickle.dumps(model.highlights()))
    assert copy == list(copy.rules) == model.highlights()


def test_a_notebook_shows_tables_in_which_names_stay_text(model):
    for shown in (model, model.rules, model.itemsets, model.highlights()):
        table = ElementTree.fromstring(shown._repr_html_())
        assert {each.tag for each in table.iter()} == {"table", "caption", "thead", "tbody", "tr", "th", "td"}
        assert any(NAMES["b"] in cell.text for cell in table.iter("td"))
        assert len(table.find("tbody")) <= 20
