"""Reads the sides of rules from their keys. Many rules share a side, so each distinct one is decoded once."""

from itertools import chain

import msgspec
import numpy as np

from stream_miner.mining.columns.ragged import Pair, chunks
from stream_miner.mining.columns.text_rows import bytes_of_rows
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.compiler.kernels import Array, kernel
from stream_miner.mining.rules.ranking import codes_in
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.mining.taxonomy.vocabulary import Vocabulary
from stream_miner.publishing.records import Side, decode_or_none

_COMMA, _END_OF_ARRAY, _QUOTE, _BACKSLASH = b',]"\\'

# So few that the decoded lists die before the garbage collector has to look at them.
_SIDES_AT_A_TIME = 512

_side_decoder = msgspec.json.Decoder(Side)


class SideTable:
    def __init__(self) -> None:
        # For each side, the codes of its nodes, padded with -1. A side that is junk has none.
        self.nodes = np.empty((0, 1), np.int32)
        self._texts = TextTable()

    def read(self, keys: Texts, vocabulary: Vocabulary) -> Array:
        """For each key, the rows of `nodes` that are its antecedent and its consequent."""
        rows = self._texts.codes(Texts(*_cut_sides(keys.arrays))).reshape(-1, 2)
        sizes, codes = [np.empty(0, np.intp)], [np.empty(0, np.int32)]
        for new in chunks(np.arange(len(self.nodes), len(self._texts)), _SIDES_AT_A_TIME):
            texts = bytes_of_rows(self._texts.texts().take(new))
            sides = [decode_or_none(_side_decoder, text) or () for text in texts]
            sizes.append(np.fromiter(map(len, sides), np.intp))
            codes.append(vocabulary.table.codes(Texts.of(list(chain.from_iterable(sides)))))
        self._append(np.concatenate(sizes), np.concatenate(codes))
        return rows

    def recode(self, old: Catalogue, vocabulary: Vocabulary) -> None:
        used = codes_in(self.nodes, old)
        codes = np.full(old.size + 1, -1, np.int32)  # The last element is for the padding, -1.
        codes[used] = vocabulary.encode([old.ids[code] for code in used.tolist()])
        self.nodes = codes[self.nodes]

    def _append(self, sizes: Array, codes: Array) -> None:
        known, wider = len(self.nodes), max(sizes.max(initial=0) - self.nodes.shape[1], 0)
        if len(sizes):
            self.nodes = np.pad(self.nodes, [(0, len(sizes)), (0, wider)], constant_values=-1)
            self.nodes[known:][np.arange(self.nodes.shape[1]) < sizes[:, None]] = codes


@kernel
def _cut_sides(keys: Pair) -> Pair:
    """Two texts for each key `[A,C]`: A and C. Both are empty if it has another shape."""
    starts, data = keys
    ends, out, filled = np.zeros(2 * len(starts) - 1, np.int64), np.empty(len(data), np.uint8), 0
    for key in range(len(starts) - 1):
        first, last = starts[key] + 1, starts[key + 1] - 1
        at, in_text = first, False
        while at < last and (in_text or data[at] != _END_OF_ARRAY):
            in_text ^= data[at] == _QUOTE
            at += 2 if data[at] == _BACKSLASH else 1
        is_pair = at + 1 < last and data[at + 1] == _COMMA and data[last] == _END_OF_ARRAY
        for side, (start, end) in enumerate(((first, at + 1), (at + 2, last))):
            for byte in range(start, end if is_pair else start):
                out[np.uint64(filled)], filled = data[np.uint64(byte)], filled + 1
            ends[2 * key + side + 1] = filled
    return ends, out[:filled]
