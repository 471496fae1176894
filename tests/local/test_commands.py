"""`demo` and `dev`, run as a user runs them."""

import json
import re
import signal
import socket
import subprocess
from itertools import islice

import httpx
import psutil
import pytest

from stream_miner import Miner, RuleReader
from stream_miner.local import feeding, shop
from stream_miner.local.deployment import LocalDeployment
from stream_miner.local.processes import tethered, wait_for
from stream_miner.local.stories import SHOP_BASKETS
from stream_miner.mining.settings import MiningSettings
from tests.deployment import PROGRAM, environment, run_program
from tests.oracle import Oracle
from tests.processes import is_running


def read_until(process, text):
    output = ""
    while text not in output:
        line = process.stdout.readline().decode()
        assert line, output
        output += line
    return output


def started(*arguments, **variables):
    command = [*PROGRAM, *map(str, arguments)]
    return tethered(command, env=environment(**variables), stdout=subprocess.PIPE)


def test_the_demo_shows_the_shops_true_rules_and_leaves_nothing_behind(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("t")
    with socket.create_server(("127.0.0.1", 0)) as real_server:
        address = f"127.0.0.1:{real_server.getsockname()[1]}"
        variables = {
            "STREAM_MINER_KAFKA__BOOTSTRAP_SERVERS": address,
            "STREAM_MINER_REDIS__URL": f"redis://{address}",
        }
        with started("demo", TMPDIR=str(scratch), **variables) as demo:
            output = read_until(demo, "have started")
            children = psutil.Process(demo.pid).children(recursive=True)
            output += demo.stdout.read().decode()
            assert demo.wait() == 0
        real_server.setblocking(False)
        with pytest.raises(BlockingIOError):
            real_server.accept()
    assert children
    assert not any(is_running(child.pid) for child in children)
    assert list(scratch.iterdir()) == []

    miner = Miner(**shop.MINING)
    miner.change(shop.catalogue())
    miner.add(list(islice(shop.baskets(), SHOP_BASKETS)))
    expected = [len(miner.update().rules)]
    for revision in shop.REVISIONS:
        miner.change(revision.changes)
        expected.append(len(miner.update().rules))
    assert re.findall(rf"exact +{SHOP_BASKETS:,} baskets +(\d+) rules", output) == list(map(str, expected))
    assert re.search(r"estimate +[\d,]+ baskets", output)
    assert "+ Chickpeas => Plant-based" in output
    assert re.search("~ .*Overnight nappies", output)


def test_the_demo_streams_a_users_files(tmp_path):
    baskets, taxonomy = tmp_path / "baskets.jsonl", tmp_path / "taxonomy.csv"
    items = [["[red]tea", "milk"], ["coffee", "milk"], ["bread"]] * 3
    baskets.write_text("".join(json.dumps({"items": each}) + "\n" for each in items))
    taxonomy.write_text("child,parent\n[red]tea,drinks\ncoffee,drinks\n")
    result = run_program("demo", "--baskets", baskets, "--taxonomy", taxonomy, "--min-confidence", 0.9)
    assert result.returncode == 0, result.stderr
    assert re.search(r"exact +9 baskets +4 rules", result.stdout)
    assert re.search(r"\[red\]tea +milk +3 +33.33% +100.0%", result.stdout)
    assert "- milk => drinks" in result.stdout


@pytest.mark.slow
def test_the_demo_says_why_mining_failed(tmp_path):
    (baskets := tmp_path / "baskets.jsonl").write_text(json.dumps({"items": list("abcdefgh")}))
    result = run_program("demo", "--baskets", baskets, env={"STREAM_MINER_MINING__MAX_ITEMSETS": "10"})
    assert result.returncode == 1
    assert "max_itemsets" in result.stderr


def test_dev_feeds_the_shop_and_stops_on_a_signal(tmp_path):
    (config := tmp_path / "mine.toml").write_text('[http]\nport = 0\n[kafka]\nrules_topic = "findings"\n')
    with started("dev", "--shop", "--config", config) as dev:
        directions = read_until(dev, "Ctrl-C")
        assert "findings out" in directions
        page, settings = re.search(r"Page +(\S+)\nSettings +(.+)", directions).groups()
        wait_for(lambda: httpx.get(f"{page}status", trust_env=False, timeout=60).json()["model"], "a model")
        assert json.loads(run_program("status", "--json", "--config", settings).stdout)["model"]["rules"] > 0
        children = psutil.Process(dev.pid).children(recursive=True)
        dev.send_signal(signal.SIGTERM)
        assert dev.wait(60) == 0
    assert not any(is_running(child.pid) for child in children)


@pytest.mark.parametrize("where", ["nowhere", "file", "environment"])
def test_a_recipe_takes_the_place_of_the_shops_thresholds(where, tmp_path, monkeypatch):
    recipe = 'recipe = "bought-together"' * (where == "file")
    (config := tmp_path / "mine.toml").write_text(f"[mining]\nmin_confidence = 0.3\n{recipe}")
    monkeypatch.setenv("STREAM_MINER_HTTP__PORT", "0")
    if where == "environment":
        monkeypatch.setenv("STREAM_MINER_MINING__RECIPE", "bought-together")

    with LocalDeployment(config, feeding.SETTINGS, show_log=False) as deployment:
        mining = deployment.settings.mining

    thresholds = shop.MINING if where == "nowhere" else {"recipe": "bought-together"}
    expected = MiningSettings(**thresholds, min_confidence=0.3, window_baskets=shop.BASKETS_PER_YEAR // 2)
    assert mining.model_dump() == expected.model_dump()


@pytest.mark.slow
def test_dev_on_apache_kafka_takes_files_and_leaves_nothing_behind(tmp_path_factory):
    scratch, baskets = tmp_path_factory.mktemp("t"), tmp_path_factory.mktemp("in") / "baskets.jsonl"
    lists = [["tea", "milk"], ["tea", "milk", "rye"], ["rye"]] * 400
    baskets.write_text("".join(json.dumps({"items": items}) + "\n" for items in lists))
    oracle = Oracle()
    oracle.add(lists)
    variables = {"TMPDIR": str(scratch), "STREAM_MINER_WAVE__BASE_LENGTH": str(len(lists))}
    with started("dev", "--broker", "apache", **variables) as dev:
        directions = read_until(dev, "Ctrl-C")
        address, settings = re.search(r"Kafka +(\S+).*Settings +(\S+)", directions, re.DOTALL).groups()
        assert run_program("send", baskets, "--config", settings).returncode == 0
        with RuleReader(address) as reader:
            rules = wait_for(reader.snapshot, "a model").rules
        assert {(rule.antecedent, rule.consequent): rule.count for rule in rules} == oracle.rules()
        children = psutil.Process(dev.pid).children(recursive=True)
        assert "java" in [child.name() for child in children]
        dev.send_signal(signal.SIGTERM)
        assert dev.wait(60) == 0
    assert not any(is_running(child.pid) for child in children)
    assert list(scratch.iterdir()) == []


def test_the_shop_sells_only_its_catalogue_and_can_undo_its_revisions():
    baskets = list(islice(shop.baskets(), 2000))
    assert {item for basket in baskets for item in basket["items"]} == set(shop.PRODUCTS)
    miner = Miner(**shop.MINING)
    miner.add(baskets)
    miner.change(shop.catalogue())
    opening = miner.update()
    for revision in [*shop.REVISIONS, shop.reopening()] * 2:
        miner.change(revision.changes)
    assert dict(miner.update().itemsets) == dict(opening.itemsets)
    assert len(miner.update().rules) == len(opening.rules)
