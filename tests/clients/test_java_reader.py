"""The Java reader before its topics exist, and the example in its manual."""

import re
import subprocess

import pytest

from stream_miner.local.java import java_command
from tests.clients.readers import LIBRARY
from tests.clients.recordings import COMPACTED, LAST, ReplayTopics, assert_shows


def test_a_missing_topic_is_named_and_waited_for_and_never_created(apache_kafka, open_java_reader):
    topics = ReplayTopics(apache_kafka)
    with open_java_reader(apache_kafka.address, topics.rules, {"allow.auto.create.topics": "true"}) as reader:
        reader.wait_for_stall("does not exist")
        with pytest.raises(TimeoutError, match=f"topic {topics.rules}(-model)? does not exist"):
            reader.version(timeout=0)
        topics.create().replay(COMPACTED)
        assert_shows(reader, LAST)
        assert reader.stall_reason() is None


def test_the_example_in_the_manual_prints_what_it_shows(apache_kafka, java_jars, tmp_path):
    page = (LIBRARY.parents[1] / "docs/java.md").read_text("utf-8")
    [example], [shown] = (re.findall(rf"```{kind}\n(.*?)```", page, re.DOTALL) for kind in ("java", "text"))
    topics = ReplayTopics(apache_kafka).create()
    topics.replay(COMPACTED)
    source = tmp_path / "Example.java"
    source.write_text(
        example.replace("localhost:9092", apache_kafka.address).replace('"rules"', f'"{topics.rules}"')
    )
    result = subprocess.run(java_command(java_jars, source), capture_output=True, text=True)
    assert result.stdout == shown, result.stderr
