"""The blocks that are sent to Dask workers, and the task that counts in them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stream_miner.mining.compiler.kernels import Array
from stream_miner.mining.counting.counter import total_in_threads
from stream_miner.mining.history.segment import Block, Segment, unpack_live


class BareBlock(Block):
    """A block without the baskets' ids and times, which counting never reads."""

    def __init__(self, arrays: Mapping[str, Array], key: str) -> None:
        # Copies, as arrays that arrive together share one buffer, which the last of them would keep whole.
        super().__init__({name: arrays[name].copy() for name in ("starts", "items")}, key)

    def __sizeof__(self) -> int:
        """Dask decides by this when to move blocks to a worker's disk."""
        return self.nbytes


@dataclass(frozen=True)
class Scan:
    """A task: `function(segment, *arguments)` over a few segments, added to the sum of earlier ones."""

    function: Callable[..., Array]

    def __call__(
        self, earlier: Array | None, blocks: Sequence[Block], masks: Sequence[Array | None], *arguments: Any
    ) -> Array:
        total = total_in_threads(self.function, list(map(_segment, blocks, masks)), arguments, threads=1)
        if earlier is not None:
            total += earlier
        return total


def _segment(block: Block, live_bits: Array | None) -> Segment:
    """Counting does not depend on sequence numbers. No mask means that all is live."""
    live = np.ones(block.size, np.bool_) if live_bits is None else unpack_live(live_bits, block.size)
    return Segment(0, block, live, block.size)
