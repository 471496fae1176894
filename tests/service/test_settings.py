import os
import re
from pathlib import Path

import pytest
from pydantic import BaseModel

from stream_miner.kafka.clients import client_config, new_consumer
from stream_miner.service.metrics import Metrics
from stream_miner.settings import Settings, load_settings

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "config" / "stream-miner.toml"


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("STREAM_MINER_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "settings.toml").write_text(text)
        return load_settings(tmp_path / "settings.toml")

    return load


def test_the_example_shows_the_defaults():
    addresses = {
        "kafka": {"bootstrap_servers": "localhost:9092"},
        "redis": {"url": "redis://localhost:6379/0"},
    }
    assert load_settings(EXAMPLE).model_dump() == Settings(**addresses).model_dump()


def test_the_lines_that_the_example_comments_out_work(load):
    settings = load(re.sub(r'(?m)^# (?=["\w.]+ = )', "", EXAMPLE.read_text()))
    assert settings.mining.ignore == ("carrier bag",)
    assert client_config(settings)["sasl.mechanism"] == "SCRAM-SHA-512"


def test_variables_outrank_secret_files_which_outrank_the_file(load, monkeypatch, tmp_path):
    (tmp_path / "STREAM_MINER_REDIS__PASSWORD").write_text("From a File\n")
    (tmp_path / "STREAM_MINER_HTTP__TOKEN").write_text("from a file")
    monkeypatch.setenv("STREAM_MINER_SECRETS_DIR", str(tmp_path))
    monkeypatch.setenv("STREAM_MINER_HTTP__TOKEN", "1234")
    monkeypatch.setenv("STREAM_MINER_MINING__MIN_SUPPORT", "0.07")
    monkeypatch.setenv("STREAM_MINER_MINING__NODE_SUPPORT", '{"Milk": 0.2}')
    monkeypatch.setenv("STREAM_MINER_PORT_9464_TCP_ADDR", "set by Kubernetes")
    settings = load('mining = {min_support = 0.5, max_length = 2}\nredis.password = "old"')
    assert (settings.mining.min_support, settings.mining.max_length) == (0.07, 2)
    assert settings.mining.node_support == {"Milk": 0.2}
    assert settings.redis.password.get_secret_value() == "From a File"
    assert settings.http.token.get_secret_value() == "1234"


@pytest.mark.parametrize("password", ["s3cret", "12.50", "true", "null", '"quoted"', "{x", "[1]"])
def test_client_properties_arrive_as_written_in_any_spelling(load, monkeypatch, password):
    monkeypatch.setenv("STREAM_MINER_KAFKA__CLIENT__SASL_PASSWORD", password)
    settings = load(
        '[kafka]\nbootstrap_servers = ["a:1", "b:2"]\n'
        '[kafka.client]\nsocket.timeout.ms = 900\n"check.crcs" = true\n"sasl.password" = "old"'
    )
    assert client_config(settings).items() >= {
        "bootstrap.servers": "a:1,b:2",
        "socket.timeout.ms": "900",
        "check.crcs": "true",
        "sasl.password": password,
    }.items()  # fmt: skip


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("mining.min_suport = 0.1", "mining.min_suport"),
        ("minning.min_support = 0.1", "minning"),
        ("mining.min_support = 5", "mining.min_support.*fraction"),
        ("publish.tolerance = nan", "publish.tolerance"),
        ('publish.measures = ["joy"]', "publish.measures.*joy"),
        ('name = "a:b"', "name"),
        ('kafka.client."auto.offset.reset" = "latest"', "kafka.client.*auto.offset.reset"),
        ('kafka.rules_topic = "taxonomy"', "kafka.taxonomy_topic and kafka.rules_topic"),
        ('events.baskets.shop = {topics = ["rules"], items = "items"}', "events and kafka.rules_topic"),
        ('redis = {cluster = true, sentinels = ["a:1"]}', "redis.*cluster"),
        ('cluster.scheduler = "a:1"\nmining.itemsets = "maximal"', "cluster.scheduler.*maximal"),
        ("[kafka", "settings.toml is not valid TOML"),
    ],
)
def test_an_unknown_or_impossible_setting_is_named(load, text, named):
    with pytest.raises(ValueError, match=named):
        load(text)


@pytest.mark.parametrize("name", ["MIN_SUPPORT", "MINNING__MIN_SUPPORT", "MINING__MIN_SUPORT", "HTTPS__PORT"])
def test_an_unknown_variable_is_named(monkeypatch, name):
    monkeypatch.setenv(f"STREAM_MINER_{name}", "1")
    with pytest.raises(ValueError, match="(?i)" + name.rpartition("__")[2]):
        load_settings()


def test_a_property_that_librdkafka_lacks_is_named(local_broker):
    settings = Settings(
        kafka={"bootstrap_servers": local_broker.address, "client": {"sasl.pasword": "hunter2"}}
    )
    with pytest.raises(ValueError, match=r"kafka\.client.*sasl\.pasword") as refusal:
        new_consumer(settings)
    assert "hunter2" not in str(refusal.value)


def test_secrets_show_neither_in_settings_nor_in_errors(load):
    text = 'redis.url = "redis://u:hunter2@h"\nhttp.token = "hunter2"\nkafka.client.sasl.password = "hunter2"'
    assert "hunter2" not in repr(load(text)) + load(text).model_dump_json()
    with pytest.raises(ValueError, match=r"redis\.pasword") as refusal:
        load(text + '\nredis.pasword = "hunter2"')
    assert "hunter2" not in str(refusal.value)


def test_the_docs_name_every_setting_and_metric():
    page = (ROOT / "docs" / "settings.md").read_text()
    tables = [value for name, value in Settings() if isinstance(value, BaseModel) and name != "events"]
    assert not [name for table in tables for name in type(table).model_fields if f"{name}`" not in page]

    page = (ROOT / "docs" / "metrics.md").read_text()
    families = [family for family in Metrics().registry.collect() if family.name.startswith("stream_miner_")]
    exported = {family.name + "_total" * (family.type == "counter") for family in families}
    assert {f"stream_miner_{name}" for name in re.findall(r"(?m)^\| `(\w+)` \| [CGH]", page)} == exported
