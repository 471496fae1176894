"""Extended baskets arranged for a search: for each node, the nodes ranked after it in its baskets.

The last ranks are the commonest nodes. A basket holds those as bits of a mask, so that 64 baskets at a
time turn into 64 bitmaps by one transposition, and lists only the others.
"""

from collections.abc import Sequence

import numpy as np

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.compiler.bits import popcount, set_bit, transpose_bits
from stream_miner.mining.compiler.kernels import Array, in_threads, inner, kernel, load, prefetch

LOST = 1 << 32  # a tally counts gained baskets in its lower half and lost ones in its upper half
MOST_MASK_WORDS = 16

_AHEAD = np.uint64(12)
_THREADED_NODES = 60_000
_BITS_WORTH_A_WORD = 0.6  # in the average basket

# Baskets in chunks, as a plain tuple because that reaches a kernel fastest:
#   baskets     each basket's listed ranks in ascending order, -1, then its mask, whose bit 0 is the last rank
#   suffixes    for each chunk and rank, where the rest of each basket with that rank begins
#   firsts      [chunk, rank]: where those begin in `suffixes`
#   chunks      [chunk]: its start in `baskets`, its weight (1 or LOST), and its start in `suffixes`
#   mask_words  the length of a mask
Projection = tuple[Array, Array, Array, Array, int]


def project(gained: Sequence[Ragged], lost: Sequence[Ragged], rank_of: Array, supports: Array) -> Projection:
    """`supports` are those of the ranked nodes, roughly."""
    chunks, ranks = [*gained, *lost], len(supports)
    mask_words = _mask_words(supports, sum(map(len, chunks)))
    # Each chunk gets the most room it could need. What it leaves untouched takes no memory.
    table, basket_end, suffix_end = [], 0, 0
    for index, chunk in enumerate(chunks):
        table.append((basket_end, 1 if index < len(gained) else LOST, suffix_end))
        basket_end += len(chunk.values) + len(chunk) * (1 + 2 * mask_words)
        suffix_end += len(chunk.values) + len(chunk)
    baskets, suffixes = np.empty(basket_end, np.int32), np.empty(suffix_end, np.uint32)
    firsts, places = np.empty((len(chunks), ranks + 1), np.int64), np.array(table, np.int64).reshape(-1, 3)
    projection = baskets, suffixes, firsts, places, mask_words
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
    for word in range(MOST_MASK_WORDS):
        bits = 0.0
        for rank in range(max(len(supports) - 64 * word - 64, 0), len(supports) - 64 * word):
            bits += supports[rank]
        if bits < needed:
            return word
    return MOST_MASK_WORDS


@kernel
def _project(rows: tuple[Array, Array], rank_of: Array, projection: Projection, chunk: int) -> None:
    (starts, nodes), (all_baskets, all_suffixes, all_firsts, chunks, mask_words) = rows, projection
    baskets, suffixes, ranks = (
        all_baskets[chunks[chunk, 0] :],
        all_suffixes[chunks[chunk, 2] :],
        all_firsts.shape[1] - 1,
    )
    listed = max(ranks - 64 * mask_words, 0)
    ranked, places = np.empty(len(nodes) + len(starts), np.int32), np.empty(len(starts), np.uint32)
    filled, kept, length = np.uint64(0), 0, 0
    for row in range(len(starts) - 1):
        first, in_list = filled, 0
        for position in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            ranked[filled] = rank = rank_of[np.uint32(nodes[position])]
            filled += np.uint64(rank >= 0)
            in_list += int(np.uint32(rank) < listed)
        ranked[filled], places[kept] = -1, length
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
            place = places[suffixes[position]]
            if rank < listed:
                baskets[place] = rank
                places[suffixes[position]] = suffixes[position] = place + 1
            else:
                baskets[place + half] |= bit
                suffixes[position] = place
    for row in range(kept):
        baskets[places[row]] = -1
    for rank in range(ranks + 1):
        all_firsts[chunk, rank] = chunks[chunk, 2] + firsts[rank + 1]


@inner
def words_for(projection: Projection, rank: int, weight: int) -> int:
    """The length of a bitmap over the baskets of this weight that hold `rank`."""
    _, _, firsts, chunks, _ = projection
    total = 63
    for chunk in range(len(chunks)):
        if chunks[chunk, 1] == weight:
            total += firsts[chunk, rank + 1] - firsts[chunk, rank]
    return total >> 6


@inner
def masked_partners(projection: Projection, rank: int) -> int:
    """How many of the ranks after this one the masks hold."""
    later: int = projection[2].shape[1] - 2 - rank
    return min(later, 64 * projection[4])


@inner
def _suffix(projection: Projection, offset: int, position: int) -> np.uint64:
    """Where a suffix begins. A rare node's baskets lie far apart, so a later one is fetched meanwhile."""
    baskets, suffixes = projection[0], projection[1]
    later = suffixes[min(np.uint64(position + _AHEAD), np.uint64(len(suffixes) - 1))]
    prefetch(np.intp(baskets.ctypes.data) + 4 * (offset + later))
    return np.uint64(offset + suffixes[position])


@inner
def tally_partners(
    projection: Projection,
    rank: int,
    weight: int,
    scratch: tuple[Array, Array, Array],
    found: int,
    masked: Array,
) -> int:
    """Tally the later ranks in the baskets of `rank`, and list those not yet `found`. Returns the new number.

    `masked` gets the bitmaps of the ranks in the masks, from the last rank on.
    """
    (baskets, _, firsts, chunks, _), (tallies, touched, block) = projection, scratch
    mask_words, listed, seen = (len(masked) + 63) >> 6, np.uint64(found), 0
    for chunk in range(len(chunks)):
        if chunks[chunk, 1] != weight:
            continue
        offset = chunks[chunk, 0]
        for position in range(np.uint64(firsts[chunk, rank]), np.uint64(firsts[chunk, rank + 1])):
            at = _suffix(projection, offset, position)
            while baskets[at] >= 0:
                partner = np.uint32(baskets[at])
                tally = tallies[partner]
                touched[listed] = partner
                listed += np.uint64(tally == 0)
                tallies[partner] = tally + weight
                at += np.uint64(1)
            for word in range(mask_words):
                block[word, seen & 63] = load(
                    np.intp(baskets.ctypes.data) + np.intp(at) * 4 + 4 + word * 8, np.uint64
                )
            seen += 1
            if seen & 63 == 0:
                _flush(block, 64, masked, (seen >> 6) - 1)
    if seen & 63:
        _flush(block, seen & 63, masked, seen >> 6)
    for row in range(len(masked) * (seen > 0)):
        partner, total = np.uint32(len(tallies) - 1 - row), 0
        for word in range(masked.shape[1]):
            total += popcount(masked[row, word])
        touched[listed] = partner
        listed += np.uint64((tallies[partner] == 0) & (total > 0))
        tallies[partner] += total * weight
    return np.int64(listed)  # type: ignore[return-value]


@inner
def _flush(block: Array, baskets: int, masked: Array, word: int) -> None:
    for mask_word in range((len(masked) + 63) >> 6):
        for row in range(baskets, 64):
            block[mask_word, row] = 0
        transpose_bits(block, mask_word)
        for row in range(min(64, len(masked) - 64 * mask_word)):
            masked[np.uint64(64 * mask_word + row), np.uint64(word)] = block[mask_word, row]


@inner
def fill_bitmaps(
    projection: Projection,
    rank: int,
    weight: int,
    partners: tuple[Array, Array],
    masked: Array,
    bitmaps: Array,
) -> None:
    """Give each wanted partner its bitmap over the baskets of `rank`.

    `partners` are the rank of each row of `bitmaps` but the first, which is spare, and zeros by rank.
    """
    (baskets, _, firsts, chunks, _), (rank_at, row_of) = projection, partners
    any_listed, bit = False, 0
    for row in range(1, len(rank_at)):
        source = len(row_of) - 1 - rank_at[row]
        copied = masked.shape[1] if source < len(masked) else 0
        for word in range(copied):
            bitmaps[row, word] = masked[source, word]
        for word in range(copied, bitmaps.shape[1]):
            bitmaps[row, word] = 0
        row_of[rank_at[row]] = row
        any_listed |= source >= len(masked)
    for chunk in range(len(chunks) * any_listed):
        if chunks[chunk, 1] != weight:
            continue
        offset = chunks[chunk, 0]
        for position in range(np.uint64(firsts[chunk, rank]), np.uint64(firsts[chunk, rank + 1])):
            at = _suffix(projection, offset, position)
            while baskets[at] >= 0:
                set_bit(bitmaps, row_of[np.uint32(baskets[at])], bit)
                at += np.uint64(1)
            bit += 1
    for row in range(1, len(rank_at)):
        row_of[rank_at[row]] = 0
