"""The service as production runs it: behind TLS and an ACL, under Sentinel, and on a Redis Cluster."""

import random
import re
from pathlib import Path

import pytest

from stream_miner.settings import RedisSettings
from stream_miner.store.connection import connect
from stream_miner.store.keyspace import Keyspace
from tests.deployment import Deployment
from tests.operations.scene import BASKETS, expected_rules, operate, prepare
from tests.operations.topologies import PASSWORD, ClusterLosingBlobs, ShardedCluster, WatchedPair, running

MANUAL = Path(__file__).parents[2] / "docs" / "deployment.md"


def allow_as_the_manual_says(server, name, password):
    acl = re.search(r"ACL SETUSER[^`]*", MANUAL.read_text())[0]
    words = acl.replace("PASSWORD", password).replace("~stream-miner", f"~{name}").split()
    server.client.execute_command(*words)


def test_tls_to_both_servers_and_the_manuals_acl_work_and_no_secret_shows(
    local_broker, tls_front, tls_redis, certificates, tmp_path
):
    with Deployment(local_broker, tls_redis.tls_url("stream-miner"), tmp_path) as deployment:
        allow_as_the_manual_says(tls_redis, deployment.name, "s3cret")
        (secrets := tmp_path / "secrets").mkdir()
        (secrets / "STREAM_MINER_REDIS__PASSWORD").write_text("s3cret\n")
        prepare(deployment)
        tls = {
            "security.protocol": "SSL",
            "ssl.ca.location": str(certificates.ca),
            "ssl.certificate.location": str(certificates.own),
            "ssl.key.pem": certificates.own.read_text(),
        }
        deployment.configure(kafka={"bootstrap_servers": f"127.0.0.1:{tls_front}", "client": tls})
        deployment.configure(log={"level": "debug"})
        local_broker.advertise(tls_front)
        instance = deployment.start(env={"STREAM_MINER_SECRETS_DIR": str(secrets)})
        instance.wait_exact(len(BASKETS))
        shown = [instance.get(path).text for path in ("/status", "/metrics", "/rules")]
        assert instance.stop() == 0

        deployment.configure(redis={"password": "s3cret"})
        for command in ["status"], ["check", "--verify"], ["export", tmp_path / "state.zip"]:
            result = operate(deployment, *command)
            assert result.exit_code == 0, result.output
            shown.append(result.output)
        everything = "".join([*shown, instance.log(), (tmp_path / "state.zip").read_text("latin-1")])
        assert f"holds just its {len(expected_rules())} rules" in everything
        assert "s3cret" not in everything
        assert "PRIVATE KEY" not in everything
        assert [entry["object"] for entry in tls_redis.client.acl_log()] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "denied"),
    [(WatchedPair, []), (ShardedCluster, ["-wait", "-role"]), (ClusterLosingBlobs, [])],
    ids=["sentinel", "cluster without WAIT", "cluster losing blobs"],
)
def test_each_basket_counts_once_over_a_failover_during_ingest(apache_kafka, tmp_path, kind, denied):
    chance = random.Random(1)
    rounds = [chance.choices(BASKETS, k=50) for _ in range(24)]
    baskets = [basket for round_ in rounds for basket in round_]
    with running(kind) as topology, Deployment(apache_kafka, "", tmp_path) as deployment:
        for server in topology.servers:
            allow_as_the_manual_says(server, deployment.name, PASSWORD)
            server.client.execute_command("ACL", "SETUSER", "stream-miner", *denied)
        deployment.configure(redis=topology.settings, wave={"bin_size": 50, "longevity": 200})
        prepare(deployment, rounds[0])
        instance = deployment.start()
        instance.wait_exact(len(rounds[0]))
        if kind is not WatchedPair:
            keys = Keyspace(connect(RedisSettings(**topology.settings)), deployment.name)
            orphans = [keys.put("history", b"segment") for _ in range(40)]
            assert all(master.client.keys("*:history:*") for master in topology.masters)
            keys.delete(orphans)
        for number, round_ in enumerate(rounds[1:]):
            deployment.send(round_)
            if number == 10:
                # These baskets reach the masters but not the replicas, so Redis goes back in time.
                topology.stop_replication()
            if number == 14:
                instance.wait_for(
                    lambda: instance.status()["baskets_ingested"] > 12 * 50, "unreplicated writes"
                )
                topology.fail_over(deployment.name)
        instance.wait_exact(len(baskets))
        assert deployment.rule_counts() == expected_rules(baskets)
        assert instance.status()["baskets_ingested"] == len(baskets)
        assert PASSWORD not in instance.log()
        assert "watch-secret" not in instance.log()
        for command in ["check", "--verify"], ["export", tmp_path / "state.zip"]:
            result = operate(deployment, *command)
            assert result.exit_code == 0, result.output
