"""The times and labels that an engine holds."""

from math import inf

import numpy as np

from stream_miner.mining.batch import NO_TIME


def times_and_labels(engine):
    """The time and the labels of each live basket, in the order stored."""
    snapshot, found = engine.history.snapshot(), []
    for segment in snapshot.segments:
        block = segment.block
        for row in np.flatnonzero(segment.live):
            time = int(block.times()[row])
            labels = {name: each.texts[block.label(name)[row]] for name, each in snapshot.labels.items()}
            found.append((-inf if time == NO_TIME else time, {k: v for k, v in labels.items() if v}))
    return found
