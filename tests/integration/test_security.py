"""Logins over TLS, where each client has the ACLs that docs/deployment.md gives it and no others."""

import json
import logging
import time
from itertools import count

import pytest

from stream_miner import RuleReader
from tests.integration.checks import assert_reader_agrees, succeeds
from tests.integration.secured import (
    PASSWORD,
    ROOT,
    TOKEN_SECONDS,
    documented_acls,
    secured_cluster,
    unsigned_token,
)


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with secured_cluster(tmp_path_factory.mktemp("tls")) as cluster:
        yield cluster


@pytest.fixture
def log_in(broker, deployment):
    """Make the deployment's config file that of a new user with these ACLs, and return its `kafka.client`."""
    for topic in (deployment.rules_topic, deployment.model_topic):
        broker.create_topic(topic, config={"cleanup.policy": "compact"})
    broker.create_topic(deployment.dead_letter_topic)
    deployment.create_topics()
    numbers = count()

    def log_in(acls, login=broker.scram_login):
        user = f"{deployment.name}-{next(numbers)}"
        client = login(user)
        broker.grant(user, deployment, acls)
        deployment.configure(kafka={"bootstrap_servers": broker.tls_address, "client": client})
        return client

    return log_in


def test_each_client_works_with_its_documented_acls(broker, deployment, shop, log_in, tmp_path, caplog):
    log_in(documented_acls("check"))
    assert "fault" not in succeeds(deployment.command("check")).stdout
    instance = deployment.start().wait_ready()

    log_in(documented_acls("send"))
    baskets, taxonomy = tmp_path / "baskets.jsonl", tmp_path / "taxonomy.csv"
    shop.oracle.add(sent := shop.baskets(200))
    baskets.write_text("".join(json.dumps({"items": items}) + "\n" for items in sent))
    taxonomy.write_text("child,parent\nitem0,food\nitem1,food\n")
    succeeds(deployment.command("send", baskets, "--taxonomy", taxonomy))
    shop.oracle.change({"op": "insert", "id": "food", "children": ["item0", "item1"]})
    shop.assert_published(instance)

    log_in(documented_acls("send --sync"))
    taxonomy.write_text(taxonomy.read_text() + "item2,food\n")
    succeeds(deployment.command("send", "--taxonomy", taxonomy, "--sync"))
    shop.oracle.change({"op": "move", "id": "item2", "parent": "food"})
    shop.assert_published(instance)

    # A cycle, until item3 has left food. Then resending it changes the rules.
    cycle = {"op": "move", "id": "food", "parent": "item3"}
    deployment.change(
        {"op": "move", "id": "item3", "parent": "food"}, cycle, {"op": "move", "id": "item3", "parent": None}
    )
    instance.wait_for(deployment.dead_letters, "a dead letter")
    log_in(documented_acls("dead-letters"))
    assert "cycle" in succeeds(deployment.command("dead-letters", "--format", "jsonl")).stdout
    log_in(documented_acls("dead-letters --resend"))
    succeeds(deployment.command("dead-letters", "--resend"))
    shop.oracle.change(cycle)
    shop.assert_published(instance)

    client = log_in(documented_acls("RuleReader"))
    with RuleReader(broker.tls_address, deployment.rules_topic, client=client) as reader:
        assert_reader_agrees(reader, shop.oracle)
    assert [record.message for record in caplog.records if record.levelno >= logging.WARNING] == []

    log_in(documented_acls("status"))
    succeeds(deployment.command("status"))
    succeeds(deployment.command("check", "--verify"))
    assert instance.status()["problems"] == []
    assert instance.stop() == 0
    assert PASSWORD not in instance.log()


@pytest.mark.parametrize("missing", documented_acls("check"), ids=" ".join)
def test_check_misses_each_acl_of_the_service(deployment, log_in, missing):
    log_in([acl for acl in documented_acls("check") if acl != missing])
    report = deployment.command("check")
    if "closed to this client" not in report.stdout:  # Without any ACL, a topic looks like a missing one.
        assert report.returncode == 1, report.stdout
        assert missing[1].upper() in report.stdout


def test_check_names_a_wrong_password_without_showing_it(deployment, log_in):
    log_in(documented_acls("check"))
    report = deployment.command("check", env={"STREAM_MINER_KAFKA__CLIENT__SASL_PASSWORD": "wrong-horse"})
    assert report.returncode == 1
    assert "authentication" in report.stdout.lower()
    assert "horse" not in report.stdout + report.stderr


def test_tokens_from_oauth_cb_are_used_and_renewed(broker, deployment, shop, log_in):
    client = log_in(documented_acls("RuleReader"), broker.oauth_login)
    log_in(documented_acls("run"), broker.oauth_login)
    deployment.configure(kafka={"oauth_cb": f"{unsigned_token.__module__}:{unsigned_token.__name__}"})
    importable = {"PYTHONPATH": str(ROOT)}
    succeeds(deployment.command("check", env=importable))
    instance = deployment.start(env=importable)
    client |= {"oauth_cb": unsigned_token}
    with RuleReader(broker.tls_address, deployment.rules_topic, client=client) as reader:
        for idle_seconds in (0, 2 * TOKEN_SECONDS):  # The second round is on later tokens.
            time.sleep(idle_seconds)
            shop.send_baskets(100)
            deployment.produce(deployment.transactions_topic, [b"junk"])
            shop.assert_published(instance)
            assert_reader_agrees(reader, shop.oracle)
    instance.wait_for(lambda: len(deployment.dead_letters()) == 2, "both dead letters")
    assert instance.wait_ready().stop() == 0
