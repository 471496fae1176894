"""An engine's state as named parts, so that a store need write only those that have changed."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from stream_miner.mining.compiled import Array
from stream_miner.mining.history import History
from stream_miner.mining.segment import Block, Segment

Arrays = Mapping[str, Array]


@dataclass(frozen=True)
class Part:
    token: Hashable  # equal for as long as the content is
    arrays: Callable[[], dict[str, Array]]


def history_parts(history: History) -> Iterator[tuple[str, Part]]:
    segments = history.snapshot().segments
    layout = np.array([(segment.first, segment.live_when_built) for segment in segments], np.int64).ravel()
    ends = np.array([history.next_place, history.newest])
    yield "history", Part((layout.tobytes(), ends.tobytes()), lambda: {"segments": layout, "ends": ends})
    for segment in segments:
        block = segment.block
        yield (
            f"segment/{segment.first}",
            Part((block.size, segment.live_when_built), partial(_block_arrays, block)),
        )
        yield (
            f"live/{segment.first}",
            Part((block.size, segment.live_count), partial(dict, bits=segment.live_bits)),
        )


def _block_arrays(block: Block) -> dict[str, Array]:
    return dict(block.arrays)


def load_history(history: History, parts: Mapping[str, Arrays]) -> None:
    head, segments = parts["history"], []
    for first, live_when_built in head["segments"].reshape(-1, 2).tolist():
        block = Block(owned(parts[f"segment/{first}"]))
        live = np.unpackbits(
            parts[f"live/{first}"]["bits"].view(np.uint8), count=block.size, bitorder="little"
        )
        segments.append(Segment(first, block, live.view(np.bool_), live_when_built))
    history.load(segments, *head["ends"].tolist())


def owned(arrays: Arrays) -> dict[str, Array]:
    """Kernels are compiled for writable arrays, and stores may return read-only ones."""
    return {name: np.require(array, requirements="CW") for name, array in arrays.items()}
