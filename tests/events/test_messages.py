from datetime import UTC, datetime

import numpy as np
import pytest

from stream_miner.errors import InputError
from stream_miner.messages.baskets import batch_of_lines, batch_of_messages, settle_times
from stream_miner.messages.times import parse_time
from stream_miner.mining.batch import NO_TIME
from tests.events.records import NOW_MS, baskets_of

MAY_MS = 1_777_627_800_000  # 2026-05-01T09:30:00Z
TIMES = [
    ("2026-05-01T09:30:00Z", MAY_MS),
    ("2026-05-01T09:30:00", MAY_MS),
    ("2026-05-01 11:30+02:00", MAY_MS),
    ("20260501T093000Z", MAY_MS),
    ("2026-05-01T09:30:00.123999999Z", MAY_MS + 123),
    ("2026-05-01", MAY_MS - 34_200_000),
    ("20260501", MAY_MS - 34_200_000),
    (MAY_MS // 1000, MAY_MS),
    (MAY_MS / 1000 + 0.123, MAY_MS + 123),
    (MAY_MS + 1, MAY_MS + 1),
    (99_999_999, 99_999_999_000),
    (10**11, 10**11),
    (-1.5, -1500),
    ("1701011200123", 1_701_011_200_123),  # Python alone would read this as a day in 1701.
    (np.int64(MAY_MS), MAY_MS),
    (datetime(2026, 5, 1, 9, 30), MAY_MS),
    (datetime(2026, 5, 1, 9, 30, tzinfo=UTC), MAY_MS),
]


@pytest.mark.parametrize(("value", "expected"), TIMES)
def test_a_time_reads_the_same_alone_in_a_column_and_beside_other_kinds(value, expected):
    assert parse_time(value) == expected
    assert batch_of_messages([{"items": [], "ts": value}]).times.tolist() == [expected]
    assert batch_of_messages([{"items": [], "ts": value}, ["a"]]).times.tolist() == [expected, NO_TIME]


@pytest.mark.parametrize(
    "value", ["", "now", "01/05/2026", True, [], float("nan"), float("inf"), 10**400, -1e12]
)
def test_what_is_no_time_is_refused(value):
    with pytest.raises(InputError, match="basket 2: `ts` must be"):
        batch_of_messages([{"items": [], "ts": 1}, {"items": [], "ts": value}])


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        *[(number, number) for number in (0, -1, 99_999_999_999, 2**63 - 1)],
        ("20260501", 20_260_501),
        (str(2**53 + 1), 2**53 + 1),
        (np.int32(7), 7),
        ("2026-05-01T05:30:00.007-04:00", MAY_MS + 7),
        ("2026-05-01 09:30", MAY_MS),
        (datetime(2026, 5, 1, 9, 30), MAY_MS),
    ],
)
def test_a_revision_reads_the_same_alone_in_a_column_and_beside_other_kinds(value, expected):
    message = {"id": "o", "deleted": True, "revision": value}
    assert batch_of_messages([message]).revisions.tolist() == [expected]
    assert batch_of_messages([message, ["a"]]).revisions.tolist() == [expected, NO_TIME]


@pytest.mark.parametrize("value", ["", "v2", "1.10", 17.5, True, [], 2**63, -(2**63), "9" * 5000])
def test_what_is_no_revision_is_refused(value):
    with pytest.raises(InputError, match="basket 2: `revision` must be"):
        batch_of_messages([{"id": "o", "items": [], "revision": each} for each in (1, value)])


def test_lists_and_messages_mix():
    baskets = iter(
        [("a", 1), {"id": np.int64(7), "items": np.array(["b"])}, np.array([3]), {"id": "7", "deleted": True}]
    )
    assert baskets_of(batch_of_messages(baskets)) == [
        ("put", "", ["a", "1"]),
        ("put", "7", ["b"]),
        ("put", "", ["3"]),
        ("delete", "7", []),
    ]
    assert len(batch_of_messages([])) == 0


@pytest.mark.parametrize("good", [["a"], {"items": ["a"]}])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("milk", "not the str"),
        ([1.5], "float"),
        (["\ud83d"], "Unicode"),
        ({"items": "milk"}, "items"),
        ({}, "no `items`"),
    ],
)
def test_the_basket_at_fault_is_named(good, bad, cause):
    with pytest.raises(InputError, match=f"^basket 3: .*{cause}"):
        batch_of_messages([good, good, bad, good])


def test_a_fault_inside_an_iterator_is_not_lost():
    with pytest.raises(InputError, match="float"):
        batch_of_messages([iter(["a", 1.5, "b"])])


def test_blank_lines_are_skipped_but_keep_their_numbers():
    assert batch_of_lines([b'{"items":["a"]}\r\n', b"\n", b""]).item_lists() == [["a"]]
    with pytest.raises(InputError, match=r"^line 13: .*not valid JSON"):
        batch_of_lines([b'{"items":["a"]}', b" \n", b"{"], first_line=11)


def test_times_are_checked_against_the_clock_and_for_a_window():
    untimed = batch_of_messages([{"id": "o", "deleted": True}, ["a"]])
    settle_times(untimed, NOW_MS, required=False)
    with pytest.raises(InputError, match=r"basket 2: .*window_seconds"):
        settle_times(untimed, NOW_MS, required=True)
    timed = batch_of_messages([{"items": ["a"], "ts": ts} for ts in ("2999-01-01", NOW_MS + 1, MAY_MS, None)])
    settle_times(timed, NOW_MS, required=False)
    assert timed.times.tolist() == [NOW_MS, NOW_MS, MAY_MS, NO_TIME]
