"""The report sorts itemsets into the cases of the IDTE paper's Table 4, by the paper's definitions."""

import pytest

from stream_miner import Miner


def cases_after(increment, changes=()):
    """Of 100 old baskets at a support of 0.1: {p, q} is frequent, and {p, s} is one short."""
    miner = Miner([("x", "X"), ("y", "Y")], min_support=0.1, strategy="idte2")
    miner.add([["p", "q"]] * 20 + [["p", "s"]] * 9 + [["s"]] * 31 + [["x"]] * 20 + [["y"]] * 20)
    miner.update()
    miner.change(list(changes))
    miner.add(increment)
    model = miner.update()
    miner.add([["p", "q", "s"]] * 10)
    miner.update()  # the earlier report is read only after the state has moved on
    return {case: tuple(cost) for case, cost in model.report.cases.items() if cost.itemsets}


@pytest.mark.parametrize(
    ("increment", "expected"),
    [
        ([["p", "q"]] * 10, {1: (3, 0), 3: (5, 0), 2: (1, 0)}),  # {p, s} stays infrequent
        ([["p", "s"]] * 10, {1: (2, 0), 3: (6, 0), 4: (1, 0)}),  # its count is at hand
        ([["q", "s"]] * 20, {1: (2, 0), 3: (6, 0), 2: (1, 0), 4: (1, 1)}),  # {q, s} had only a bound
    ],
)
def test_without_a_taxonomy_change(increment, expected):
    assert cases_after(increment) == expected


def test_a_move_affects_the_old_and_the_new_parent():
    cases = cases_after([["p", "q"]] * 10, [{"op": "move", "id": "x", "parent": "Y"}])
    assert cases == {1: (3, 0), 2: (1, 0), 3: (2, 0), 5: (2, 0), 7: (1, 0)}  # x itself is mined afresh
