"""Workers and schedulers that come, go, freeze or do not fit."""

import re
import signal
import site
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import dask
import psutil
import pytest
import trustme

from stream_miner import Miner
from stream_miner.cluster import connect, link
from stream_miner.local.processes import free_port, wait_for
from tests.cluster import probes
from tests.cluster.servers import DaskCluster, Relay
from tests.histories import Shape, random_history

BASKETS = random_history(1, Shape(first_baskets=200)).rounds[0][0].messages
TAXONOMY = [("i0", "A"), ("i1", "A"), ("i2", "B"), ("i3", "B"), ("A", "C")]


@contextmanager
def refused(address, cause, *short_limits):
    """Expect a ConnectionError with the address and the cause. The named limits are cut short."""
    with pytest.MonkeyPatch.context() as patch:
        for limit in short_limits:
            patch.setattr(link, limit, 0.5)
        with pytest.raises(ConnectionError, match=f"{re.escape(address)}.*{cause}"):
            yield


@pytest.mark.usefixtures("short_segments")
def test_models_stay_exact_when_a_worker_joins_and_when_one_is_killed_in_mid_count(cluster):
    cluster.start_scheduler()
    [first] = cluster.start_workers()
    workers = probes.Watched(cluster.address)
    twins = probes.twins_on(workers, TAXONOMY, min_support=0.05, window_baskets=150, memory_limit=200)
    twins.add(BASKETS[:170])
    twins.checked_update()

    cluster.start_workers()
    twins.change({"op": "move", "id": "i0", "parent": "B"})
    twins.checked_update()

    workers.victim = first
    twins.add(BASKETS[170:])
    twins.change({"op": "move", "id": "i4", "parent": "A"})
    twins.checked_update()
    assert first.poll() == -signal.SIGKILL


@pytest.mark.slow
def test_a_late_worker_takes_its_share_from_the_others_and_only_lost_blocks_are_sent_again(cluster):
    cluster.start_scheduler()
    own_port = "--worker-port", str(free_port())
    [first] = cluster.start_workers(options=own_port)
    segments, block_bytes = probes.segments_of(9, 20_000), 20_000 * 14
    with Relay(cluster.port) as relay:
        workers = connect(relay.address)

        def shares_and_blocks_sent(*processes):
            before, pids = relay.sent, [process.pid for process in processes]
            shares = workers.total(probes.segments_by_process, segments, pids)
            return shares.tolist(), (relay.sent - before) // block_bytes

        assert shares_and_blocks_sent(first) == ([9], 9)
        [late] = cluster.start_workers(threads=2)
        assert shares_and_blocks_sent(first, late) == ([3, 6], 0)
        first.kill()
        [restarted] = cluster.start_workers(options=own_port)
        assert shares_and_blocks_sent(restarted, late) == ([3, 6], 3)


@pytest.mark.slow
def test_a_scheduler_that_is_absent_idle_frozen_or_restarted_is_an_error_and_then_used_again(cluster):
    miner = Miner(scheduler=cluster.address)
    miner.add([["a", "b"], ["a"]])
    with refused(cluster.address, "cannot be reached", "CONNECT_SECONDS"):
        miner.update()
    scheduler = cluster.start_scheduler()
    with refused(cluster.address, "has no workers", "WORKER_SECONDS"):
        miner.update()
    cluster.start_workers()
    assert miner.update().itemsets[frozenset("a")] == 2

    workers, segments = connect(cluster.address), probes.segments_of(1)
    workers.total(probes.live_baskets, segments)
    freezing = partial(probes.signalling, scheduler.pid, signal.SIGSTOP, probes.live_baskets)
    with refused(cluster.address, "cannot be reached", "CONNECT_SECONDS", "ANSWER_SECONDS"):
        workers.total(freezing, segments)
    wait_for(
        lambda: psutil.Process(scheduler.pid).status() == psutil.STATUS_STOPPED, "the scheduler to freeze"
    )
    scheduler.send_signal(signal.SIGCONT)

    scheduler.terminate()
    scheduler.wait()
    cluster.start_scheduler()
    cluster.start_workers()
    miner.change({"op": "move", "id": "b", "parent": "c"})
    assert miner.update().itemsets[frozenset("ac")] == 1


@pytest.mark.slow
def test_a_worker_without_the_package_of_another_version_or_out_of_memory_is_an_error(cluster, tmp_path):
    packages = tmp_path / "packages"
    packages.mkdir()
    for package in Path(site.getsitepackages()[0]).iterdir():
        if "stream_miner" not in package.name:
            (packages / package.name).symlink_to(package)
    cluster.start_scheduler()
    [unfit] = cluster.start_workers(python=["-S"], PYTHONPATH=str(packages))
    miner = Miner(scheduler=cluster.address)
    miner.add([["a"]])
    with refused(cluster.address, "a worker that lacks stream-miner"):
        miner.update()

    (packages / "stream_miner-0.0.1.dist-info").mkdir()
    (packages / "stream_miner-0.0.1.dist-info/METADATA").write_text("Name: stream-miner\nVersion: 0.0.1\n")
    with refused(cluster.address, "a worker that has stream-miner 0.0.1"):
        miner.update()

    unfit.kill()
    cluster.start_workers(options=["--memory-limit", "1MB"])
    with refused(cluster.address, "a worker that is out of memory", "WORKER_SECONDS"):
        miner.update()


def test_tls_comes_from_the_configuration_of_dask(tmp_path):
    def settings(authority, name):
        authority.issue_cert("dask").private_key_and_cert_chain_pem.write_to_path(tmp_path / name)
        certificates = {
            f"tls.{role}.cert": str(tmp_path / name) for role in ("scheduler", "worker", "client")
        }
        comm = certificates | {"tls.ca-file": str(tmp_path / "ca.pem"), "require-encryption": True}
        return {f"distributed.comm.{setting}": value for setting, value in comm.items()}

    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trusted, untrusted = settings(authority, "trusted.pem"), settings(trustme.CA(), "untrusted.pem")
    variables = {
        "DASK_" + name.upper().replace(".", "__").replace("-", "_"): str(value)
        for name, value in trusted.items()
    }
    with DaskCluster(tmp_path, "tls", **variables) as cluster:
        cluster.start_scheduler()
        cluster.start_workers()
        workers, segments = connect(cluster.address), probes.segments_of(2)
        for wrong in ({}, untrusted):
            with dask.config.set(wrong), refused(cluster.address, "cannot be reached", "CONNECT_SECONDS"):
                workers.total(probes.live_baskets, segments)
        with dask.config.set(trusted):
            assert workers.total(probes.live_baskets, segments) == [200]


@pytest.mark.parametrize("address", ["", "localhost", "http://127.0.0.1:8786", "tcp://127.0.0.1:"])
def test_a_malformed_address_is_refused_at_once(address):
    with pytest.raises(ValueError, match="tcp://HOST:PORT"):
        Miner(scheduler=address)


def test_a_missing_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match=r"stream-miner\[cluster\]"):
        Miner(scheduler="tcp://127.0.0.1:8786")
