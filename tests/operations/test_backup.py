import json
import stat
import zipfile

import numpy as np
import pytest

from stream_miner.operations.backup import export_state, open_backup
from stream_miner.operations.dead_letters import resent_key
from stream_miner.serialization.arrays import pack
from stream_miner.store.records import Cursor, LostError, Manifest, StoredPart
from stream_miner.store.store import Store
from tests.operations.scene import BASKETS, expected_rules, operate, started

PARTITION = ("transactions", 0)


def ignore(*_):
    pass


@pytest.fixture
def store(local_deployment, redis_server):
    """A state of two bins, written without a service."""
    store = Store(redis_server.client, local_deployment.name)
    cursors = [{PARTITION: Cursor.starting(offset, "")} for offset in range(3)]
    store.begin(cursors[0])
    for offset in range(2):
        sealed = pack({"numbers": np.arange(100 + offset)})
        assert store.append(store.state().epoch, cursors[offset], cursors[offset + 1], sealed, baskets=1)
    return store


def test_an_export_restores_history_that_kafka_has_dropped(local_deployment, redis_server, tmp_path):
    deployment, file = local_deployment, tmp_path / "state.zip"
    deployment.partitions = 1
    instance = started(deployment)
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


def test_an_export_follows_a_checkpoint_that_deletes_what_it_was_about_to_copy(store, tmp_path):
    def checkpoint(done, _):
        if done == 1 and (snapshot := store.snapshot()).journal:
            store.keys.client.set(f"{store.keys.prefix}{{{store.keys.prefix[:-1]}}}:lease", "token")
            history = store.keys.put("history", pack({"numbers": np.arange(7)}))
            manifest = Manifest(store.state().head, {"segment": StoredPart("", (history,), 0)})
            store.switch_checkpoint("token", store.new_gc_token("token"), manifest)
            store.keys.delete(snapshot.blobs)

    assert export_state(store, tmp_path / "state.zip", checkpoint).baskets == 2
    with open_backup(tmp_path / "state.zip", "the export") as backup:
        assert backup.snapshot == store.snapshot()
        assert backup.arrays(backup.snapshot.blobs)["numbers"].tolist() == list(range(7))


def test_a_state_with_a_lost_or_damaged_blob_leaves_no_export(store, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    blob = store.snapshot().blobs[0]
    store.keys.put_as(blob, store.keys.get(blob)[:-1])
    with pytest.raises(ValueError, match=f"{blob} is unusable"):
        export_state(store, folder / "state.zip", ignore)
    store.keys.delete([blob])
    with pytest.raises(LostError, match=blob):
        export_state(store, folder / "state.zip", ignore)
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
def test_a_spoilt_export_is_refused_before_anything_is_dropped(store, local_deployment, spoil, cause):
    file, before = local_deployment.folder / "state.zip", store.snapshot()
    export_state(store, file, ignore)
    spoil(file)
    result = operate(local_deployment, "import", file, "--replace")
    assert result.exit_code == 1
    assert cause in result.stderr
    assert store.snapshot() == before


def test_an_export_can_be_imported_under_another_name(store, local_deployment, redis_server, monkeypatch):
    file = local_deployment.folder / "state.zip"
    redis_server.client.sadd(resent_key(store), b"\xff a dead letter")
    export_state(store, file, ignore)
    monkeypatch.setenv("STREAM_MINER_NAME", "staging")
    assert "has no offsets for topic" in operate(local_deployment, "import", file).stderr
    staging = Store(redis_server.client, "staging")
    assert staging.snapshot() == store.snapshot()
    assert redis_server.client.smembers(resent_key(staging)) == {b"\xff a dead letter"}
    assert all(staging.keys.get(blob) == store.keys.get(blob) for blob in store.snapshot().blobs)
