"""Counting on a Dask cluster. Dask itself is imported when the first count is asked for."""

import asyncio
import re
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import cached_property
from importlib.util import find_spec
from threading import Thread, current_thread
from typing import TYPE_CHECKING, Any
from weakref import finalize

from stream_miner.errors import SettingsError
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.counting.counter import Workers
from stream_miner.mining.history.segment import Segment

if TYPE_CHECKING:
    from stream_miner.cluster.counting import ClusterCounter

_ADDRESS = re.compile(r"((tcp|tls)://)?[^\s/@]+:\d{1,5}")
_CLOSE_SECONDS = 5


def connect(address: str) -> Workers:
    """The workers of the Dask scheduler at an address. Nothing is contacted until there is work.

    A count raises ConnectionError if the cluster cannot do it, and the next one tries afresh. The workers
    forget the baskets once the returned object is gone.
    """
    if not _ADDRESS.fullmatch(address):
        raise SettingsError("scheduler: an address is tcp://HOST:PORT or tls://HOST:PORT")
    if find_spec("distributed") is None:
        raise SettingsError("a scheduler needs Dask: pip install 'stream-miner[cluster]'")
    return _DaskWorkers(address)


class _DaskWorkers:
    """Dask's blocking client cannot be given time limits, so the asynchronous one runs on a thread."""

    def __init__(self, address: str) -> None:
        self._address = address

    def total(self, function: Callable[..., Array], segments: Sequence[Segment], *arguments: Any) -> Array:
        counter, loop = self._running
        answer = asyncio.run_coroutine_threadsafe(counter.total(function, segments, arguments), loop)
        try:
            return answer.result()
        finally:
            answer.cancel()  # after Ctrl-C

    @cached_property
    def _running(self) -> tuple["ClusterCounter", asyncio.AbstractEventLoop]:
        from stream_miner.cluster.counting import ClusterCounter

        counter, loop = ClusterCounter(self._address), asyncio.new_event_loop()
        stopped: Future[None] = Future()
        thread = Thread(target=_serve, args=(counter, loop, stopped), name="cluster", daemon=True)
        thread.start()
        finalize(self, _stop, thread, stopped)
        return counter, loop


def _serve(counter: "ClusterCounter", loop: asyncio.AbstractEventLoop, stopped: Future[None]) -> None:
    async def until_stopped() -> None:
        await asyncio.wrap_future(stopped)
        await counter.close()

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(until_stopped())


def _stop(thread: Thread, stopped: Future[None]) -> None:
    stopped.set_result(None)
    if thread is not current_thread():  # the garbage collector runs on any thread
        thread.join(_CLOSE_SECONDS)
