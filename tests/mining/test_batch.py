"""Batches are cut, joined and stored without losing a column."""

import numpy as np

from stream_miner.mining.batch import APPEND, DELETE, NO_TIME, PUT, Batch


def messages(batch):
    return list(
        zip(batch.item_lists(), batch.ids.tolist(), batch.times, batch.actions, batch.revisions, strict=True)
    )


def test_joining_taking_and_storing_keep_every_column():
    plain = Batch.of([["p", "q"], ["r"]], ["a", None], [1, 2], [PUT, PUT], [NO_TIME, NO_TIME])
    revised = Batch.of([["s", " ", "p"], []], ["b", "a"], [3, 4], [APPEND, DELETE], [0, 9])
    assert "revisions" not in plain.to_arrays()
    joined = Batch.from_arrays(Batch.join([plain, revised]).to_arrays())
    assert messages(joined) == messages(plain) + messages(revised)
    assert messages(joined.slice(1, 3)) == messages(joined)[1:3]
    taken = joined.take(np.array([2, 1]))
    assert messages(taken) == [(["s", "p"], "b", 3, APPEND, 0), (["r"], "", 2, PUT, NO_TIME)]
    assert sorted(taken.names.tolist()) == ["p", "r", "s"]
