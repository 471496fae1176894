"""Distributed counting: sums a function over the segments that each worker holds, retrying if one is lost."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any

from distributed import KilledWorker

from stream_miner.cluster.link import ClusterError, Link
from stream_miner.cluster.placement import place
from stream_miner.cluster.share import Share
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.history.segment import Segment

_ATTEMPTS = 6
_RETRY_SECONDS = 0.2  # for the scheduler to notice the loss too

log = logging.getLogger(__name__)

Query = tuple[Callable[..., Array], Sequence[Segment], Sequence[Any]]


class ClusterCounter:
    def __init__(self, address: str) -> None:
        self._address = address
        self._link: Link | None = None
        self._shares: dict[str, Share] = {}
        self._busy = asyncio.Lock()  # an interrupted count may still be winding up

    async def total(
        self, function: Callable[..., Array], segments: Sequence[Segment], arguments: Sequence[Any]
    ) -> Array:
        """Each attempt sums every segment once, so nothing that a failed one counted is used."""
        async with self._busy:
            for _ in range(_ATTEMPTS):
                try:
                    return await self._attempt((function, segments, arguments))
                except ClusterError:
                    raise
                except (OSError, CancelledError, KilledWorker) as error:
                    cause = "a worker was lost" if isinstance(error, CancelledError) else repr(error)
                log.warning("A count on %s was interrupted: %s.", self._address, cause)
                await asyncio.sleep(_RETRY_SECONDS)
            raise ClusterError(self._address, f"failed a count {_ATTEMPTS} times, the last because {cause}")

    async def close(self) -> None:
        link, self._link, self._shares = self._link, None, {}
        if link:
            await link.close()

    async def _attempt(self, query: Query) -> Array:
        if not (self._link and self._link.is_open):
            await self.close()
            self._link = await Link.open(self._address)
        threads = await self._link.threads()
        watching = asyncio.create_task(self._link.watch(threads))
        counting = asyncio.create_task(self._count(self._link, threads, query))
        try:
            await asyncio.wait([watching, counting], return_when=asyncio.FIRST_COMPLETED)
            if not counting.done():
                watching.result()
            return counting.result()
        finally:
            watching.cancel()
            counting.cancel()
            await asyncio.gather(watching, counting, return_exceptions=True)

    async def _count(self, link: Link, threads: dict[str, int], query: Query) -> Array:
        function, segments, arguments = query
        shared = await self._share_out(link, threads, segments)
        sums = [
            await self._shares[worker].start(function, own, arguments, threads[worker])
            for worker, own in shared.items()
            if own
        ]
        total: Array = await sums.pop()
        while sums:  # one at a time, so that memory does not grow with the number of workers
            total = total + await sums.pop()
        return total

    async def _share_out(
        self, link: Link, threads: dict[str, int], segments: Sequence[Segment]
    ) -> dict[str, list[Segment]]:
        """Have each segment's block held by one worker, and return the segments of each."""
        kept = {
            worker: share for worker, share in self._shares.items() if worker in threads and share.is_intact
        }
        # A worker that holds nothing could have been replaced unnoticed.
        if unchecked := [worker for worker in threads if not (worker in kept and kept[worker].blocks)]:
            await link.check_versions(unchecked)
        self._shares = {worker: kept.get(worker) or Share(link.client, worker) for worker in threads}

        holders = {key: worker for worker, share in kept.items() for key in share.blocks}
        sizes = {segment.stored.key: segment.stored.items + len(segment) for segment in segments}
        placed = place(sizes, threads, holders, share_out=bool(unchecked))
        moving = {
            key: kept[worker].blocks[key]
            for key, worker in holders.items()
            if placed.get(key, worker) != worker
        }
        shared: dict[str, list[Segment]] = {worker: [] for worker in threads}
        for segment in segments:
            shared[placed[segment.stored.key]].append(segment)
        for worker, own in shared.items():
            await self._shares[worker].hold(own, moving)
        return shared
