"""With revisions, the order in which messages arrive does not change the model."""

import json
import random
from itertools import permutations

import pytest

from stream_miner import Miner
from tests.events.records import decode
from tests.events.samples import shopify
from tests.oracle import Oracle

MINING = {"min_support": 0.01, "min_confidence": 0.1, "max_length": 3}


def at(second):
    return f"2026-05-01T05:30:{second:02}-04:00"


def life_of_an_order(order_id, chance):
    """The webhooks of an order in the order of its life, and its products at the end, if it still counts."""
    is_test, second = chance.random() < 0.1, 0
    webhooks = []
    for _ in range(chance.randint(1, 3)):
        products, second = chance.sample(range(8), chance.randint(1, 4)), second + 1
        webhooks.append(shopify(order_id, products, updated_at=at(second), test=is_test))
    ending = chance.choice([[], [], ["cancel"], ["delete"], ["cancel", "delete"]])
    if "cancel" in ending:
        when = at(second + chance.randrange(2))
        webhooks.append(webhooks[-1] | {"updated_at": when, "cancelled_at": when})
    if "delete" in ending:
        webhooks.append({"id": order_id})
    return webhooks, None if is_test or ending else products


@pytest.mark.parametrize(
    ("last", "itemsets"),
    [
        (shopify(1, [3], updated_at=at(2)), {frozenset("3"): 1}),
        (shopify(1, [2], updated_at=at(1), cancelled_at=at(1)), {}),
        ({"id": 1}, {}),
    ],
    ids=["updated", "cancelled in the second of an update", "deleted"],
)
def test_an_order_ends_the_same_in_every_order_of_its_webhooks(last, itemsets):
    for webhooks in permutations([shopify(1, [1]), shopify(1, [2], updated_at=at(1)), last]):
        for batches in [webhooks], [[each] for each in webhooks]:
            miner = Miner()
            for batch in batches:
                miner.add(decode(batch, baskets={"orders": {"preset": "shopify"}}).batch)
            assert dict(miner.update().itemsets) == itemsets


@pytest.mark.slow
def test_shuffled_and_repeated_webhooks_on_any_partition_give_the_oracles_rules(apache_deployment):
    deployment, chance = apache_deployment, random.Random(9)
    deployment.partitions = 4
    deployment.configure(events={"baskets": {"orders": {"preset": "shopify"}}}, mining=MINING)
    lives = [life_of_an_order(2**60 + number, chance) for number in range(300)]
    webhooks = [webhook for sent, _ in lives for webhook in sent * chance.randint(1, 2)]
    chance.shuffle(webhooks)
    oracle = Oracle(**MINING)
    oracle.add([products for _, products in lives if products])
    keys = [str(chance.random()) for _ in webhooks]

    # The late half meets what a restart has restored.
    half = len(webhooks) // 2
    deployment.produce(deployment.transactions_topic, webhooks[:half], keys[:half])
    first = deployment.start()
    first.wait_for(deployment.rules, "the first rules")
    assert first.stop() == 0
    deployment.produce(deployment.transactions_topic, webhooks[half:], keys[half:])
    second = deployment.start()
    second.wait_for(lambda: deployment.rule_counts() == oracle.rules(), "the oracle's rules")
    second.wait_exact(sum(bool(products) for _, products in lives))
    assert deployment.dead_letters() == []


def test_send_keeps_the_revisions_of_a_file(apache_deployment, tmp_path):
    deployment, chance = apache_deployment, random.Random(4)
    deployment.configure(mining=MINING)
    messages = [
        {"id": chance.randrange(100), "revision": chance.choice([None, -1, 0, 1, 2, 2**62, 2**62 + 1])}
        | chance.choice([{"deleted": True}, *[{"items": chance.sample("abcdef", 3)}] * 3])
        for _ in range(500)
    ]
    path = tmp_path / "orders.jsonl"
    path.write_text("\n".join(map(json.dumps, messages)))
    oracle = Oracle(**MINING)
    oracle.add(messages)
    deployment.create_topics()
    sent = deployment.command("send", path)
    assert sent.returncode == 0, sent.stderr
    instance = deployment.start()
    instance.wait_for(deployment.rules, "the first rules")
    instance.wait_for(lambda: deployment.rule_counts() == oracle.rules(), "the oracle's rules")
