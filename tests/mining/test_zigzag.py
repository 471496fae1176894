"""What ZigZag's updates cost. That their results are right is tested through Miner."""

import pytest

from stream_miner.mining.batch import Batch
from stream_miner.mining.exact.updates import difference_since
from stream_miner.mining.history.corrections import Window
from stream_miner.mining.history.history import History
from stream_miner.mining.maximal.zigzag import MAX_TURNOVER, ZigZag
from stream_miner.mining.taxonomy.taxonomy import Taxonomy
from stream_miner.mining.taxonomy.vocabulary import Vocabulary
from tests.histories import LARGE, random_history

BASKETS = [message["items"] for message in random_history(0, LARGE).steps[0].messages]


class Stream:
    """A window of 2,000 baskets under a ZigZag."""

    def __init__(self):
        vocabulary = Vocabulary()
        self.history, self.taxonomy = History(vocabulary, Window(2000, None)), Taxonomy(vocabulary)
        self.zigzag, self.mark = ZigZag(0, 10**6), None
        self.update(BASKETS[:2000])

    def update(self, baskets):
        self.history.add(Batch.of(baskets))
        catalogue = self.taxonomy.catalogue()
        hierarchy = catalogue.hierarchy
        difference = self.mark and difference_since(self.history, self.mark, hierarchy, hierarchy)
        self.mark = self.history.mark()
        self.zigzag.update(self.history.snapshot(), difference, catalogue, threshold=20)


def test_a_small_step_reads_history_for_few_candidates():
    stream = Stream()
    first_search = stream.zigzag.recounted
    for first in range(2000, 2100, 20):
        stream.update(BASKETS[first : first + 20])
        assert stream.zigzag.recounted < first_search / 10
        assert stream.zigzag.reused > stream.zigzag.recounted


@pytest.mark.parametrize("restored", [False, True])
def test_an_update_with_nothing_new_reuses_every_count(restored):
    stream = Stream()
    if restored:
        stream.zigzag = ZigZag.from_arrays(stream.zigzag.to_arrays(), 0, 10**6)
    stream.update([])
    assert stream.zigzag.recounted == 0 < stream.zigzag.reused


def test_the_search_starts_afresh_once_much_of_the_history_has_turned_over():
    stream = Stream()
    stream.update(BASKETS[: int(2000 * MAX_TURNOVER)])
    assert stream.zigzag.reused == 0
