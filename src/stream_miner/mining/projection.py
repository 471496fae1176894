"""Extended baskets arranged for a search: for each node, the nodes ranked after it in its baskets."""

from collections.abc import Sequence

import numpy as np

from stream_miner.mining.compiled import Array, in_threads, inner, kernel, set_bit
from stream_miner.mining.ragged import Ragged

LOST = 1 << 32  # a tally counts gained baskets in its lower half and lost ones in its upper half
THREADED_NODES = 30_000

# Baskets in chunks, as a plain tuple because that reaches a kernel fastest:
#   baskets   each basket's ranks in ascending order, then -1
#   suffixes  for each chunk and rank, where the rest of each basket with that rank begins
#   firsts    [chunk, rank]: where those begin in `suffixes`
#   offsets   where each chunk begins in `baskets`
#   weights   of each chunk: 1 or LOST
Projection = tuple[Array, Array, Array, Array, Array]


def project(gained: Sequence[Ragged], lost: Sequence[Ragged], rank_of: Array, ranks: int) -> Projection:
    chunks = [*gained, *lost]
    threaded = sum(len(chunk.values) for chunk in chunks) > THREADED_NODES
    parts = in_threads(lambda chunk: _project(chunk.arrays, rank_of, ranks), chunks, threaded)
    weights = np.array([1] * len(gained) + [LOST] * len(lost))
    if len(parts) == 1:
        return parts[0][0], parts[0][1], parts[0][2][None], np.zeros(1, np.int64), weights
    sizes = np.array([(len(baskets), len(suffixes)) for baskets, suffixes, _ in parts])
    offsets = np.cumsum(sizes, axis=0) - sizes
    baskets, suffixes, firsts = zip(*parts, strict=True)
    firsts = np.stack(firsts) + offsets[:, 1:]
    return np.concatenate(baskets), np.concatenate(suffixes), firsts, offsets[:, 0].copy(), weights


@kernel
def _project(rows: tuple[Array, Array], rank_of: Array, ranks: int) -> tuple[Array, Array, Array]:
    starts, nodes = rows
    baskets, ends = np.empty(len(nodes) + len(starts), np.int32), np.empty(len(starts), np.uint32)
    filled, kept = np.uint64(0), 0
    for row in range(len(starts) - 1):
        first = filled
        for position in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            baskets[filled] = rank = rank_of[np.uint32(nodes[position])]
            filled += np.uint64(rank >= 0)
        baskets[filled] = -1
        ends[kept] = first
        has_pair = filled > first + np.uint64(1)
        kept += has_pair
        filled = filled + np.uint64(1) if has_pair else first

    # Transposing twice sorts every basket. The -1s land in a column of their own, which is dropped.
    firsts = np.zeros(ranks + 3, np.int64)
    for position in range(filled):
        firsts[np.uint32(baskets[position] + 3)] += 1
    for rank in range(ranks + 2):
        firsts[rank + 1] += firsts[rank]
    suffixes, row = np.empty(filled, np.uint32), 0
    for position in range(filled):
        column = np.uint32(baskets[position] + 2)
        suffixes[np.uint64(firsts[column])] = row
        firsts[column] += 1
        row += column == 1
    for rank in range(ranks):
        for position in range(np.uint64(firsts[rank + 1]), np.uint64(firsts[rank + 2])):
            end = ends[suffixes[position]]
            baskets[end] = rank
            ends[suffixes[position]] = end + 1
            suffixes[position] = end + 1
    return baskets[:filled], suffixes[kept:], firsts[1 : ranks + 2] - kept


@inner
def occurrences(projection: Projection, rank: int, weight: int) -> int:
    _, _, firsts, _, weights = projection
    total = 0
    for chunk in range(len(weights)):
        if weights[chunk] == weight:
            total += firsts[chunk, rank + 1] - firsts[chunk, rank]
    return total


@inner
def tally_partners(projection: Projection, rank: int, tallies: Array, touched: Array) -> int:
    """Tally the later ranks in the baskets of `rank`, and list them in `touched`. Returns how many."""
    baskets, suffixes, firsts, offsets, weights = projection
    found = np.uint64(0)
    for chunk in range(len(weights)):
        offset, weight = offsets[chunk], weights[chunk]
        for position in range(np.uint64(firsts[chunk, rank]), np.uint64(firsts[chunk, rank + 1])):
            at = np.uint64(offset + suffixes[position])
            while baskets[at] >= 0:
                partner = np.uint32(baskets[at])
                tally = tallies[partner]
                touched[found] = partner
                found += np.uint64(tally == 0)
                tallies[partner] = tally + weight
                at += np.uint64(1)
    return np.int64(found)  # type: ignore[return-value]


@inner
def fill_bitmaps(
    projection: Projection, rank: int, weight: int, row_of: Array, bitmaps: Array, first_word: int
) -> int:
    """Set a bit for each basket of `rank` in the row of each of its partners; row 0 takes the unwanted ones.

    A basket with fewer than two wanted partners adds to no triple, and takes no bit. Returns the end word.
    """
    baskets, suffixes, firsts, offsets, weights = projection
    bit = first_word * 64
    for chunk in range(len(weights)):
        if weights[chunk] != weight:
            continue
        for position in range(np.uint64(firsts[chunk, rank]), np.uint64(firsts[chunk, rank + 1])):
            at = np.uint64(offsets[chunk] + suffixes[position])
            wanted, last = 0, np.uint32(0)
            while baskets[at] >= 0:
                row = row_of[np.uint32(baskets[at])]
                set_bit(bitmaps, row, bit)
                wanted += row != 0
                last = max(last, row)
                at += np.uint64(1)
            bitmaps[last, bit >> 6] &= ~(np.uint64(wanted < 2) << np.uint64(bit & 63))
            bit += wanted >= 2
    return (bit + 63) >> 6
