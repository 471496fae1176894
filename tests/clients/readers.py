"""The Python and the Java reader behind one interface, which gives answers as `answers.py` has them."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

from stream_miner import RuleReader
from stream_miner.local.java import SMALL_JVM, fetch_jars, java_command, java_home
from stream_miner.local.processes import tethered, wait_for
from tests.clients.answers import key_of, listed
from tests.deployment import PATIENCE_SECONDS
from tests.rules.shops import sides

LIBRARY = Path(__file__).resolve().parents[2] / "clients" / "java"


class Reader:
    """`version(timeout)` is None if nothing is published, and raises TimeoutError as `RuleReader` does."""

    def wait_for_version(self, version):
        wait_for(lambda: self.version() == version, f"version {version}", PATIENCE_SECONDS)


class PythonReader(Reader):
    def __init__(self, reader):
        self._reader = reader

    def version(self, timeout=PATIENCE_SECONDS):
        snapshot = self._reader.snapshot(timeout)
        return snapshot.version if snapshot else None

    def assert_answers(self, expected, baskets, nodes):
        """It has no look-up by node, and its look-up by basket is `recommend`."""
        snapshot = self._reader.snapshot(PATIENCE_SECONDS)
        for field in ("version", "baskets", "exact", "max_length", "shortened"):
            assert getattr(snapshot, field) == expected[field]
        rules = {key_of(rule.antecedent, rule.consequent): rule for rule in snapshot.rules}
        assert {
            key: [rule.count, round(rule.count / rule.confidence), _consequent_count(rule)]
            for key, rule in rules.items()
        } == expected["rules"]
        names = {pair for rule in rules.values() for pair in rule.names.items()}
        assert names == set(expected["names"].items())
        for each in expected["suggestions"]:
            assert {"request": each["request"]} | _suggest(snapshot, each["request"]) == each


class JavaReader(Reader):
    """A process that runs Probe.java."""

    def __init__(self, process):
        self.process = process

    def version(self, timeout=PATIENCE_SECONDS):
        reply = self._ask(timeout)
        if "timeout" in reply:
            raise TimeoutError(reply["timeout"])
        return reply["version"]

    def wait_for_stall(self, words):
        wait_for(lambda: words in (self.stall_reason() or ""), f"a stall with {words!r}", PATIENCE_SECONDS)

    def stall_reason(self):
        return self._ask(0)["stall_reason"]

    def assert_answers(self, expected, baskets, nodes):
        requests = [each["request"] for each in expected["suggestions"]]
        reply = self._ask(PATIENCE_SECONDS, {"baskets": baskets, "nodes": nodes, "requests": requests})
        assert reply.get("answers", reply) == expected
        assert list(reply["answers"]["rules"]) == list(expected["rules"])

    def _ask(self, seconds, look_ups=None):
        request = {"waitMillis": round(1000 * seconds), "lookUps": look_ups}
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())


@contextmanager
def python_reader(address, rules_topic):
    with RuleReader(address, rules_topic) as reader:
        yield PythonReader(reader)


@contextmanager
def java_reader(jars, address, rules_topic, properties=None, jvm_options=SMALL_JVM):
    client = json.dumps({"bootstrap.servers": address} | (properties or {}))
    command = java_command(jars, "streamminer.probe.Probe", rules_topic, client, jvm_options=jvm_options)
    with tethered(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield JavaReader(process)
        process.stdin.close()
        assert process.wait(PATIENCE_SECONDS) == 0, "The reader did not close cleanly."


def build_java_reader(folder):
    """Fill a folder with the jars of the library, its dependencies and the probe.

    Maven's own build has one target folder, which test processes would have to share.
    """
    dependencies = [
        ":".join(each.findtext(f"{{*}}{field}") for field in ("groupId", "artifactId", "version"))
        for each in ElementTree.parse(LIBRARY / "pom.xml").findall("{*}dependencies/{*}dependency")
        if each.findtext("{*}scope") != "test"
    ]
    for jar in fetch_jars(*dependencies).glob("*.jar"):
        (folder / jar.name).symlink_to(jar)
    sources = [*LIBRARY.glob("src/main/**/*.java"), *LIBRARY.glob("src/test/**/probe/*.java")]
    _run_tool("javac", "-encoding", "UTF-8", "-cp", folder / "*", "-d", folder / "classes", *sources)
    _run_tool("jar", "--create", "--file", folder / "reader.jar", "-C", folder / "classes", ".")
    return folder


def _run_tool(name, *arguments):
    options = (f"-J{option}" for option in SMALL_JVM)
    subprocess.run([java_home() / "bin" / name, *options, *arguments], check=True)


def _consequent_count(rule):
    return round(rule.confidence / rule.lift * rule.baskets)


def _suggest(snapshot, request):
    if "basket" not in request:
        rows = snapshot.recommendation_table(**request).to_pylist()
        return {"rows": [[row["product"], row["item"], row["score"]] for row in rows]}
    offers = snapshot.recommend(**request)
    items = ((o.item, o.score, o.rule and sides(o.rule), o.because, o.borrowed) for o in offers)
    return {"items": listed(items), "unknown": list(offers.unknown)}
