import csv
import io
import json

import pytest
from pyarrow import parquet

from tests.publishing.shops import Publisher, clothes_shop
from tests.web.servers import serving


@pytest.fixture(scope="module")
def shop():
    miner = clothes_shop(min_support=0.1, min_confidence=0.2)
    miner.add([["jacket", "shoes", "7"], ["shirt", "shoes", "7"], ["jacket", "=cmd"]])
    model = miner.update()
    with serving(Publisher().snapshot(model)) as service:
        service.model = model
        yield service


def result(offers):
    fields = ({"item": o.item, "name": o.name, "score": o.score, "because": list(o.because)} for o in offers)
    listed = [
        each | {"borrowed": offer.borrowed, "rule": offer.rule and offer.rule.lift}
        for each, offer in zip(fields, offers, strict=True)
    ]
    return {"recommendations": listed, "unknown": list(offers.unknown)}


def told(answer):
    listed = [each | {"rule": each["rule"] and each["rule"]["lift"]} for each in answer["recommendations"]]
    return {"recommendations": listed, "unknown": answer["unknown"]}


@pytest.mark.parametrize(
    "options",
    [
        {"rank": "confidence"},
        {"exclude": ["footwear", "moose"]},
        {"fill": True, "limit": 20},
        {"min_lift": 2},
        {"max_per_category": 1, "fill": True, "limit": 20},
        {"weights": {"boots": 0, "7": 100}},
    ],
)
def test_each_option_does_what_it_does_in_python(shop, options):
    basket = ["jacket", "yak"]
    expected = result(shop.model.recommend(basket, **options))
    assert expected != result(shop.model.recommend(basket))

    assert told(shop.client.post("/recommend", json={"items": basket} | options).json()) == expected
    if "weights" not in options:
        assert told(shop.get("/recommend", items=basket, **options)) == expected
    batch = shop.client.post("/recommend/batch", json={"baskets": [[7], basket]} | options).json()
    first = result(shop.model.recommend(["7"], **options))
    assert list(map(told, batch["results"])) == [first | {"unknown": []}, expected | {"unknown": ["yak"]}]
    assert batch["unknown"] == first["unknown"]


def test_the_table_of_every_product_comes_in_three_formats(shop):
    def download(form):
        query = {"format": form, "limit": 3, "fill": True}
        return shop.client.get("/recommend/table", params=query).raise_for_status().content

    rows = shop.model.recommendation_table(limit=3, fill=True).to_pylist()
    assert parquet.read_table(io.BytesIO(download("parquet"))).to_pylist() == rows
    assert list(map(json.loads, download("jsonl").splitlines())) == rows
    cells = list(csv.DictReader(io.StringIO(download("csv").decode())))
    assert [row["product"] for row in cells] == [row["product"].replace("=cmd", "'=cmd") for row in rows]
    assert "'=cmd" in {row["product"] for row in cells}


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/recommend", {"items": [], "weights": {"boots": 1e300}}, "weight of boots"),
        ("/recommend", {"items": [], "max_per_category": 0}, "max_per_category"),
        ("/recommend/batch", {"baskets": [[]] * 101, "limit": 1000}, "100,000"),
        ("/recommend/batch", {"baskets": [["x" * 2000]]}, "1,024"),
    ],
)
def test_a_bad_request_is_refused(shop, path, body, cause):
    response = shop.client.post(path, json=body)
    assert (response.status_code, cause in response.text) == (422, True)


def test_before_the_first_model_lists_are_empty_and_there_is_no_table():
    with serving() as service:
        answer = service.client.post("/recommend/batch", json={"baskets": [["a"]]}).json()
        assert (answer["version"], answer["results"]) == (None, [{"recommendations": [], "unknown": []}])
        assert service.client.get("/recommend/table").status_code == 503
