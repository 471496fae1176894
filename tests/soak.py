"""The long tests of exactly once: `python -m tests.soak`, or with `--help` for running a part."""

import argparse
import os
import random
import sys
import tempfile
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from stream_miner.local.redis_server import LocalRedis
from tests.apache_kafka import running_apache_kafka
from tests.deployment import Deployment
from tests.random_shop import RandomShop
from tests.simulation.run import simulator


class Survived(NamedTuple):
    miners_killed: int
    baskets: int
    rules: int


def failing_seeds(seeds):
    failed = []
    with simulator() as simulate:
        for seed in seeds:
            try:
                simulate(seed)
            except Exception:
                print(f"Seed {seed} failed:\n{traceback.format_exc()}", file=sys.stderr)
                failed.append(seed)
    return failed


def run_seeds(seeds):
    workers = min(len(seeds), os.cpu_count())
    with ProcessPoolExecutor(workers) as pool:
        shares = pool.map(failing_seeds, [seeds[worker::workers] for worker in range(workers)])
        return sorted(seed for failed in shares for seed in failed)


def kill_instances(deployment, kills, seed):
    """Kill working instances at random moments while baskets without ids and taxonomy changes stream in."""
    chance, shop = random.Random(seed), RandomShop(deployment, seed)
    deployment.partitions = 6
    deployment.configure(
        wave={"bin_size": 100, "longevity": 400},
        # Short time-outs, so that most of the run is spent working and not waiting for the dead.
        lease={"seconds": 1},
        kafka={"client": {"session.timeout.ms": 1100}},
    )
    instances, miners_killed = [deployment.start() for _ in range(3)], 0
    for instance in instances:
        instance.wait_ready()
    for _ in range(kills):
        # One that is still importing has nothing to lose.
        victim = instances[0].wait_for(lambda: _pick_running(instances, chance), "a running instance")
        moment = time.monotonic() + chance.uniform(0, 2)
        while time.monotonic() < moment:
            shop.send()
            time.sleep(chance.uniform(0, 0.1))
        miners_killed += victim.status()["mining"]
        victim.kill()
        instances[instances.index(victim)] = deployment.start()

    shop.assert_published(instances[0])
    assert [instance.wait_ready().stop() for instance in instances] == [0, 0, 0]
    return Survived(miners_killed, shop.oracle.baskets, len(shop.oracle.rules()))


def _pick_running(instances, chance):
    assert all(instance.process.poll() is None for instance in instances), "an instance stopped by itself"
    running = [instance for instance in instances if instance.status()]
    return len(running) > 1 and chance.choice(running)


def run_kills(kills, seed):
    with (
        running_apache_kafka() as broker,
        LocalRedis() as redis,
        tempfile.TemporaryDirectory() as folder,
        Deployment(broker, redis.url, Path(folder)) as deployment,
    ):
        survived = kill_instances(deployment, kills, seed)
        deployment.instances.clear()  # Their logs are printed only after a failure.
    return survived


def main():
    parser = argparse.ArgumentParser(
        description="Run the simulation's seeds, then kill instances on Apache Kafka."
    )
    parser.add_argument("--seeds", type=int, default=10_000, help="how many seeds to simulate; 0 for none")
    parser.add_argument("--kills", type=int, default=200, help="how many instances to kill; 0 for none")
    parser.add_argument("--seed", type=int, help="simulate this seed and do nothing else")
    options = parser.parse_args()
    seeds = range(options.seeds) if options.seed is None else range(options.seed, options.seed + 1)
    if seeds:
        started, failed = time.monotonic(), run_seeds(seeds)
        print(f"{len(seeds)} seeds in {time.monotonic() - started:.0f} s: {len(failed)} failed.", flush=True)
        if failed:
            sys.exit(f"Failed seeds: {failed}")
    if options.kills and options.seed is None:
        started, survived = time.monotonic(), run_kills(options.kills, seed=0)
        print(
            f"{options.kills} kills, {survived.miners_killed} of the active miner, in "
            f"{time.monotonic() - started:.0f} s: {survived.baskets} baskets were counted once each, "
            f"and the topic's {survived.rules} rules equal the oracle's."
        )


if __name__ == "__main__":
    main()
