"""Texts get codes in order of arrival, as the table grows and shrinks."""

import random

import numpy as np
import pytest

from stream_miner.mining.columns import text_table
from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts


@pytest.mark.parametrize("distinct", [50, 3000, 10**9])
@pytest.mark.parametrize("threaded_from", [100, 10**6])
def test_codes_follow_the_order_of_arrival(distinct, threaded_from, monkeypatch):
    monkeypatch.setattr(text_table, "_THREADED_TEXTS", threaded_from)
    chance = random.Random(distinct)
    numbers = [int(distinct ** chance.random()) for _ in range(9000)]
    # Long ones differ in one of their vectors of 32 bytes, or across two.
    strings = [
        f"{'x' * (number % 7 * 9)}{number:09}{'y' * 30}" if number % 3 else "z" * (number % 11) + str(number)
        for number in numbers
    ]
    code_of, table = {text: code for code, text in enumerate(dict.fromkeys(strings))}, TextTable()
    assert table.codes(Texts.of(strings)).tolist() == [code_of[text] for text in strings]
    table.truncate(len(table) // 2)
    assert table.codes(Texts.of(strings)).tolist() == [code_of[text] for text in strings]
    assert table.texts().tolist() == list(code_of)


def test_a_text_differs_from_its_beginning_at_every_length():
    strings = [character * length for character in "a\0" for length in range(100)]
    table = TextTable(1)
    codes = table.codes(Texts.of(strings * 2)).tolist()
    assert table.texts().take(np.array(codes)).tolist() == strings * 2
    assert len(table) == len(set(strings))
