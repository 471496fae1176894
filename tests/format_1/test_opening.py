"""Saved miners and an export of release 425ac7c open whole, go on, and are saved without removed baskets."""

import time

import pytest

from stream_miner import Miner
from stream_miner.operations.backup import export_state, import_state, open_backup
from stream_miner.service.applier import read_journal
from stream_miner.settings import Settings
from stream_miner.store.store import Store
from tests.format_1 import FOLDER, INPUTS, live_in_format_1
from tests.mining.checks import assert_exact
from tests.mining.stored import unpacked_bytes
from tests.oracle import Oracle

MESSAGES = INPUTS["messages"]
NEWEST_SECONDS = max(message.get("ts", 0) for message in MESSAGES)


def oracle_of(name):
    settings = INPUTS["settings"][name]
    oracle, window = Oracle(**settings), settings.get("window_baskets")
    for changes in INPUTS["changes"]:
        oracle.change(changes)
    oracle.add(live_in_format_1(MESSAGES, window) if window else MESSAGES)
    assert oracle.rules()
    return oracle


@pytest.mark.parametrize("name", INPUTS["settings"])
def test_a_saved_miner(name, tmp_path):
    miner, oracle = Miner.load(FOLDER / f"{name}.miner"), oracle_of(name)
    assert_exact(miner.update(), oracle)
    assert miner.engine.baskets_seen == sum("items" in message for message in MESSAGES)

    later = [message | {"ts": NEWEST_SECONDS + 5} for message in MESSAGES[-40:]]
    miner.add(later)
    oracle.add(later)
    miner.save(tmp_path / "miner")
    assert_exact(Miner.load(tmp_path / "miner").update(), oracle)


def test_saving_again_erases_the_deleted_baskets_that_a_saved_miner_held(tmp_path):
    assert b"secret" in unpacked_bytes(FOLDER / "maximal.miner")
    Miner.load(FOLDER / "maximal.miner").save(tmp_path / "miner")
    assert b"secret" not in unpacked_bytes(tmp_path / "miner")


def test_a_stored_time_ahead_of_the_clock_does_not_keep_good_baskets_out(monkeypatch):
    now = NEWEST_SECONDS - 9 * 3600
    monkeypatch.setattr(time, "time_ns", lambda: now * 10**9)
    miner = Miner.load(FOLDER / "time-window.miner")
    miner.add([{"items": ["good"], "ts": now}])
    assert miner.update().baskets == oracle_of("time-window").baskets + 1


def test_an_export(redis_server, tmp_path):
    settings = Settings(mining=INPUTS["settings"]["time-window"], wave={"base_length": 1})
    file = FOLDER / "time-window.zip"
    assert b"secret" in unpacked_bytes(file)
    for name in ("old", "again"):
        store = Store(redis_server.client, name)
        with open_backup(file, file) as backup:
            import_state(store, backup, lambda *_: None)
        assert store.state().head.baskets == len(MESSAGES)
        assert_exact(read_journal(store, settings)[0].engine.update(), oracle_of("time-window"))
        export_state(store, file := tmp_path / f"{name}.zip", lambda *_: None, settings)
        assert b"secret" not in unpacked_bytes(file)
