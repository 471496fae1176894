"""Times the Java reader on a large model of FoodMart: `python -m tests.clients.speed`."""

import json
import subprocess
import tempfile
from pathlib import Path

from stream_miner.local.java import java_command
from stream_miner.local.redis_server import LocalRedis
from tests import data
from tests.apache_kafka import running_apache_kafka
from tests.clients.readers import build_java_reader
from tests.deployment import Deployment

MINING = {"min_support": 0.002, "min_confidence": 0.1}


def main():
    with (
        running_apache_kafka() as kafka,
        LocalRedis() as redis,
        tempfile.TemporaryDirectory() as folder,
        Deployment(kafka, redis.url, Path(folder)) as deployment,
    ):
        baskets, edges = data.baskets("foodmart"), data.edges("foodmart/taxonomy.csv")
        deployment.configure(mining=MINING)
        deployment.change([{"op": "insert", "id": child, "parent": parent} for child, parent in edges])
        deployment.send(baskets)
        instance = deployment.start()
        instance.wait_exact(len(baskets))
        instance.stop()
        arguments = "streamminer.probe.Speed", kafka.address, deployment.rules_topic
        command = java_command(build_java_reader(Path(folder)), *arguments, jvm_options=["-Xmx1g"])
        subprocess.run(command, input=json.dumps({"baskets": baskets[::20]}), text=True, check=True)


if __name__ == "__main__":
    main()
