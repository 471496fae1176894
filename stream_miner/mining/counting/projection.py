"""The projected databases of a depth-first search: for each node, the nodes ranked after it in its baskets.

The last ranks are the commonest nodes. A basket holds those as bits of a mask, so that 64 baskets at a
time turn into 64 bitmaps by one transposition, and lists only the others.
"""

from collections.abc import Sequence

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.bits import new_bitmaps, padded, popcount, set_bit, transpose_bits
from stream_miner.mining.compiler.kernels import Array, in_threads, inner, kernel, load, prefetch

# The weight of a basket. One 64-bit count has gained baskets in its lower half and lost ones in its upper.
GAINED, LOST = 1, 1 << 32

_MOST_MASK_WORDS = 16
_AHEAD = np.uint64(12)
_THREADED_NODES = 60_000
_BITS_WORTH_A_WORD = 0.6  # in the average basket

# Baskets in chunks, as a plain tuple because that reaches a kernel fastest:
#   baskets     each basket's listed ranks in ascending order, -1, then its mask, whose bit 0 is the last rank
#   suffixes    for each chunk and rank, where the rest of each basket with that rank begins
#   firsts      [chunk, rank]: where those begin in `suffixes`
#   chunks      [chunk]: its start in `baskets`, its weight (GAINED or LOST), and its start in `suffixes`
#   mask_words  the length of a mask
Projection = tuple[Array, Array, Array, Array, int]
# One thread's working arrays:
#   counts      by rank: its count together with the itemset at hand. The caller clears it after use
#   seen        the ranks whose count is not zero
#   row_of      by rank: its row among the bitmaps being filled, else zero
#   block       the masks of up to 64 baskets, waiting to be transposed
Scratch = tuple[Array, Array, Array, Array]


def project(gained: Sequence[Ragged], lost: Sequence[Ragged], rank_of: Array, supports: Array) -> Projection:
    """`supports` are those of the ranked nodes, roughly."""
    chunks, ranks = [*gained, *lost], len(supports)
    mask_words = _mask_words(supports, sum(map(len, chunks)))
    # Each chunk gets the most room it could need. What it leaves untouched takes no memory.
    table, basket_end, suffix_end = [], 0, 0
    for index, chunk in enumerate(chunks):
        table.append((basket_end, GAINED if index < len(gained) else LOST, suffix_end))
        basket_end += len(chunk.values) + len(chunk) * (1 + 2 * mask_words)
        suffix_end += len(chunk.values) + len(chunk)
    baskets, suffixes = np.empty(basket_end, np.int32), np.empty(suffix_end, np.uint32)
    firsts = np.empty((len(chunks), ranks + 1), np.int64)
    projection = baskets, suffixes, firsts, np.array(table, np.int64).reshape(-1, 3), mask_words
    threaded = suffix_end > _THREADED_NODES
    in_threads(lambda at: _project(chunks[at].arrays, rank_of, projection, at), range(len(chunks)), threaded)
    return projection


@kernel
def _mask_words(supports: Array, baskets: int) -> int:
    total = 0.0
    for support in supports:
        total += support
    # A transposition costs as much for one basket as for 64.
    needed = _BITS_WORTH_A_WORD * (1 + 64 * len(supports) / (total * baskets + 1))
    for word in range(_MOST_MASK_WORDS):
        bits = 0.0
        for rank in range(max(len(supports) - 64 * word - 64, 0), len(supports) - 64 * word):
            bits += supports[rank]
        if bits < needed:
            return word
    return _MOST_MASK_WORDS


@kernel
def _project(rows: tuple[Array, Array], rank_of: Array, projection: Projection, chunk: int) -> None:
    (starts, nodes), (all_baskets, all_suffixes, all_firsts, chunks, mask_words) = rows, projection
    baskets, suffixes, ranks = (
        all_baskets[chunks[chunk, 0] :],
        all_suffixes[chunks[chunk, 2] :],
        all_firsts.shape[1] - 1,
    )
    listed = max(ranks - 64 * mask_words, 0)
    ranked, cursors = np.empty(len(nodes) + len(starts), np.int32), np.empty(len(starts), np.uint32)
    filled, kept, length = np.uint64(0), 0, 0
    for row in range(len(starts) - 1):
        first, in_list = filled, 0
        for position in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            ranked[filled] = rank = rank_of[np.uint32(nodes[position])]
            filled += np.uint64(rank >= 0)
            in_list += int(np.uint32(rank) < listed)
        ranked[filled], cursors[kept] = -1, length
        has_pair = int(filled > first + np.uint64(1))
        kept += has_pair
        length += has_pair * (in_list + 1 + 2 * mask_words)
        filled = filled + np.uint64(1) if has_pair else first

    # Transposing twice sorts every basket. The -1s land in a column of their own, which is dropped.
    firsts = np.zeros(ranks + 3, np.int64)
    for position in range(filled):
        firsts[np.uint32(ranked[position] + 3)] += 1
    for rank in range(ranks + 2):
        firsts[rank + 1] += firsts[rank]
    row = 0
    for position in range(filled):
        column = np.uint32(ranked[position] + 2)
        suffixes[np.uint64(firsts[column])] = row
        firsts[column] += 1
        row += column == 1
    baskets[:length] = 0
    for rank in range(ranks):
        half, bit = np.uint32(1 + (ranks - 1 - rank >> 5)), np.int32(1 << (ranks - 1 - rank & 31))
        for position in range(np.uint64(firsts[rank + 1]), np.uint64(firsts[rank + 2])):
            cursor = cursors[suffixes[position]]
            if rank < listed:
                baskets[cursor] = rank
                cursors[suffixes[position]] = suffixes[position] = cursor + 1
            else:
                baskets[cursor + half] |= bit
                suffixes[position] = cursor
    for row in range(kept):
        baskets[cursors[row]] = -1
    for rank in range(ranks + 1):
        all_firsts[chunk, rank] = chunks[chunk, 2] + firsts[rank + 1]


@kernel
def new_scratch(ranks: int) -> Scratch:
    block = np.empty((_MOST_MASK_WORDS, 64), np.uint64)
    return np.zeros(ranks, np.int64), np.empty(ranks + 1, np.int32), np.zeros(ranks, np.uint32), block


@inner
def holders(projection: Projection, rank: int, weight: int) -> int:
    """The number of baskets of this weight that hold the rank and some other."""
    firsts, chunks, baskets = projection[2], projection[3], 0
    for chunk in range(len(chunks)):
        baskets += (firsts[chunk, rank + 1] - firsts[chunk, rank]) * (chunks[chunk, 1] == weight)
    return baskets


@kernel
def count_pairs(
    projection: Projection, rank: int, weight: int, scratch: Scratch, found: int
) -> tuple[int, Array]:
    """Count the later ranks in the baskets of this weight that hold `rank`.

    Returns the new length of `seen`, which was `found`, and the bitmaps of the masked ranks, last rank first.
    """
    mask_words, (counts, seen, _, block), baskets = projection[4], scratch, holders(projection, rank, weight)
    masked = np.empty((min(len(counts) - 1 - rank, 64 * mask_words), (baskets + 63) >> 6), np.uint64)
    found = _read_suffixes(projection, rank, weight, scratch, found, masked, None)
    if baskets & 63:
        _transpose_block(block, baskets & 63, masked, baskets >> 6)
    for row in range(len(masked) * (baskets > 0)):
        later, count = np.uint32(len(counts) - 1 - row), 0
        for word in range(masked.shape[1]):
            count += popcount(masked[row, word])
        seen[found] = later
        found += (counts[later] == 0) & (count > 0)
        counts[later] += count * weight
    return found, masked


@kernel
def bitmaps_of(
    projection: Projection, rank: int, weight: int, scratch: Scratch, masked: Array, wanted: Array, rows: int
) -> Array:
    """A matrix of `rows` bitmaps over the baskets that `count_pairs` read. Row i is that of rank `wanted[i]`.

    Row 0 collects the ranks that are not wanted, and the rows past the wanted ones are left unfilled.
    """
    bitmaps, row_of, any_listed = new_bitmaps(rows, padded(masked.shape[1])), scratch[2], False
    for row in range(1, len(wanted)):
        source = len(row_of) - 1 - wanted[row]
        copied = masked.shape[1] if source < len(masked) else 0
        for word in range(copied):
            bitmaps[row, word] = masked[source, word]
        for word in range(copied, bitmaps.shape[1]):
            bitmaps[row, word] = 0
        row_of[wanted[row]] = row
        any_listed |= source >= len(masked)
    if any_listed:
        _read_suffixes(projection, rank, weight, scratch, 0, None, bitmaps)
    for row in range(1, len(wanted)):
        row_of[wanted[row]] = 0
    return bitmaps


@inner
def _read_suffixes(
    projection: Projection,
    rank: int,
    weight: int,
    scratch: Scratch,
    found: int,
    masked: Array | None,
    bitmaps: Array | None,
) -> int:
    """Read what follows `rank` in its baskets, into the counts and `masked` or else into `bitmaps`.

    Numba compiles each use on its own, without the branches for the argument that is None.
    """
    (baskets, suffixes, firsts, chunks, _), (counts, seen, row_of, block) = projection, scratch
    address, last, basket = np.intp(baskets.ctypes.data), np.uint64(len(suffixes) - 1), 0
    for chunk in range(len(chunks)):
        if chunks[chunk, 1] != weight:
            continue
        offset = chunks[chunk, 0]
        for position in range(np.uint64(firsts[chunk, rank]), np.uint64(firsts[chunk, rank + 1])):
            # A rare node's baskets lie far apart, so a later one is fetched meanwhile.
            prefetch(address + 4 * (offset + suffixes[min(np.uint64(position + _AHEAD), last)]))
            at = np.uint64(offset + suffixes[position])
            while baskets[at] >= 0:
                later = np.uint32(baskets[at])
                if masked is not None:
                    count, seen[np.uint64(found)] = counts[later], later
                    found += count == 0
                    counts[later] = count + weight
                if bitmaps is not None:
                    set_bit(bitmaps, row_of[later], basket)
                at += np.uint64(1)
            if masked is not None:
                for word in range((len(masked) + 63) >> 6):
                    block[word, basket & 63] = load(address + np.intp(at) * 4 + 4 + word * 8, np.uint64)
                if basket & 63 == 63:
                    _transpose_block(block, 64, masked, basket >> 6)
            basket += 1
    return found


@inner
def _transpose_block(block: Array, baskets: int, masked: Array, word: int) -> None:
    for mask_word in range((len(masked) + 63) >> 6):
        for row in range(baskets, 64):
            block[mask_word, row] = 0
        transpose_bits(block, mask_word)
        for row in range(min(64, len(masked) - 64 * mask_word)):
            masked[np.uint64(64 * mask_word + row), np.uint64(word)] = block[mask_word, row]
