"""The paths that ask the history, served from a miner with no Kafka, and their limits."""

import threading
from contextlib import contextmanager
from dataclasses import replace

import httpx
import pytest
from fastapi import APIRouter, Response

from stream_miner import Miner
from stream_miner.mining.compiler.kernels import in_threads
from stream_miner.questions.view import HistoryView
from stream_miner.settings import HttpSettings, QuestionSettings
from stream_miner.web.desk import Desk, Question, Versioned
from stream_miner.web.questions import HANDLERS, question_routes
from stream_miner.web.server import HttpServer
from tests.questions.shop import MESSAGES, TAXONOMY


@contextmanager
def asking(history, **limits):
    """Yields what asks a path. `history` may be None."""
    settings, routes = QuestionSettings(**limits), APIRouter()
    routes.include_router(question_routes(Desk(settings, HANDLERS, lambda: history).submit, settings))
    server = HttpServer(HttpSettings(port=0), routes, lambda _: None)
    server.start()
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{server.port}", trust_env=False, timeout=60) as client:

            def ask(path, status=200, **params):
                response = client.get(path, params=params)
                assert response.status_code == status, response.text
                return response.json() if "json" in response.headers["content-type"] else response.text

            yield ask
    finally:
        server.stop()


@pytest.fixture(scope="module")
def miner():
    miner = Miner(TAXONOMY, min_support=0.05, labels=["store"])
    miner.add(MESSAGES)
    return miner


@pytest.fixture(scope="module")
def ask(miner):
    with asking(Versioned(7, replace(HistoryView.of(miner.engine), max_itemsets=100))) as ask:
        yield ask


def test_labels_and_the_span_of_time(ask):
    values = [{"value": "south", "baskets": 120}, {"value": "north", "baskets": 60}]
    assert ask("/labels") == {
        "version": 7,
        "exact": True,
        "baskets": 180,
        "first": "2026-10-01T12:00:00Z",
        "last": "2026-11-30T12:00:00Z",
        "labels": [{"name": "store", "total": 2, "values": values}],
    }


def test_a_count_and_its_series(ask):
    answer = ask("/count", item=["tree", "ornaments"], where="store=north", since="2026-11")
    assert [answer[name] for name in ("version", "count", "baskets", "unknown")] == [7, 20, 30, []]
    assert ask("/count", item=["tree", "star"], by="month")["series"] == [
        {"key": "2026-10-01", "count": 0, "baskets": 90, "support": 0},
        {"key": "2026-11-01", "count": 60, "baskets": 90, "support": 2 / 3},
    ]
    assert ask("/count", item=["tree", "stra"])["unknown"] == ["stra"]


def test_the_settings_of_an_explanation_preview_the_rule(ask):
    rule = {"antecedent": "tree", "consequent": "star"}
    answer = ask("/explain", **rule, settings='{"min_interest": 1.1}')
    assert (answer["holds"], answer["cause"], answer["settings"]) == (
        False,
        "pruning",
        {"min_interest": None},
    )
    assert answer["beaten_by"]["consequent"] == ["ornaments"]
    assert ask("/explain", **rule, settings='{"min_interest": null}')["holds"]


def test_the_model_of_a_slice(ask, miner):
    part = {"where": "store=north", "until": "2026-11", "min_confidence": 0.9}
    expected = miner.mine(where={"store": "north"}, until="2026-11", min_confidence=0.9).rules
    answer = ask("/slice/rules", **part)
    assert (answer["version"], answer["baskets"], answer["total"]) == (7, 30, 4)
    assert [(each["antecedent"], each["count"]) for each in answer["rules"]] == [
        (sorted(rule.antecedent), rule.count) for rule in expected
    ]
    assert ask("/slice/rules", **part, node="tea")["total"] == 2
    assert "milk" in ask("/slice/highlights", until="2026-11")["highlights"][0]["sentence"]
    assert [node["rules"] for node in ask("/slice/nodes", **part, id="tea")["nodes"]] == [2]
    offered = ask("/slice/recommend", items=["pumpkin", "tree"], until="2026-11", limit=2, fill=True)
    assert [(each["item"], bool(each["rule"])) for each in offered["recommendations"]] == [
        ("candle", True),
        ("milk", False),
    ]
    assert len(ask("/slice/export", **part).splitlines()) == 5


def test_a_comparison(ask):
    answer = ask("/compare", before="2026-10", after="2026-11", show="rising", varied=True, places=True)
    assert answer["before"] == {
        "where": {},
        "since": "2026-10-01T00:00:00Z",
        "until": "2026-11-01T00:00:00Z",
        "baskets": 90,
    }
    assert (answer["total"], answer["significant"]) == (4, 4)
    first = answer["rules"][0]
    assert (first["before"]["count"], first["after"]["count"], first["after"]["holds"]) == (0, 60, True)
    assert ask("/compare", last="month", until="2026-12", node="candle")["total"] == 2
    ascending = ask("/compare", last="month", until="2026-12", sort="count", order="asc")["rules"]
    assert [each["after"]["count"] for each in ascending] == [0, 0, 30, 30, 60, 60, 60, 60]
    assert ask("/compare", after="store=north", significant=True)["rules"] == []


@pytest.mark.parametrize(
    ("path", "params", "words"),
    [
        ("/count", {"where": "shop=1"}, "mining.labels"),
        ("/count", {"where": "store"}, "LABEL=VALUE"),
        ("/count", {"since": "soon"}, "not a time"),
        ("/count", {"items": "tree"}, "extra_forbidden"),
        ("/compare", {}, "what to compare"),
        ("/compare", {"before": "October"}, "neither a period"),
        ("/slice/rules", {"settings": "[1]"}, "JSON object"),
        ("/slice/rules", {"settings": '{"memory_limit": "1TB"}'}, "memory_limit"),
        ("/slice/rules", {"min_support": 2}, "min_support"),
    ],
)
def test_a_bad_question_is_told_why(ask, path, params, words):
    assert words in str(ask(path, 422, **params)["detail"])


def test_no_setting_of_a_question_lifts_the_limit_on_its_size():
    miner = Miner(min_support=0.9)
    miner.add([list(range(40)), ["other"]])
    with asking(Versioned(None, replace(HistoryView.of(miner.engine), max_itemsets=100))) as ask:
        assert ask("/slice/rules")["version"] is None
        refusal = ask("/slice/rules", 422, min_support=0.5, settings='{"max_itemsets": 500000}')
    assert "more than 100 itemsets" in refusal["detail"]
    assert "questions.max_itemsets" in refusal["detail"]


def test_counts_pass_a_full_lane_and_a_slow_question_is_stopped(miner):
    started, stopped = threading.Event(), threading.Event()

    def endless(history, query):
        started.set()
        try:
            in_threads(lambda _: stopped.wait(0.01), range(10**6))
        finally:
            stopped.set()
        return Response()

    handlers = HANDLERS | {"/compare": HANDLERS["/compare"]._replace(answer=endless)}
    history = Versioned(7, HistoryView.of(miner.engine))
    desk = Desk(QuestionSettings(max_waiting=1, max_seconds=0.5), handlers, lambda: history)
    running = desk.submit(Question("/compare", "{}"))
    started.wait()
    waiting, refused = (desk.submit(Question("/compare", "{}")) for _ in range(2))
    assert (refused.result(0).status, refused.result().headers["retry-after"]) == (429, "1")
    for quick in (
        Question("/count", "{}"),
        Question("/explain", '{"antecedent": ["a"], "consequent": ["b"]}'),
    ):
        assert desk.submit(quick).result().status == 200
    assert (running.result().status, waiting.result().status, stopped.is_set()) == (504, 504, True)


def test_the_paths_are_described(ask):
    assert HANDLERS.keys() <= ask("/openapi.json")["paths"].keys()


def test_a_miner_with_no_history_yet_says_so():
    with asking(None, max_seconds=0.05) as ask:
        assert "still reading" in ask("/count", 503)["detail"]
