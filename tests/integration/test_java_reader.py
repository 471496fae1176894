"""The Java reader behind a login with only its documented ACLs, and through the crash of its broker."""

import pytest

from stream_miner.local.apache_kafka import ApacheKafka
from stream_miner.local.processes import wait_for
from tests.apache_kafka import KafkaCluster
from tests.clients.readers import build_java_reader, java_reader
from tests.clients.recordings import FIRST, LAST, ReplayTopics, assert_comes_to_show, assert_shows, between
from tests.deployment import Deployment
from tests.integration.secured import documented_acls, secured_cluster


@pytest.fixture(scope="module")
def jars(tmp_path_factory):
    return build_java_reader(tmp_path_factory.mktemp("java"))


def as_java_properties(login):
    module = "org.apache.kafka.common.security.scram.ScramLoginModule"
    credentials = f'username="{login["sasl.username"]}" password="{login["sasl.password"]}"'
    return {
        "security.protocol": login["security.protocol"],
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": login["ssl.ca.location"],
        "sasl.mechanism": login["sasl.mechanism"],
        "sasl.jaas.config": f"{module} required {credentials};",
    }


def test_it_names_what_is_refused_and_works_once_it_has_the_documented_acls(jars, tmp_path):
    with secured_cluster(tmp_path) as cluster:
        topics, deployment = ReplayTopics(cluster).create(), Deployment(cluster, "unused", tmp_path)
        deployment.rules_topic, deployment.model_topic = topics.names.values()
        topics.replay(between(0, FIRST))
        login = cluster.scram_login("reader")

        wrong = as_java_properties(login | {"sasl.password": "wrong-horse"})
        with java_reader(jars, cluster.tls_address, topics.rules, wrong) as reader:
            reader.wait_for_stall("Authentication failed")
            assert "horse" not in reader.stall_reason()

        properties = as_java_properties(login) | {"group.id": "closed-to-this-user"}
        with java_reader(jars, cluster.tls_address, topics.rules, properties) as reader:
            reader.wait_for_stall("TopicAuthorizationException")
            cluster.grant("reader", deployment, documented_acls("RuleReader"))
            assert_shows(reader, FIRST)
            topics.replay(between(FIRST, LAST))
            assert_comes_to_show(reader, LAST)
            assert reader.stall_reason() is None


def test_the_last_version_stays_while_the_broker_is_down(jars):
    with ApacheKafka() as kafka:
        topics = ReplayTopics(KafkaCluster(kafka.address)).create()
        topics.replay(between(0, FIRST))
        with java_reader(jars, kafka.address, topics.rules) as reader:
            assert_shows(reader, FIRST)
            kafka.kill()
            reader.wait_for_stall("Kafka does not answer")
            assert_shows(reader, FIRST)

            kafka.start()
            wait_for(lambda: reader.stall_reason() is None, "the stall to end")
            topics.replay(between(FIRST, LAST))
            assert_comes_to_show(reader, LAST)
