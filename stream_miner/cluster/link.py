"""The connection to a Dask scheduler, with a time-out on every call."""

import asyncio
import logging
import re
from collections.abc import Collection
from contextlib import suppress
from importlib import metadata
from time import monotonic
from typing import Any, Self

from distributed import Client

CONNECT_SECONDS = 10.0
ANSWER_SECONDS = 30.0
WORKER_SECONDS = 30.0  # for a first worker to join, or a paused one to go on

_POLL_SECONDS = 0.5
_PACKAGE = "stream-miner"

log = logging.getLogger(__name__)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Closing a client that is trying to reconnect cancels that, which Dask logs with a traceback."""
    return not (record.exc_info and record.exc_info[0] is asyncio.CancelledError)


logging.getLogger("distributed.client").addFilter(_is_worth_logging)


class ClusterError(ConnectionError):
    """The cluster cannot count until something about it is put right."""

    def __init__(self, address: str, fault: str) -> None:
        super().__init__(f"the Dask scheduler at {address} {fault}")


class Link:
    """Its methods raise ClusterError, or another OSError if trying again at once may help."""

    def __init__(self, address: str, client: Client, scheduler_id: str) -> None:
        self.client = client
        self._address, self._scheduler_id = address, scheduler_id
        self._broken = False

    @classmethod
    async def open(cls, address: str) -> Self:
        client = None
        try:
            # Dask's own limit leaves out the handshake. This one is longer, as Dask's knows the cause.
            async with asyncio.timeout(CONNECT_SECONDS + 1):
                client = Client(address, asynchronous=True, set_as_default=False, timeout=CONNECT_SECONDS)
                await client
                return cls(address, client, (await client.scheduler.identity())["id"])
        except Exception as error:  # a bad TLS set-up alone raises OSError, TypeError or RuntimeError
            if client is not None:
                await _close(client)
            cause = re.sub("^in <.*?>: ", "", str(error.__cause__ or error)) or "no answer"
            raise ClusterError(address, f"cannot be reached: {cause}") from error

    @property
    def is_open(self) -> bool:
        return self.client.status == "running" and not self._broken

    async def close(self) -> None:
        await _close(self.client)

    async def threads(self) -> dict[str, int]:
        """The threads of each worker, once there is one."""
        deadline = monotonic() + WORKER_SECONDS
        if not (workers := await self._workers()):
            log.warning("Waiting for a worker to join the Dask scheduler at %s.", self._address)
        while not workers:
            if monotonic() > deadline:
                raise ClusterError(self._address, f"has no workers: start `dask worker {self._address}`")
            await asyncio.sleep(_POLL_SECONDS)
            workers = await self._workers()
        return {address: worker["nthreads"] for address, worker in workers.items()}

    async def watch(self, addresses: Collection[str]) -> None:
        """Ends only by raising, when the scheduler or one of these workers no longer works."""
        last_running = dict.fromkeys(addresses, monotonic())
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            workers = await self._workers()
            for address in addresses:
                if address not in workers:
                    raise ConnectionResetError(f"the worker {address} has left")
                if workers[address]["status"] != "paused":
                    last_running[address] = monotonic()
                elif monotonic() - last_running[address] > WORKER_SECONDS:
                    raise ClusterError(self._address, f"has a worker that is out of memory: {address}")

    async def check_versions(self, addresses: list[str]) -> None:
        """Kernels of another version could misread the arrays, and give wrong counts."""
        ours = metadata.version(_PACKAGE)
        answers = await self.client.run(metadata.version, _PACKAGE, workers=addresses, on_error="return")
        for address, theirs in answers.items():
            if isinstance(theirs, OSError):
                raise theirs
            if theirs != ours:
                found = f"has {_PACKAGE} {theirs}" if isinstance(theirs, str) else f"lacks {_PACKAGE}"
                raise ClusterError(self._address, f"has a worker that {found}: install {ours} on {address}")

    async def _workers(self) -> dict[str, dict[str, Any]]:
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                identity = await self.client.scheduler.identity()
            if identity["id"] != self._scheduler_id:  # a client does not notice an orderly restart
                raise ConnectionResetError("the scheduler has restarted")
        except OSError:
            self._broken = True
            raise
        return dict(identity["workers"])


async def _close(client: Client) -> None:
    with suppress(OSError):
        await client.close(timeout=CONNECT_SECONDS)
