"""Texts get codes in order of arrival, as the table grows and shrinks."""

import random

import pytest

from stream_miner.mining.columns.text_table import TextTable
from stream_miner.mining.columns.texts import Texts


@pytest.mark.parametrize("distinct", [50, 3000, 10**9])
def test_codes_follow_the_order_of_arrival(distinct):
    chance = random.Random(distinct)
    numbers = [int(distinct ** chance.random()) for _ in range(9000)]
    # Long ones differ only in bytes that their samples leave out.
    strings = [
        f"{'x' * 9}{number:09}{'y' * 30}" if number % 3 else "z" * (number % 11) + str(number)
        for number in numbers
    ]
    code_of, table = {text: code for code, text in enumerate(dict.fromkeys(strings))}, TextTable()
    assert table.codes(Texts.of(strings)).tolist() == [code_of[text] for text in strings]
    table.truncate(len(table) // 2)
    assert table.codes(Texts.of(strings)).tolist() == [code_of[text] for text in strings]
    assert table.texts().tolist() == list(code_of)
