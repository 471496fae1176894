"""Lists of Python strings reach arrays unchanged, and anything else is a TypeError."""

import datetime
import sys

import pytest

from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts


def read_back(lists):
    table = TextTable()
    rows = table.codes_of_lists(lists)
    names = table.texts().tolist()
    return [[names[code] for code in rows.row(index)] for index in range(len(rows))]


def test_text_numbers_and_nulls_in_any_mix():
    lists = [["a", "é€😀", ""], [], [7, "7", None, -(2**70)], ["x" * 900] * 2000, ["b"] * 40_000, ["a\0b"]]
    assert read_back(lists) == [["" if item is None else str(item) for item in row] for row in lists]


@pytest.mark.parametrize("item", [1.5, True, b"a", ["a"], "\ud83d", datetime.date(2026, 1, 1)])
@pytest.mark.parametrize("before", ["a", 7])
def test_any_other_item_is_refused(before, item):
    with pytest.raises(TypeError):
        read_back([[before, item]])
    with pytest.raises(TypeError):
        Texts.of([before, item])


@pytest.mark.parametrize("basket", ["ab", ("a",), {"a": 1}, None])
def test_a_basket_that_is_no_list_is_refused(basket):
    with pytest.raises(TypeError):
        read_back([["a"], basket])


def test_no_reference_is_kept_or_lost():
    class Name(str):
        pass

    basket = [Name("a"), 10**30, "b" * 50]
    before = list(map(sys.getrefcount, [Name, basket, *basket]))
    read_back([basket] * 100)
    assert list(map(sys.getrefcount, [Name, basket, *basket])) == before
