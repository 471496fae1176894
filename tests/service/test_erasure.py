"""A deleted basket leaves Redis within a day, or at once on command."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from stream_miner.service import journal_follower
from stream_miner.store.checkpoints import unpack_blobs
from tests.operations.scene import operate
from tests.service.stepping import BASKETS, rules_of

PRIVATE = {"id": "order-of-a-customer", "items": ["a-telling-product", "tea"]}


def traces(store):
    snapshot = store.snapshot()
    parts = [part.blobs for part in snapshot.manifest.parts.values()]
    parts += [[entry.batch] for entry, _ in snapshot.entries]
    assert store.keys.blobs() == set(snapshot.blobs)
    stored = b"".join(
        array.tobytes() for blobs in parts for array in unpack_blobs(store.keys, blobs).values()
    )
    return [text for text in (PRIVATE["id"], PRIVATE["items"][0]) if text.encode() in stored]


@pytest.fixture
def instance(apache_deployment, start_instance):
    apache_deployment.send([*50 * BASKETS, PRIVATE])
    instance = start_instance(apache_deployment)
    instance.until_exact(301)
    apache_deployment.send([{"id": PRIVATE["id"], "deleted": True}])
    instance.until_exact(300, ingested=302)
    assert len(traces(instance.store)) == 2
    return instance


def test_the_service_purges_by_itself(instance, monkeypatch):
    last = instance.store.state().purge
    monkeypatch.setattr(journal_follower, "PURGE_SECONDS", 0)
    instance.until(lambda: instance.store.state().purge != last)
    assert traces(instance.store) == []


@pytest.mark.parametrize("is_running", [True, False])
def test_the_command_purges_at_once(apache_deployment, instance, start_instance, is_running):
    if not is_running:
        instance.stop()
    with ThreadPoolExecutor() as pool:
        command = pool.submit(operate, apache_deployment, "purge")
        if is_running:
            instance.until(command.done)
    assert command.result().exit_code == 0
    assert traces(instance.store) == []

    apache_deployment.send(BASKETS)
    (instance if is_running else start_instance(apache_deployment)).until_exact(306, ingested=308)
    assert apache_deployment.rule_counts() == rules_of(51 * BASKETS)
