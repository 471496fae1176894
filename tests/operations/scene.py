"""A small deployment with known rules, and running commands on it in this process, which is quick."""

from typer.testing import CliRunner

from stream_miner.cli.app import app
from tests.oracle import Oracle
from tests.service.stepping import hurry

EDGES = [("jacket", "outerwear"), ("ski pants", "outerwear"), ("boots", "footwear"), ("shoes", "footwear")]
BASKETS = [["shirt"], ["jacket", "boots"], ["ski pants", "boots"], ["shoes"], ["shoes"], ["jacket"]]
MINING = {"min_support": 0.3, "min_confidence": 0.6}


def operate(deployment, *arguments, input=None):
    command = [*map(str, arguments), "--config", str(deployment.config)]
    return CliRunner().invoke(app, command, input=input, catch_exceptions=False)


def prepare(deployment, baskets=BASKETS):
    """Send the taxonomy and baskets. They have no ids, so one that is counted twice shows."""
    hurry(deployment)
    deployment.configure(mining=MINING, lease={"seconds": 2})
    deployment.change([{"op": "insert", "id": child, "parent": parent} for child, parent in EDGES])
    deployment.send(baskets)


def started(deployment, baskets=BASKETS):
    prepare(deployment, baskets)
    instance = deployment.start()
    instance.wait_exact(len(baskets))
    return instance


def expected_rules(baskets=BASKETS):
    oracle = Oracle(taxonomy=EDGES, **MINING)
    oracle.add(baskets)
    assert oracle.rules()
    return oracle.rules()
