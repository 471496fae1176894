"""Child processes that cannot outlive their parent, and waiting for them to come up."""

import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")

# `read` returns when the parent's end of the pipe closes, which even SIGKILL causes. The kernel sends
# SIGHUP to an orphaned group that holds a stopped process, so the guard has to ignore that.
GUARD = "trap '' HUP; read _; kill -s KILL 0"


@contextmanager
def tethered(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command, with `Popen` options, until the block ends or this process dies.

    The command shares a process group with a shell that then kills the group. Ctrl-C does not reach
    that group, which lets the parent stop its children in the order it chooses.
    """
    with subprocess.Popen(["/bin/sh", "-c", GUARD], stdin=subprocess.PIPE, process_group=0) as guard:
        options.setdefault("stdin", subprocess.DEVNULL)
        with subprocess.Popen(command, process_group=guard.pid, **options) as process:
            try:
                yield process
            finally:
                process.kill()


def wait_for(condition: Callable[[], T | None], what: str, seconds: float = 120) -> T:
    """Return the first true value of `condition`, or raise TimeoutError naming `what`."""
    deadline = time.monotonic() + seconds
    pause = 0.01
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what} after {seconds:g} seconds.")
        time.sleep(pause)
        pause = min(2 * pause, 0.2)
    return value


def free_port(preferred: int = 0) -> int:
    """A loopback port that nothing listens on: the preferred one if it is free."""
    try:
        listener = socket.create_server(("127.0.0.1", preferred))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        return int(listener.getsockname()[1])
