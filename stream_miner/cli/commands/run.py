"""`stream-miner run`: the service."""

import gc
import os
import signal
import sys
import threading
from typing import Annotated, Literal

import typer

from stream_miner.cli.options import ConfigOption
from stream_miner.errors import InputError


def command(
    config: ConfigOption = None,
    role: Annotated[
        Literal["all", "ingest", "miner"], typer.Option(help="Run both halves of the service, or one.")
    ] = "all",
) -> None:
    """Run the service: baskets and taxonomy changes in, rules out. SIGTERM or Ctrl-C stops it cleanly."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    # Each poll makes lists by the ten thousand, which the collector would walk again and again.
    gc.set_threshold(100_000)
    # A request lets go of the GIL dozens of times, and each time would wait 5 ms for ingest or the miner.
    sys.setswitchinterval(0.001)

    from stream_miner.cli.terminal import user_errors
    from stream_miner.settings import load_settings

    with user_errors():
        settings = load_settings(config)
        required = {
            "kafka.bootstrap_servers": settings.kafka.bootstrap_servers,
            "redis.url": settings.redis.url,
        }
        if missing := [name for name, value in required.items() if not value]:
            raise InputError(f"Set {' and '.join(missing)}, in the --config file or the environment.")

        from stream_miner.service.logs import configure_logs
        from stream_miner.service.process import serve

        configure_logs(settings.log)
        gc.freeze()
        clean = serve(settings, role, stop)
    # A thread may still wait for a server, or be mining. Python's own exit could hang or crash on it.
    os._exit(0 if clean else 1)
