"""What can be checked of the container files without an engine or a cluster."""

import re
import tomllib
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from stream_miner.settings import load_settings
from stream_miner.web.access import OPEN_PATHS

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]


def resources(name):
    return list(yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text()))


def test_the_image_installs_extras_that_exist_and_is_not_root():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert set(re.search(r"/source\[(.+)\]", DOCKERFILE)[1].split(",")) <= extras.keys()
    assert int(re.findall(r"^USER (\d+)$", DOCKERFILE, re.MULTILINE)[-1]) != 0


def test_compose_gives_the_service_settings_that_lead_to_its_neighbours(monkeypatch):
    image = dict(re.findall(r"(STREAM_MINER_\w+)=(\S+)", DOCKERFILE))
    for name, value in (image | SERVICES["miner"]["environment"]).items():
        if value:  # The others come from the user's shell.
            monkeypatch.setenv(name, value)
    settings = load_settings()
    listeners = SERVICES["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"].split(",")
    assert f"CONTAINERS://{settings.kafka.bootstrap_servers}" in listeners
    [scrape] = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"]
    assert scrape["static_configs"] == [{"targets": [f"miner:{settings.http.port}"]}]


@pytest.mark.parametrize("name", SERVICES)
def test_compose_mounts_files_that_exist_and_publishes_only_on_loopback(name):
    sources = [volume.partition(":")[0] for volume in SERVICES[name].get("volumes", [])]
    assert all((DEPLOY / source).exists() for source in sources if source.startswith("."))
    assert all(port.startswith("127.0.0.1:") for port in SERVICES[name].get("ports", []))


@pytest.mark.parametrize("name", ["miner.yaml", "workers.yaml"])
def test_manifests_fit_the_kubernetes_schema(name):
    for resource in resources(name):
        assert kubernetes_validate.validate(resource, kubernetes_validate.latest_version(), strict=True)


def test_probes_need_no_token_and_reach_the_services_port():
    settings = load_settings(DEPLOY / "kubernetes/stream-miner.toml")
    [container] = resources("miner.yaml")[0]["spec"]["template"]["spec"]["containers"]
    assert container["ports"] == [{"name": "http", "containerPort": settings.http.port}]
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        assert container[probe]["httpGet"]["path"] in OPEN_PATHS
