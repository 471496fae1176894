"""The tutorial's commands run as they are written, in one shell, and print what the page shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

from stream_miner.cli.compiling import NOTICE
from stream_miner.local.processes import tethered
from tests.deployment import environment

PAGE = Path(__file__).resolve().parents[1] / "docs" / "tutorial.md"
STEP = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)
END_OF_STEP = "--- end of step ---"


def lines(text):
    return [line.strip() for line in text.splitlines()]


def test_each_step_prints_what_the_page_shows(tmp_path):
    commands, shown = zip(*STEP.findall(PAGE.read_text("utf-8")), strict=True)
    script = "".join(f"{command}echo '{END_OF_STEP}'\n" for command in commands)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = environment(PATH=path, STREAM_MINER_HTTP__PORT="0", no_proxy="127.0.0.1")
    options = {"cwd": tmp_path, "env": variables, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with tethered(["sh", "-ec", script], **options) as shell:
        output = shell.communicate()[0].decode().replace(NOTICE + "\n", "")
    assert shell.returncode == 0, output
    assert list(map(lines, output.split(END_OF_STEP + "\n")[:-1])) == list(map(lines, shown))
