import json
import os

import pytest
from typer.testing import CliRunner

from stream_miner.cli.app import app


@pytest.fixture(autouse=True)
def _no_notice_of_compiling(monkeypatch):
    monkeypatch.setattr("stream_miner.cli.compiling.say", lambda *_: None)


@pytest.fixture
def run(monkeypatch):
    """Run a command in this process, and check its exit status."""
    for name in [name for name in os.environ if name.upper().startswith("STREAM_MINER_")]:
        monkeypatch.delenv(name)

    def run(*arguments, status=0, input=None):
        result = CliRunner().invoke(app, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result

    return run


@pytest.fixture
def records(run):
    """What `mine` prints as JSON Lines."""
    return lambda *arguments: list(
        map(json.loads, run("mine", *arguments, "--format", "jsonl").stdout.splitlines())
    )


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def clothes(file):
    """Srikant and Agrawal's example, as arguments of `mine`."""
    edges = "Jacket,Outerwear\nSki Pants,Outerwear\nOuterwear,Clothes\nShirt,Clothes\n"
    edges += "Shoes,Footwear\nBoots,Footwear\n"
    baskets = file("baskets.csv", "Shirt\nJacket,Boots\nSki Pants,Boots\nShoes\nShoes\nJacket\n")
    taxonomy = file("taxonomy.csv", "child,parent\n" + edges)
    return [baskets, "--taxonomy", taxonomy, "--min-support", 0.3, "--min-confidence", 0.6]
