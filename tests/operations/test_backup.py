import json
import stat
import zipfile

import pytest

from stream_miner.messages.baskets import batch_of_messages
from stream_miner.operations.backup import export_state, import_state, open_backup
from stream_miner.operations.dead_letters import resent_key
from stream_miner.service.applier import read_journal
from stream_miner.service.journal_batch import JournalBatch
from stream_miner.settings import Settings
from stream_miner.store.checkpoints import CheckpointWriter
from stream_miner.store.records import Cursor, Identity, LostError, StoredWindow
from stream_miner.store.store import Store
from tests.mining.checks import counts
from tests.mining.stored import unpacked_bytes
from tests.operations.scene import BASKETS, expected_rules, operate, prepare
from tests.service.stepping import hurry

PARTITION = ("transactions", 0)
SETTINGS = Settings(wave={"base_length": 1})
MESSAGES = [
    [{"id": "kept-order", "items": ["p", "q"]}, {"id": "secret-order", "items": ["p", "secret-item"]}],
    [{"id": "secret-order", "deleted": True}],
]


def ignore(*_):
    pass


@pytest.fixture
def store(apache_deployment, redis_server):
    """A state of two journal batches, written without a service. The second deletes a basket."""
    store = Store(redis_server.client, apache_deployment.name)
    cursors = [{PARTITION: Cursor.starting(offset, "")} for offset in range(3)]
    store.begin(cursors[0], Identity("", (PARTITION[0],), "rules", StoredWindow()))
    for offset, messages in enumerate(MESSAGES):
        batch = JournalBatch(batch_of_messages(messages), []).serialize()
        assert store.append(store.state().epoch, cursors[offset], cursors[offset + 1], batch, len(messages))
    return store


def write_checkpoint(store):
    store.keys.client.set(f"{store.keys.tagged_prefix}lease", "token")
    applier, snapshot = read_journal(store, SETTINGS)
    batches = [entry.batch for entry, _ in snapshot.entries]
    CheckpointWriter(store, "token", snapshot.manifest).save(applier.checkpoint(), applier.position, batches)


def imported(file, redis_server):
    store = Store(redis_server.client, "imported")
    with open_backup(file, file) as backup:
        import_state(store, backup, ignore)
    return store


def itemsets(store):
    return read_journal(store, SETTINGS)[0].engine.update().itemsets


def test_an_export_restores_history_that_kafka_has_dropped(apache_deployment, redis_server, tmp_path):
    deployment, file = apache_deployment, tmp_path / "state.zip"
    deployment.partitions = 1
    prepare(deployment)
    hurry(deployment)
    instance = deployment.start()
    instance.wait_exact(len(BASKETS))
    assert operate(deployment, "export", file).exit_code == 0
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "--overwrite" in operate(deployment, "export", file).stderr
    assert "--replace" in operate(deployment, "import", file).stderr
    later = [["shoes", "shirt"]] * 4
    deployment.send(later)
    instance.wait_exact(10)
    instance.stop()

    deployment.broker.delete_records(deployment.transactions_topic, 0, len(BASKETS))
    redis_server.client.hset(f"{deployment.name}:{{{deployment.name}}}:state", "format", "damaged")
    restored = operate(deployment, "import", file, "--replace")
    assert "after 6 baskets" in restored.stderr
    deployment.start().wait_exact(10)
    assert deployment.rule_counts() == expected_rules(BASKETS + later)


def test_an_export_follows_a_checkpoint_that_deletes_what_it_was_about_to_copy(store, redis_server, tmp_path):
    def checkpoint(done, _):
        if done == 1 and store.snapshot().journal:
            write_checkpoint(store)

    assert export_state(store, tmp_path / "state.zip", checkpoint, Settings()).baskets == 3
    assert not store.snapshot().journal
    assert itemsets(imported(tmp_path / "state.zip", redis_server)) == counts(p=1, q=1, pq=1)


@pytest.mark.parametrize("checkpointed", [False, True], ids=["in the journal", "in a checkpoint"])
def test_an_export_holds_nothing_of_a_deleted_basket(store, redis_server, tmp_path, checkpointed):
    if checkpointed:
        write_checkpoint(store)
    before = store.snapshot()
    export_state(store, tmp_path / "state.zip", ignore, Settings())
    content = unpacked_bytes(tmp_path / "state.zip")
    assert b"kept-order" in content
    assert b"secret" not in content
    assert store.snapshot() == before

    restored = imported(tmp_path / "state.zip", redis_server)
    applier, snapshot = read_journal(restored, SETTINGS)
    assert (snapshot.cursors, snapshot.identity) == (before.cursors, before.identity)
    assert restored.state().head == store.state().head
    assert CheckpointWriter(restored, "", snapshot.manifest).adopt(applier.checkpoint()), (
        "it would be rewritten"
    )
    assert applier.engine.update().itemsets == counts(p=1, q=1, pq=1)


def test_an_export_keeps_the_stored_window_whatever_is_configured(store, redis_server, tmp_path):
    cursors = store.state().cursors
    batch = JournalBatch(batch_of_messages([["p"]]), []).serialize()
    assert store.append(store.state().epoch, cursors, {PARTITION: Cursor.starting(3, "")}, batch, 1)
    export_state(store, tmp_path / "state.zip", ignore, Settings(mining={"window_baskets": 1}))
    assert itemsets(imported(tmp_path / "state.zip", redis_server)) == counts(p=2, q=1, pq=1)


def test_a_state_with_a_lost_or_damaged_blob_leaves_no_export(store, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    blob = store.snapshot().blobs[0]
    store.keys.put_as(blob, store.keys.get(blob)[:-1])
    with pytest.raises(ValueError, match=f"damaged at .*{blob}"):
        export_state(store, folder / "state.zip", ignore, Settings())
    store.keys.delete([blob])
    with pytest.raises(LostError, match=blob):
        export_state(store, folder / "state.zip", ignore, Settings())
    assert list(folder.iterdir()) == []


def rewrite(file, edit):
    with zipfile.ZipFile(file) as archive:
        members = edit({name: archive.read(name) for name in archive.namelist()})
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def newer(members):
    return members | {"snapshot.json": json.dumps({"format": 99, "snapshot": "of another shape"})}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.write_bytes(file.read_bytes()[:-30]), "not a zip file"),
        (lambda file: file.write_bytes(file.read_bytes().replace(b"SMAR", b"SMAX")), "Bad CRC"),
        (lambda file: rewrite(file, lambda members: dict(list(members.items())[1:])), "is missing"),
        (lambda file: rewrite(file, newer), "has format 99"),
    ],
)
def test_a_spoilt_export_is_refused_before_anything_is_dropped(store, apache_deployment, spoil, cause):
    file, before = apache_deployment.folder / "state.zip", store.snapshot()
    export_state(store, file, ignore, Settings())
    spoil(file)
    result = operate(apache_deployment, "import", file, "--replace")
    assert result.exit_code == 1
    assert cause in result.stderr
    assert store.snapshot() == before


def test_an_export_can_be_imported_under_another_name(store, apache_deployment, redis_server, monkeypatch):
    file = apache_deployment.folder / "state.zip"
    redis_server.client.sadd(resent_key(store), b"\xff a dead letter")
    export_state(store, file, ignore, Settings())
    monkeypatch.setenv("STREAM_MINER_NAME", "staging")
    assert "has no offsets for topic" in operate(apache_deployment, "import", file).stderr
    staging = Store(redis_server.client, "staging")
    assert staging.snapshot().cursors == store.snapshot().cursors
    assert redis_server.client.smembers(resent_key(staging)) == {b"\xff a dead letter"}
    assert itemsets(staging) == itemsets(store)
