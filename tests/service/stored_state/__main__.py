"""Has the service write a state with a checkpoint and a journal, and saves it with its inputs."""

import json
import tempfile
from pathlib import Path

from stream_miner.local.broker import LocalBroker
from stream_miner.local.redis_server import LocalRedis
from stream_miner.store.records import FORMAT_VERSION
from tests.deployment import Deployment
from tests.histories import CORRECTED, Add, apply, random_history
from tests.oracle import Oracle
from tests.service.stepping import Stepped
from tests.service.stored_state import FOLDER, MINING, NAME, dump


def write_state(deployment):
    history, oracle = random_history(3, CORRECTED), Oracle(**MINING)
    parents = history.oracle().taxonomy.parents
    changes = [[{"op": "insert", "id": node, "parent": sorted(parents[node])} for node in parents]]
    messages = []
    oracle.change(changes[0])
    deployment.change(changes[0])
    for role, rounds in (("all", history.rounds[:5]), ("ingest", history.rounds[5:])):
        for step in (step for steps in rounds for step in steps):
            apply(step, oracle)
            if isinstance(step, Add):
                deployment.send(step.messages)
                messages += step.messages
            else:
                deployment.change(step.changes)
                changes += [] if step.refused else [step.changes]
        instance = Stepped(deployment, role)
        if role == "all":
            instance.until_exact(oracle.baskets, ingested=len(messages))
        instance.until(instance.instance.ready)
        instance.stop()
    return {"mining": MINING, "changes": changes, "messages": messages}


with (
    LocalBroker() as broker,
    LocalRedis() as redis,
    tempfile.TemporaryDirectory() as folder,
    Deployment(broker, redis.url, Path(folder)) as deployment,
):
    deployment.partitions, deployment.settings["name"] = 1, NAME
    deployment.configure(mining=MINING)
    content = write_state(deployment) | {"keys": dump(redis.client)}
    (FOLDER / f"format-{FORMAT_VERSION}.json").write_text(json.dumps(content) + "\n")
