import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from filelock import FileLock
from platformdirs import user_cache_path

from stream_miner.service.metrics import Metrics

DEPLOY = Path(__file__).parents[2] / "deploy"
ALERTS = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
# Debian 13 moved it out of the package prometheus.
UNPACK_PROMTOOL = """
(apt-get download promtool || apt-get download prometheus) && dpkg-deb -x prom*.deb package &&
mv package/usr/bin/promtool . ; rm -rf prom*.deb package
"""


def debians_promtool():
    """Unpack it into the user's cache, which needs no root. Conda-forge's prometheus has no promtool."""
    folder = user_cache_path("stream-miner") / "promtool"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "promtool").exists():
            subprocess.run(UNPACK_PROMTOOL, shell=True, cwd=folder, capture_output=True)
    return shutil.which("promtool", path=folder)


@pytest.fixture(scope="module")
def promtool():
    program = shutil.which("promtool") or debians_promtool()
    if not program:
        pytest.skip("promtool is not on PATH, and apt-get could not download it")

    def run(*arguments):
        result = subprocess.run(
            [program, *arguments], cwd=DEPLOY / "prometheus", capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr

    return run


def test_each_alert_fires_when_it_should_and_only_then(promtool):
    promtool("check", "config", "prometheus.yml")
    promtool("test", "rules", "alerts_test.yml")
    tests = yaml.safe_load((DEPLOY / "prometheus/alerts_test.yml").read_text())["tests"]
    tested = {case["alertname"] for test in tests for case in test["alert_rule_test"]}
    assert tested == {alert["alert"] for alert in ALERTS}


def test_the_dashboards_queries_are_valid(promtool, tmp_path):
    rules = [{"record": "query", "expr": query.replace("$__rate_interval", "1m")} for query in QUERIES]
    groups = [
        {"name": str(number), "rules": [rule | {"record": f"query{number}"}]}
        for number, rule in enumerate(rules)
    ]
    (file := tmp_path / "queries.yml").write_text(yaml.safe_dump({"groups": groups}))
    promtool("check", "rules", file)


def test_every_metric_named_in_deploy_is_exported():
    suffixes = {"gauge": [""], "counter": ["_total"], "histogram": ["_bucket", "_count", "_sum"]}
    families = Metrics().registry.collect()
    exported = {family.name + suffix for family in families for suffix in suffixes[family.type]}
    text = "".join(file.read_text() for file in DEPLOY.rglob("*") if file.is_file())
    named = set(re.findall(r"\bstream_miner_\w+", text))
    assert len(named) > 20
    assert named - exported == set()
