"""Java, Maven and jars for the real servers. `python -m stream_miner.local.java ARGUMENTS` runs Maven."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

from stream_miner.local.programs import cached_folder, conda_package
from stream_miner.local.server import LocalServer

OLDEST_JAVA = 17

# Local servers run for minutes, so a quick start matters more than the optimizing compiler.
SMALL_JVM = ("-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")

_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>jars</artifactId><version>0</version>
  <dependencies>{}</dependencies>
</project>"""
_DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"


@cache
def java_home() -> Path:
    """The JDK on PATH if it is recent enough, else conda-forge's."""
    if shutil.which("javac") and (java := shutil.which("java")):
        answer = subprocess.run(
            [java, "-XshowSettings:properties", "-version"], capture_output=True, text=True
        )
        properties = dict(re.findall(r"(\S+) = (.*)", answer.stderr))
        if float(properties.get("java.specification.version", 0)) >= OLDEST_JAVA:
            return Path(properties["java.home"])
    return _conda_tools() / "lib" / "jvm"


def _conda_tools() -> Path:
    """Maven's package needs a JDK, so one install serves for both."""
    return conda_package("maven", f"openjdk >={OLDEST_JAVA},<22")


def java_command(jars: Path, *arguments: object, jvm_options: Sequence[str] = SMALL_JVM) -> list[str]:
    """The command that runs `arguments` (a main class and its own) with a folder of jars."""
    return [str(java_home() / "bin" / "java"), *jvm_options, "-cp", str(jars / "*"), *map(str, arguments)]


def run_maven(arguments: Sequence[object], **options: Any) -> subprocess.CompletedProcess[str]:
    """Run Maven with `subprocess.run` options."""
    command = [shutil.which("mvn") or _conda_tools() / "bin" / "mvn", "--batch-mode", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | {"JAVA_HOME": str(java_home())}, text=True, **options)


def fetch_jars(*artifacts: str) -> Path:
    """A cached folder with these Maven artifacts, each as `group:name:version`, and all that they need."""

    def fetch(folder: Path) -> None:
        folder.mkdir()
        dependencies = "".join(_DEPENDENCY.format(*artifact.split(":")) for artifact in artifacts)
        (folder / "pom.xml").write_text(_POM.format(dependencies))
        arguments = ["--quiet", _COPY_JARS, "-DincludeScope=runtime", f"-DoutputDirectory={folder}"]
        maven = run_maven(arguments, cwd=folder, capture_output=True)
        if maven.returncode:
            raise OSError(f"Maven could not fetch {artifacts[0]}: {(maven.stdout + maven.stderr)[:1000]}")

    _, name, version = artifacts[0].split(":")
    return cached_folder(f"{name}-{version}-{crc32(repr(artifacts).encode()):08x}", fetch)


class JavaServer(LocalServer):
    """`files` are its properties files, by name. It is up once its log holds the text `started`."""

    def __init__(
        self, name: str, command: Sequence[str], files: Mapping[str, Mapping[str, object]], started: str
    ) -> None:
        super().__init__(name, command)
        self._files, self._started = files, started

    def _prepare(self) -> None:
        for name, properties in self._files.items():
            (self.folder / name).write_text("".join(f"{key}={value}\n" for key, value in properties.items()))

    def _is_up(self) -> bool:
        return self._started in self.log.read_text(errors="replace")


if __name__ == "__main__":
    sys.exit(run_maven(sys.argv[1:]).returncode)
