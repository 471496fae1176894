import numpy as np
import pytest

from stream_miner.mining.history.parts import Part
from stream_miner.serialization.arrays import DamagedError
from stream_miner.store.checkpoints import CHUNK_BYTES, CheckpointWriter, StoredParts
from stream_miner.store.lease import Lease
from stream_miner.store.records import Cursor, StaleError
from stream_miner.store.store import Store
from stream_miner.store.sweeping import Sweeper

START, LATER = {("orders", 0): Cursor.starting(0, "a")}, {("orders", 0): Cursor(5, "a", 0, "a")}


@pytest.fixture
def store(redis_server):
    store = Store(redis_server.client, "shop")
    store.begin(START)
    return store


@pytest.fixture
def token(store):
    lease = Lease(store.keys, seconds=600)
    lease.step()
    return lease.token


def test_a_repeated_append_changes_nothing(store):
    epoch = store.state().epoch
    assert [store.append(epoch, START, LATER, b"bin", baskets=5) for _ in range(2)] == [True, False]
    assert (store.state().head.baskets, store.state().cursors, len(store.keys.blobs())) == (5, LATER, 1)


def test_one_instance_holds_the_lease_and_only_it_can_write(store, token):
    other = Lease(store.keys, seconds=600)
    other.step()
    assert other.token is None
    with pytest.raises(StaleError):
        store.new_gc_token("another token")
    assert store.new_gc_token(token)


def test_a_lease_without_a_time_to_live_is_given_one(store, token, redis_server):
    [key] = redis_server.client.keys("*:lease")
    redis_server.client.persist(key)
    Lease(store.keys, seconds=600).step()
    assert redis_server.client.ttl(key) > 0


def test_a_checkpoint_rewrites_only_what_changed_in_small_values(store, token):
    noise = np.random.default_rng(0).integers(0, 256, 3 * CHUNK_BYTES, np.uint8)
    writer, manifests = CheckpointWriter(store, token, store.snapshot().manifest), []
    for revision in range(2):
        parts = {"large": Part(0, lambda: {"a": noise}), "small": Part(revision, lambda: {"a": noise[:9]})}
        writer.save(parts, store.state().head, [])
        manifests.append(store.snapshot().manifest)
    first, second = manifests
    assert first.parts["large"] == second.parts["large"]
    assert first.parts["small"] != second.parts["small"]
    assert store.keys.blobs() == set(second.blobs)
    assert max(len(store.keys.get(blob)) for blob in second.blobs) == CHUNK_BYTES
    assert np.array_equal(StoredParts(store.keys, second)["large"]["a"], noise)


def test_a_sweep_deletes_an_orphan_and_refuses_the_append_that_would_name_it(store, token):
    epoch, sweeper = store.state().epoch, Sweeper(store, token)
    store.append(epoch, START, LATER, b"named")
    orphan, spared = store.keys.put("bin", b"orphan"), store.keys.put("history", b"spilled")
    sweeper.sweep({spared})
    assert orphan in store.keys.blobs()
    sweeper.sweep({spared})
    assert store.keys.blobs() == {spared, *store.snapshot().blobs}
    assert not store.append(epoch, LATER, START)


def test_a_changed_journal_entry_is_damage(store, token, redis_server):
    start = store.state().head
    store.append(store.state().epoch, START, LATER, b"bin", baskets=5)
    [journal] = redis_server.client.keys("*:journal")
    line = redis_server.client.lindex(journal, 0)
    redis_server.client.lset(journal, 0, line.replace(b'"baskets":5', b'"baskets":6'))
    with pytest.raises(DamagedError, match="journal entry 1"):
        store.read(token, start)


def test_erasing_leaves_other_deployments_alone(store, redis_server):
    neighbour = Store(redis_server.client, "shop-2")
    neighbour.begin(START)
    store.erase()
    assert (store.state(), neighbour.state().cursors) == (None, START)
