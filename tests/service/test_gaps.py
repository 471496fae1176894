"""The gaps that the local broker cannot be made to show."""

import pytest

from stream_miner.kafka.reading import Commit
from stream_miner.kafka.topics import Extent
from stream_miner.service.gaps import commit_of, find_gaps, first_cursors, new_cursors
from stream_miner.store.records import Cursor

AT = ("orders", 0)


@pytest.mark.parametrize(("topic_id", "resumes_at"), [("same", 40), ("", 5)])
def test_a_partition_that_shrank_stays_a_gap_when_it_grows_again(topic_id, resumes_at):
    [gap] = find_gaps({AT: Cursor(50, topic_id, 0, topic_id)}, {AT: Extent(topic_id, 5, 40)})
    grown = {AT: Extent(topic_id, 5, 90)}
    [gap] = find_gaps({AT: gap.marked}, grown)
    assert "unknown number" in str(gap)
    assert gap.accepted.offset == resumes_at
    assert not find_gaps({AT: gap.accepted}, grown)


@pytest.mark.parametrize(
    ("commit", "has_rules", "extent", "lost"),
    [
        (None, False, Extent("a", 7, 20), []),
        (None, True, Extent("a", 7, 20), [7]),
        (None, True, Extent("a", 0, 20), []),
        (Commit(15, "another program's"), False, Extent("a", 7, 20), [7]),
        (commit_of(Cursor(15, "a", 7, "a")), True, Extent("a", 7, 20), []),
        (commit_of(Cursor(15, "a", 4, "a")), True, Extent("a", 7, 20), [3]),
        (commit_of(Cursor(15, "a", 0, "a")), True, Extent("b", 0, 20), [None]),
        (commit_of(Cursor(15, "", 0, "")), True, Extent("", 0, 9), [None]),
    ],
)
def test_an_empty_redis_is_a_first_start_a_recovery_or_a_gap(commit, has_rules, extent, lost):
    cursors = first_cursors({AT: extent}, {AT: commit} if commit else {}, lambda: has_rules)
    assert [gap.lost for gap in find_gaps(cursors, {AT: extent})] == lost


def test_an_added_partition_that_has_lost_records_is_a_gap_but_an_added_topic_is_not():
    known = {AT: Cursor.starting(0, "a")}
    extents = {AT: Extent("a", 0, 9), ("orders", 1): Extent("a", 3, 9), ("clicks", 0): Extent("b", 3, 9)}
    [gap] = find_gaps(known | new_cursors(known, extents), extents)
    assert (gap.partition, gap.lost) == (("orders", 1), 3)
