"""The history as named parts, which a checkpoint holds and a spill store keeps out of memory."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from stream_miner.mining.compiler.kernels import Array, owned
from stream_miner.mining.history.history import History
from stream_miner.mining.history.segment import Block, Segment, SpilledBlock, unpack_live

Arrays = Mapping[str, Array]


@dataclass(frozen=True)
class Part:
    token: Hashable  # equal for as long as the content is
    arrays: Callable[[], dict[str, Array]]


class SpillStore(Protocol):
    def put(self, name: str, part: Part) -> Callable[[], Arrays]:
        """Keep a part, named as in a checkpoint, and return what reads it back from any thread."""


def history_parts(history: History) -> Iterator[tuple[str, Part]]:
    segments = history.snapshot().segments
    layout = np.array([(segment.first, segment.live_when_built) for segment in segments], np.int64).ravel()
    ends = np.array([history.next_place, history.newest])
    yield "history", Part((layout.tobytes(), ends.tobytes()), lambda: {"segments": layout, "ends": ends})
    for segment in segments:
        yield _block_part(segment)
        yield f"live/{segment.first}", Part((len(segment), segment.live_count), partial(_mask, segment))


def load_history(history: History, parts: Mapping[str, Arrays]) -> None:
    def segment(first: int, live_when_built: int) -> Segment:
        block, bits = Block(owned(parts[f"segment/{first}"])), parts[f"live/{first}"]["bits"]
        return Segment(first, block, unpack_live(bits, block.size), live_when_built)

    head = parts["history"]
    history.load((segment(*row) for row in head["segments"].reshape(-1, 2).tolist()), *head["ends"].tolist())


def spill_oldest(spill_store: SpillStore, limit_bytes: int, segments: list[Segment]) -> None:
    """Spill blocks until the rest fit the limit. The newest is still being added to, and stays."""
    excess = sum(segment.stored.nbytes for segment in segments) - limit_bytes
    for position, segment in enumerate(segments[:-1]):
        if excess > 0 and isinstance(block := segment.stored, Block):
            spilled = SpilledBlock(block.key, block.items, spill_store.put(*_block_part(segment)))
            segments[position] = replace(segment, stored=spilled)
            excess -= block.nbytes


def _mask(segment: Segment) -> dict[str, Array]:
    return {"bits": segment.live_bits}


def _block_part(segment: Segment) -> tuple[str, Part]:
    token = len(segment), segment.live_when_built
    return f"segment/{segment.first}", Part(token, lambda: dict(segment.block.arrays))
