from collections import Counter

from stream_miner.cluster.placement import place

SIZES = {f"block-{number}": 10 for number in range(12)}


def test_loads_follow_threads():
    placed = place(SIZES, {"a": 1, "b": 2, "c": 3}, {}, share_out=True)
    assert Counter(placed.values()) == {"a": 2, "b": 4, "c": 6}


def test_a_newcomer_moves_only_what_it_takes():
    before = place(SIZES, {"a": 1, "b": 1}, {}, share_out=True)
    after = place(SIZES, {"a": 1, "b": 1, "c": 1}, before, share_out=True)
    assert [after[block] for block in SIZES if after[block] != before[block]] == ["c"] * 4


def test_otherwise_blocks_stay_and_new_ones_even_the_loads():
    holders = dict.fromkeys(list(SIZES)[:9], "a")
    placed = place(SIZES, {"a": 1, "b": 1}, holders, share_out=False)
    assert placed == dict.fromkeys(SIZES, "b") | holders


def test_more_workers_than_blocks_move_nothing():
    holders = {"large": "c", "small": "b"}
    assert place({"large": 100, "small": 1}, dict.fromkeys("abc", 1), holders, share_out=True) == holders
