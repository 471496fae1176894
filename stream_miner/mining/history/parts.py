"""The history and its vocabulary as named parts: the unit in which they are checkpointed and spilled."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count, islice, takewhile
from typing import Protocol

import numpy as np

from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array, owned
from stream_miner.mining.history.corrections import Progress
from stream_miner.mining.history.history import History
from stream_miner.mining.history.labels import Labels, LabelValues
from stream_miner.mining.history.revisions import FIELDS, Revisions
from stream_miner.mining.history.segment import Block, Segment, SpilledBlock, unpack_live
from stream_miner.mining.taxonomy.vocabulary import Vocabulary

Arrays = Mapping[str, Array]

_CODES_PER_PART = 16_384


@dataclass(frozen=True)
class Part:
    token: Hashable  # changes whenever the content does, so an unchanged part is not written again
    arrays: Callable[[], dict[str, Array]]


class SpillStore(Protocol):
    def put(self, name: str, part: Part) -> Callable[[], Arrays]:
        """Keep a part, named as in a checkpoint, and return what reads it back from any thread."""


def history_parts(history: History) -> Iterator[tuple[str, Part]]:
    segments, progress = history.segments, history.progress
    head = {
        "segments": np.array([(each.first, each.live_when_built) for each in segments], np.int64).ravel(),
        "recodings": np.array([segment.recodings for segment in segments], np.int64),
        "progress": np.array([history.next_sequence, history.needs_purge, *progress], np.int64),
    }
    yield "history", Part(tuple(array.tobytes() for array in head.values()), head.copy)
    for segment in segments:
        yield _block_part(segment)
        mask = {"bits": segment.live_bits}
        yield f"live/{segment.first}", Part((len(segment), segment.live_count), mask.copy)
    for number, run in enumerate(history.revisions.runs):
        columns = {name: run[name] for name in FIELDS}
        yield f"revisions/{number}", Part((len(run), int(run["number"].max())), columns.copy)
    if labels := history.labels.values():
        yield (
            "labels",
            Part(
                tuple(sorted((name, each.digest) for name, each in labels.items())),
                partial(_label_arrays, labels),
            ),
        )


def _label_arrays(labels: Mapping[str, LabelValues]) -> dict[str, Array]:
    """For each label, its name and then its values by code. Their number is in `sizes`."""
    texts = Texts.of([text for name, values in labels.items() for text in (name, *values.texts)])
    sizes = np.array([1 + len(values.texts) for values in labels.values()], np.int64)
    return {"data": texts.values, "offsets": texts.starts, "sizes": sizes}


def _load_labels(arrays: Arrays) -> Labels:
    texts = iter(Texts(arrays["offsets"], arrays["data"]).tolist())
    return Labels({next(texts): list(islice(texts, size - 1)) for size in arrays["sizes"].tolist()})


def vocabulary_parts(vocabulary: Vocabulary) -> Iterator[tuple[str, Part]]:
    """In chunks, so that new items rewrite only the last."""
    texts = vocabulary.table.texts()
    for number, first in enumerate(range(0, max(len(texts), 1), _CODES_PER_PART)):
        chunk, generation = texts.slice(first, first + _CODES_PER_PART), vocabulary.generation
        arrays = {"data": chunk.values, "offsets": chunk.starts, "generation": np.array([generation])}
        yield f"vocabulary/{number}" if number else "vocabulary", Part((generation, len(chunk)), arrays.copy)


def load_vocabulary(parts: Mapping[str, Arrays]) -> Vocabulary:
    first = parts["vocabulary"]  # in format 1, the only one
    vocabulary = Vocabulary(int(first["generation"][0]) if "generation" in first else 0)
    for chunk in map(owned, chain([first], _numbered(parts, "vocabulary/{}", 1))):
        vocabulary.table.codes(Texts(chunk["offsets"], chunk["data"]))
    return vocabulary


def load_history(history: History, parts: Mapping[str, Arrays], now_ms: int | None) -> None:
    def segment(layout: list[int], recodings: int) -> Segment:
        first, live_when_built = layout
        block, bits = Block(owned(parts[f"segment/{first}"])), parts[f"live/{first}"]["bits"]
        return Segment(first, block, unpack_live(bits, block.size), live_when_built, recodings)

    head = parts["history"]
    if "progress" not in head:
        head = _head_from_format_1(head, now_ms)
    history.next_sequence, needs_purge, *progress = head["progress"].tolist()
    history.needs_purge = bool(needs_purge)
    history.revisions = Revisions(history.window, _numbered(parts, "revisions/{}"))
    if "labels" in parts:
        history.labels = _load_labels(parts["labels"])
    segments = map(segment, head["segments"].reshape(-1, 2).tolist(), head["recodings"].tolist())
    history.load(segments, Progress(*progress))


def _numbered(parts: Mapping[str, Arrays], pattern: str, first: int = 0) -> Iterator[Arrays]:
    """The parts whose names fill the pattern with consecutive numbers."""
    return map(parts.__getitem__, takewhile(set(parts).__contains__, map(pattern.format, count(first))))


def _head_from_format_1(head: Arrays, now_ms: int | None) -> Arrays:
    """Format 1 counted messages, not baskets begun: that number stands in, so no upgrade waits for more.

    It also took times up to a day ahead. Left as the newest, such a time would make good baskets late.
    """
    messages, newest = head["ends"].tolist()
    progress = Progress(newest if now_ms is None else min(newest, now_ms), baskets_seen=messages)
    recodings = np.zeros(len(head["segments"]) // 2, np.int64)
    return {**head, "recodings": recodings, "progress": np.array([messages, True, *progress], np.int64)}


def spill_oldest(spill_store: SpillStore, limit_bytes: int, segments: list[Segment]) -> None:
    """Spill blocks until the rest fit the limit. The newest is still being added to, and stays."""
    excess = sum(segment.stored.nbytes for segment in segments) - limit_bytes
    for position, segment in enumerate(segments[:-1]):
        if excess > 0 and isinstance(block := segment.stored, Block):
            spilled = SpilledBlock(block.key, block.items, spill_store.put(*_block_part(segment)))
            segments[position] = replace(segment, stored=spilled)
            excess -= block.nbytes


def _block_part(segment: Segment) -> tuple[str, Part]:
    token: tuple[int, ...] = len(segment), segment.live_when_built
    if segment.recodings:  # otherwise it is format 1's token, so an upgrade rewrites no history
        token += (segment.recodings,)
    return f"segment/{segment.first}", Part(token, lambda: dict(segment.block.arrays))
