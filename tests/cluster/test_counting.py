"""A healthy cluster of two workers: its results, and what travels."""

import gc
import json
from dataclasses import replace

import numpy as np
import pytest
from distributed import Client

from stream_miner import Miner
from stream_miner.cluster import connect
from stream_miner.local.processes import wait_for
from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.history.segment import SpilledBlock
from stream_miner.mining.taxonomy.hierarchy import Hierarchy
from tests.cluster import probes
from tests.cluster.servers import DaskCluster, Relay
from tests.deployment import run_program
from tests.histories import CORRECTED, LARGE, apply, random_history
from tests.mining.checks import assert_exact
from tests.oracle import Oracle

ROWS = 20_000
BLOCK_BYTES = ROWS * (4 + 5 * 2)  # a start and five items a basket
CHATTER_BYTES = 60_000  # more than the tasks and the replies of one count


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("dask")) as cluster:
        cluster.start_scheduler()
        cluster.start_workers(2, threads=2)
        yield cluster


@pytest.fixture
def relay(cluster):
    with Relay(cluster.port) as relay:
        yield relay


@pytest.mark.usefixtures("short_segments")
@pytest.mark.parametrize(
    ("seed", "shape", "settings"),
    [
        (1, replace(CORRECTED, window="baskets"), {}),
        (2, replace(CORRECTED, window="seconds"), {"strategy": "idte"}),
        (3, replace(CORRECTED, node_support=True, ignore=True), {"strategy": "idte2"}),
        (4, CORRECTED, {"memory_limit": 100, "itemsets": "closed"}),
        (5, replace(LARGE, rounds=3, first_baskets=1200, change_chance=0.7), {}),
        (
            6,
            replace(CORRECTED, window="baskets", rare_items=True, max_basket_size=True),
            {"memory_limit": 100},
        ),
    ],
)
def test_every_update_equals_the_oracle(cluster, seed, shape, settings):
    history = random_history(seed, shape)
    miner = Miner(history.taxonomy, scheduler=cluster.address, **history.settings | settings)
    oracle = history.oracle(**settings)
    for steps in history.rounds:
        for step in steps:
            apply(step, miner)
            apply(step, oracle)
        if shape.rare_items:
            miner.engine.purge()  # changes the codes in blocks that workers hold
        assert_exact(miner.update(), oracle)


def test_mine_counts_on_the_scheduler(relay, tmp_path):
    baskets = [["jacket", "boots"], ["jacket"], ["shirt", "boots"], ["jacket", "boots", "shirt"]]
    (tmp_path / "baskets.csv").write_text("\n".join(map(",".join, baskets)))
    (tmp_path / "taxonomy.csv").write_text("child,parent\njacket,clothes\nshirt,clothes\n")
    oracle = Oracle([("jacket", "clothes"), ("shirt", "clothes")])
    oracle.add(baskets)
    arguments = "--taxonomy", tmp_path / "taxonomy.csv", "--show", "itemsets", "--format", "jsonl"

    result = run_program("mine", tmp_path / "baskets.csv", *arguments, "--scheduler", relay.address)

    assert result.returncode == 0, result.stderr
    assert "distributed" not in result.stderr
    records = map(json.loads, result.stdout.splitlines())
    assert {frozenset(record["items"]): record["count"] for record in records} == oracle.itemsets()
    assert relay.sent > 0


def test_a_small_increment_stays_local(cluster):
    workers = probes.Watched(cluster.address)
    twins = probes.twins_on(workers, [("b", "x")], min_support=0.2)
    twins.add([["a", "b"], ["a", "c"]] * 500)
    twins.checked_update()
    scans = workers.scans
    twins.add([["a", "b"]] * 5)
    twins.checked_update()
    assert workers.scans == scans > 0


def test_blocks_travel_once_and_without_ids_and_masks_as_bits(relay):
    workers, segments = connect(relay.address), probes.segments_of(8, ROWS)

    def bytes_sent(live):
        before = relay.sent
        assert workers.total(probes.live_baskets, segments) == [live]
        return relay.sent - before

    assert 0 < bytes_sent(8 * ROWS) - 8 * BLOCK_BYTES < CHATTER_BYTES
    unchanged = bytes_sent(8 * ROWS)
    assert unchanged < CHATTER_BYTES
    segments = [segment.without(np.arange(10)) for segment in segments]
    assert bytes_sent(8 * ROWS - 80) - unchanged == pytest.approx(ROWS, rel=0.5)
    assert bytes_sent(8 * ROWS - 80) - unchanged < ROWS / 2
    segments[0] = segments[0].without(np.array([ROWS - 1]))
    assert bytes_sent(8 * ROWS - 81) < CHATTER_BYTES


def test_a_worker_gets_a_hierarchy_once_and_a_question_once_and_gives_one_answer(relay):
    workers, segments = connect(relay.address), probes.segments_of(12)
    hierarchy, question = Hierarchy.of(Ragged.blank(50_000), np.empty(0, np.int32)), np.ones(100_000)
    workers.total(probes.live_baskets, segments, hierarchy)

    before = relay.sent
    workers.total(probes.live_baskets, segments, hierarchy, question)
    assert 0 < relay.sent - before - 2 * question.nbytes < CHATTER_BYTES

    before = relay.received
    counts = workers.total(probes.wide, segments, 200_000)
    assert (counts == 12).all()
    assert 0 < relay.received - before - 2 * counts.nbytes < CHATTER_BYTES


def test_a_block_keeps_its_index_and_is_read_from_the_shelf_once(cluster):
    reads = []

    def spilled(segment):
        block = segment.block
        stored = SpilledBlock(block.key, block.items, lambda: reads.append(block.key) or block.arrays)
        return replace(segment, stored=stored)

    workers, segments = connect(cluster.address), list(map(spilled, probes.segments_of(9)))
    assert [workers.total(probes.index_uses, segments)[0] for _ in range(3)] == [9, 18, 27]
    assert sorted(reads) == sorted(segment.stored.key for segment in segments)


def test_workers_forget_dropped_blocks_and_a_miner_that_has_gone(cluster):
    workers, segments = connect(cluster.address), probes.segments_of(6)
    keys = [segment.stored.key for segment in segments]
    with Client(cluster.address, set_as_default=False) as client:

        def held():
            return sorted(
                key for own in client.run(probes.blocks_held).values() for key in own if key in keys
            )

        workers.total(probes.live_baskets, segments)
        assert held() == sorted(keys)
        workers.total(probes.live_baskets, segments[4:])
        wait_for(lambda: held() == sorted(keys[4:]), "the dropped blocks to be freed")
        del workers
        gc.collect()
        wait_for(lambda: not held(), "all blocks to be freed")


def test_a_kernel_s_error_is_raised_and_a_lost_connection_is_not_retried_for_ever(cluster):
    workers, segments = connect(cluster.address), probes.segments_of(2)
    with pytest.raises(ArithmeticError, match="from a kernel"):
        workers.total(probes.failing, segments, ArithmeticError)
    with pytest.raises(ConnectionError, match=r"failed a count 6 times.*from a kernel"):
        workers.total(probes.failing, segments, BrokenPipeError)
    assert workers.total(probes.live_baskets, segments) == [200]
