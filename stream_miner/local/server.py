"""Servers that run in child processes for as long as a `with` block lasts."""

import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from stream_miner.local.processes import tethered, wait_for


class Running(ABC):
    """Runs while entered. If it fails to start, what did start is stopped."""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._set_up(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @abstractmethod
    def _set_up(self, stack: ExitStack) -> None:
        """Start, and leave on `stack` what stops it."""


class LocalServer(Running):
    """A server in a private temporary folder, which holds its data and its log."""

    def __init__(self, name: str, command: Sequence[str]) -> None:
        self._name, self._command, self._running = name, command, ExitStack()

    def start(self) -> None:
        """Start on whatever data the folder holds, and return once the server is up."""
        with self.log.open("wb") as log:
            self.process: subprocess.Popen[bytes] = self._running.enter_context(
                tethered(self._command, cwd=self.folder, stdout=log, stderr=log)
            )
        wait_for(lambda: self.process.poll() is not None or self._is_up(), f"{self._name} to start")
        if self.process.returncode is not None:
            raise OSError(f"{self._name} stopped: {self.log.read_text(errors='replace')[-2000:]}")

    def kill(self) -> None:
        """Stop as a crash would. The data stays for the next `start`."""
        self._running.close()

    def _set_up(self, stack: ExitStack) -> None:
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stream-miner-")))
        self.log = self.folder / "server.log"
        self._prepare()
        stack.callback(self.kill)
        self.start()

    @abstractmethod
    def _prepare(self) -> None:
        """Write its settings to the folder."""

    @abstractmethod
    def _is_up(self) -> bool: ...
