"""The oracle itself, against figures that arules gave."""

import pytest

from tests import data
from tests.oracle import Oracle


@pytest.mark.parametrize(
    ("taxonomy", "min_support", "itemsets", "rules"), [(False, 0.005, 1001, 120), (True, 0.02, 2628, 3144)]
)
def test_the_oracle_agrees_with_arules_on_groceries(taxonomy, min_support, itemsets, rules):
    edges = data.edges("groceries/taxonomy.csv") if taxonomy else ()
    oracle = Oracle(edges, min_support=min_support, max_length=0)
    oracle.add(data.messages("groceries"))
    assert (len(oracle.itemsets()), len(oracle.rules())) == (itemsets, rules)
