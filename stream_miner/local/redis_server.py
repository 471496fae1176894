"""A real Redis server in a private temporary folder."""

import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from stream_miner.local.processes import tethered, wait_for
from stream_miner.local.programs import find_program


class LocalRedis:
    """Runs while entered, on a Unix socket that only this user can reach.

    `settings` are further lines of redis.conf, and `arguments` go on the server's command line.
    """

    process: subprocess.Popen[bytes]

    def __init__(self, *settings: str, arguments: tuple[str, ...] = ()) -> None:
        self._settings = settings
        self._arguments = arguments
        self._running = ExitStack()

    def __enter__(self) -> Self:
        self._program = find_program("redis-server", "valkey-server", package="redis-server")
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stream-miner-")))
            self.url = f"unix://{self.folder}/redis.sock"
            self.client = redis.Redis.from_url(self.url, retry=Retry(NoBackoff(), 0))
            lines = ["port 0", "bind 127.0.0.1", "unixsocket redis.sock", "appendonly yes", 'save ""']
            (self.folder / "redis.conf").write_text("\n".join([*lines, *self._settings, ""]))
            stack.callback(self.kill)
            self.start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def start(self) -> None:
        """Start on whatever data the folder holds, and return once the server answers."""
        command = [self._program, "redis.conf", *self._arguments]
        with (self.folder / "redis.log").open("wb") as log:
            self.process = self._running.enter_context(
                tethered(command, cwd=self.folder, stdout=log, stderr=log)
            )
        wait_for(self._answers, "the local Redis to start")

    def kill(self) -> None:
        """Stop as a crash would. The data stays for the next `start`."""
        self._running.close()
        self.client.close()

    def restart(self) -> None:
        self.kill()
        self.start()

    def _answers(self) -> bool:
        if self.process.poll() is not None:
            raise OSError(f"The local Redis stopped: {(self.folder / 'redis.log').read_text()[-500:]}")
        try:
            return bool(self.client.ping())
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False
