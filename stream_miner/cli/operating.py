"""Reaching a deployment from a command: the configured one, or a temporary local one."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stream_miner.cli.terminal import user_errors
from stream_miner.local.deployment import LocalDeployment
from stream_miner.operations.servers import Servers
from stream_miner.settings import load_settings


@contextmanager
def deployment(config: Path | None) -> Iterator[Servers]:
    """The configured servers. Any failure to use them ends the command with a message."""
    with user_errors():
        servers = Servers(load_settings(config))
        with servers.errors():
            yield servers


@contextmanager
def local_deployment(
    config: Path | None, defaults: dict[str, Any], show_log: bool, apache: bool = False
) -> Iterator[LocalDeployment]:
    """Local servers and the service. SIGTERM and a closed terminal stop them as Ctrl-C does."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with user_errors(), LocalDeployment(config, defaults, show_log, apache) as local, local.servers.errors():
        yield local
