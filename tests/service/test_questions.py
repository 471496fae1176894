"""Which history answers a question in the service, and how another instance reaches it."""

import json

from stream_miner.mining.history import history
from stream_miner.service import journal_follower
from stream_miner.service.question_relay import QuestionRelay
from stream_miner.web.desk import Question
from tests.operations.scene import operate
from tests.service.stepping import BASKETS
from tests.service.test_erasure import PRIVATE, traces


def tea(miner):
    """The version and the count that an instance with no history gets through Redis."""
    serving = QuestionRelay(miner.context, miner.instance.leading)
    reply = QuestionRelay(miner.context, lambda: None).submit(Question("/count", '{"item": ["tea"]}'))
    while not reply.done():
        serving.serve()
    answer = json.loads(reply.result().body)
    return answer["version"], answer["count"]


def test_an_answer_is_about_the_published_version(local_deployment, start_instance):
    local_deployment.configure(wave={"base_length": 12, "max_age_seconds": 3600})
    local_deployment.send(BASKETS)
    miner = start_instance(local_deployment)
    miner.until(miner.instance.ready)
    assert tea(miner) == (None, 4)

    local_deployment.send(BASKETS)
    version = miner.until(lambda: miner.status()["model"])["version"]
    local_deployment.send(BASKETS)
    miner.until(lambda: miner.instance.leading().miner.journal.applier.position.baskets == 18)
    assert tea(miner) == (version, 8)
    assert operate(local_deployment, "count", "--item", "tea").stdout.startswith("12 of 18 baskets")


def test_questions_are_answered_while_mining_fails(local_deployment, start_instance):
    local_deployment.configure(mining={"max_itemsets": 30})
    local_deployment.send(BASKETS)
    miner = start_instance(local_deployment)
    miner.until_exact(6)
    local_deployment.send([["tea", *"abcdefghijk"]])
    miner.until_problem("the last good rules stay")
    assert tea(miner) == (None, 5)


def test_the_answering_history_keeps_no_purged_basket_in_redis(local_deployment, start_instance, monkeypatch):
    monkeypatch.setattr(history, "MAX_ROWS", 16)
    local_deployment.configure(mining={"memory_limit": 1})
    local_deployment.partitions = 1
    local_deployment.send([*BASKETS, PRIVATE, *9 * BASKETS])
    miner = start_instance(local_deployment)
    miner.until_exact(61)
    local_deployment.send([{"id": PRIVATE["id"], "deleted": True}])
    miner.until_exact(60, ingested=62)

    last = miner.store.state().purge
    monkeypatch.setattr(journal_follower, "PURGE_SECONDS", 0)
    miner.until(lambda: miner.store.state().purge != last)
    assert traces(miner.store) == []
    assert tea(miner) == (miner.status()["model"]["version"], 40)
