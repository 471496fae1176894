"""Counting by projection gives what sets give, whatever the order of the questions."""

import random

import numpy as np
import pytest

from stream_miner.mining.columns.ragged import Ragged
from stream_miner.mining.columns.texts import Texts
from stream_miner.mining.counting.projected_count import count_projected
from stream_miner.mining.history.segment import Baskets, Segment

KNOWN, SIZE = 30, 40  # the taxonomy knows the first nodes; the last few are in no basket


def ragged(rows):
    values = np.array([node for row in rows for node in row], np.int32)
    return Ragged.of_lengths(np.array(list(map(len, rows))), values)


@pytest.mark.parametrize("baskets", [1, 64, 300, 3000])
def test_counts_equal_those_of_sets(baskets):
    chance = random.Random(baskets)
    ancestry = [sorted({node, node // 3, node // 9}) if node % 11 else [] for node in range(KNOWN)]
    rows = [chance.choices(range(SIZE - 3), k=chance.randint(0, 12)) for _ in range(baskets)]
    live = np.array([chance.random() < 0.8 for _ in rows])
    stored = Baskets(ragged(rows), Texts.blank(baskets), np.zeros(baskets, np.int64))
    segment = Segment.of(0, stored, np.ones_like(live)).without(np.flatnonzero(~live))
    prefixes = [chance.sample(range(SIZE), chance.randint(1, 3)) for _ in range(80)]
    extensions = [chance.sample(range(SIZE), chance.randint(0, 5)) for _ in prefixes]

    counts = count_projected(segment, ragged(ancestry), SIZE, ragged(prefixes), ragged(extensions))

    held = [
        {node for item in rows[row] for node in (ancestry[item] if item < KNOWN else [item])}
        for row in np.flatnonzero(live)
    ]
    unions = [[*prefix, node] for prefix, nodes in zip(prefixes, extensions, strict=True) for node in nodes]
    assert counts.tolist() == [sum(map(set(itemset).issubset, held)) for itemset in prefixes + unions]
