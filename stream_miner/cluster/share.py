"""One worker's share of the history: what it has been sent, and the tasks that count in it."""

import asyncio
import copy
import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from hashlib import blake2b
from typing import Any

from distributed import Client, Future

from stream_miner.cluster.tasks import BareBlock, Scan
from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.history.segment import Segment
from stream_miner.mining.taxonomy.hierarchy import Hierarchy

_BLOCKS_PER_MESSAGE = 4  # all that the miner reads from its spill store at once
_BLOCKS_PER_TASK = 32  # all that a worker's thread needs in memory at once


class Share:
    """Dask frees what a worker holds when the last future of it is dropped."""

    def __init__(self, client: Client, worker: str) -> None:
        self._client, self._worker = client, worker
        self.blocks: dict[str, Future] = {}
        self._cached: dict[Hashable, Future] = {}  # masks and the hierarchy, until they change

    @property
    def is_intact(self) -> bool:
        """A worker that restarts under its old address has lost what it held."""
        futures = (*self.blocks.values(), *self._cached.values())
        return all(future.status in ("pending", "finished") for future in futures)

    async def hold(self, segments: Sequence[Segment], elsewhere: Mapping[str, Future]) -> None:
        """Hold just these segments' blocks. Those that another worker has come straight from it."""
        keys = [segment.stored.key for segment in segments]
        self.blocks = {key: self.blocks[key] for key in keys if key in self.blocks}
        for key in keys:
            if key in elsewhere and key not in self.blocks:
                self.blocks[key] = self._submit(copy.copy, elsewhere[key])
        missing = [segment for segment in segments if segment.stored.key not in self.blocks]
        for first in range(0, len(missing), _BLOCKS_PER_MESSAGE):
            blocks = await asyncio.to_thread(_read, missing[first : first + _BLOCKS_PER_MESSAGE])
            self.blocks |= await self._send(blocks)

    async def start(
        self,
        function: Callable[..., Array],
        segments: Sequence[Segment],
        arguments: Sequence[Any],
        threads: int,
    ) -> Future:
        """Start summing over held segments. Each thread keeps a running sum, and only their total returns."""
        masks = {_mask_name(segment): segment.live_bits for segment in segments if not segment.live.all()}
        query = {_name(position, value): value for position, value in enumerate((Scan(function), *arguments))}
        wanted = masks | query
        held = {name: future for name, future in self._cached.items() if name in wanted}
        held |= await self._send({name: value for name, value in wanted.items() if name not in held})
        self._cached = {name: future for name, future in held.items() if not isinstance(name, int)}

        scan, *sent = (held[name] for name in query)
        sums = []
        for lane in (segments[thread::threads] for thread in range(min(threads, len(segments)))):
            total = None
            for first in range(0, len(lane), _BLOCKS_PER_TASK):
                few = lane[first : first + _BLOCKS_PER_TASK]
                blocks = [self.blocks[segment.stored.key] for segment in few]
                live = [held.get(_mask_name(segment)) for segment in few]
                # The scheduler unpickles a task's function. With `call`, it need not have this package.
                total = self._submit(operator.call, scan, total, blocks, live, *sent)
            sums.append(total)
        return self._submit(sum, sums)

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        return self._client.submit(function, *arguments, workers=[self._worker], pure=False)

    async def _send(self, values: Mapping[Any, Any]) -> dict[Any, Future]:
        try:
            futures = await self._client.scatter(list(values.values()), workers=[self._worker], hash=False)
        except KeyError as error:
            raise ConnectionResetError(f"the worker {self._worker} has left") from error
        return dict(zip(values, futures, strict=True))


def _read(segments: Sequence[Segment]) -> dict[str, BareBlock]:
    return {segment.stored.key: BareBlock(segment.block.arrays, segment.stored.key) for segment in segments}


def _mask_name(segment: Segment) -> Hashable:
    return segment.stored.key, blake2b(segment.live_bits.tobytes(), digest_size=16).digest()


def _name(position: int, value: object) -> Hashable:
    """A hierarchy stays on the worker under its key. Other arguments are numbered, and sent for each scan."""
    return value.key if isinstance(value, Hierarchy) else position
