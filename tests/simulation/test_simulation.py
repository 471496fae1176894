"""Seeds of the simulation, and proof that it notices when a check is taken out of the service."""

import pytest

from stream_miner.service import admission
from stream_miner.service.time_order import TimeOrder
from stream_miner.store import records, scripts
from tests.simulation.run import simulator

SEEDS_PER_TEST = 50


@pytest.fixture
def simulate():
    with simulator() as simulate:
        yield simulate


@pytest.mark.parametrize("first", range(0, 200, SEEDS_PER_TEST))
def test_the_rules_topic_comes_right_whatever_fails(simulate, first):
    for seed in range(first, first + SEEDS_PER_TEST):
        try:
            simulate(seed)
        except Exception as error:
            error.add_note(f"Repeat it with: python -m tests.soak --seed {seed}")
            raise


def test_a_seed_repeats_its_run(simulate):
    first, second = simulate(8), simulate(8)
    assert len(first.broker.versions) > 1
    assert (first.broker.versions, first.clock.now) == (second.broker.versions, second.clock.now)


def remove(monkeypatch, check, replacement, but=()):
    names = [name for name, script in vars(scripts).items() if name.isupper() and check in str(script)]
    assert names
    for name in set(names) - set(but):
        monkeypatch.setattr(scripts, name, getattr(scripts, name).replace(check, replacement))


def run_seeds(simulate, **choices):
    for seed in range(2_000):
        simulate(seed, **choices)


def test_it_catches_a_missing_offset_check(simulate, monkeypatch):
    remove(monkeypatch, "(field(move[1]) or '') ~= move[2]", "false")
    with pytest.raises(AssertionError, match=r"baskets were journalled|differs from the oracle"):
        run_seeds(simulate)


def test_it_catches_a_missing_lease_check(simulate, monkeypatch):
    remove(monkeypatch, "redis.call('GET', lease) == ARGV[1]", "true", but=["ACQUIRE", "RENEW", "RELEASE"])
    with pytest.raises(AssertionError, match="without the lease"):
        run_seeds(simulate)


class AnyDigest(str):
    def __ne__(self, other):
        return False


@pytest.mark.slow
def test_it_catches_a_missing_hash_check(simulate, monkeypatch):
    remove(monkeypatch, "string.sub(found, 1, 40) == digest", "true")
    digest_of = records.digest_of
    monkeypatch.setattr(records, "digest_of", lambda text: AnyDigest(digest_of(text)))
    with pytest.raises(AssertionError, match=r"was published|differs from the oracle|not trimmed"):
        run_seeds(simulate)


def test_it_catches_a_window_that_does_not_wait_for_partitions_that_are_behind(simulate, monkeypatch):
    release = TimeOrder.release
    monkeypatch.setattr(TimeOrder, "release", lambda order, *_: release(order))
    with pytest.raises(AssertionError, match=r"was published|differs from the oracle"):
        run_seeds(simulate, orders=["time"], windows=["baskets", "seconds"])


def test_it_catches_a_missing_check_of_the_identity(simulate, monkeypatch):
    for comparison in ("mismatches", "narrowings"):
        monkeypatch.setattr(admission, comparison, lambda *_: [])
    with pytest.raises(AssertionError, match="a stranger was let in"):
        run_seeds(simulate)
