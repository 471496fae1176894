"""Seeded synthetic baskets after the IDTE paper's: planted patterns over a taxonomy of even depth.

Popularity has a long tail. It drifts: as time passes, more draws follow a second ranking.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from benchmarks.harness.baskets import Baskets, boolean_matrix

BASKETS_AT_ONCE = 250_000
PATTERN_WIDTH = 6
KEPT_SHARE = 0.6  # of a pattern's items, in a basket that draws it
PATTERN_SHARE = 0.4  # of all items bought; the rest are drawn one by one
SUBSTITUTED_SHARE = 0.3  # swapped for an item of the same category, so that categories have patterns too


@dataclass(frozen=True)
class Shape:
    baskets: int
    items: int
    groups: int = 30  # roots of the taxonomy
    levels: int = 3  # the items' own included
    fanout: int = 5  # categories under a category
    mean_size: float = 8
    patterns: int = 2_000
    drift: float = 0.2  # the share of draws that follow the second ranking by the last basket
    seed: int = 1


def long_tail(random, choices: int, draws: int, head=10):
    """Ranks below `choices`, each as likely as 1 / (head + rank)."""
    ranks = head * np.expm1(random.random(draws) * np.log1p(choices / head))
    return np.minimum(ranks.astype(np.int32), choices - 1)


class Shop:
    def __init__(self, shape: Shape):
        self.shape = shape
        self.random = random = np.random.default_rng(shape.seed)
        categories = shape.groups * shape.fanout ** (shape.levels - 2)
        # Sorted, so that the items of a category are a range.
        self.category = np.sort(long_tail(random, categories, shape.items, head=categories / 10))
        self.category_starts = np.searchsorted(self.category, np.arange(categories + 1))
        self.item_rankings = np.stack([random.permutation(shape.items) for _ in range(2)])
        self.pattern_rankings = np.stack([random.permutation(shape.patterns) for _ in range(2)])
        members = long_tail(random, shape.items, shape.patterns * PATTERN_WIDTH)
        self.patterns = self.item_rankings[0, members].reshape(-1, PATTERN_WIDTH)

    def edges(self):
        shape = self.shape
        lowest = shape.levels - 2
        edges = [(f"sku-{item}", f"level{lowest}-{n}") for item, n in enumerate(self.category.tolist())]
        for level in range(lowest, 0, -1):
            numbers = range(shape.groups * shape.fanout**level)
            edges += [(f"level{level}-{n}", f"level{level - 1}-{n // shape.fanout}") for n in numbers]
        return edges

    def draw(self, rankings, positions):
        """One choice for each of the baskets at these positions in the stream."""
        drifted = self.random.random(len(positions)) < positions * (self.shape.drift / self.shape.baskets)
        return rankings[drifted.astype(np.int8), long_tail(self.random, rankings.shape[1], len(positions))]

    def substitute(self, items):
        swapped = np.flatnonzero(self.random.random(len(items)) < SUBSTITUTED_SHARE)
        category = self.category[items[swapped]]
        starts = self.category_starts
        items[swapped] = self.random.integers(starts[category], starts[category + 1])
        return items

    def sell(self, first: int, count: int, columns: int):
        random, rows = self.random, np.arange(count)
        # Many small baskets and a few large ones; each has one item for certain.
        extra = random.gamma(1.5, (self.shape.mean_size - 1) / 1.5, count)
        single_rows = np.repeat(rows, 1 + random.poisson(extra * (1 - PATTERN_SHARE)))
        singles = self.draw(self.item_rankings, first + single_rows)
        pattern_rows = np.repeat(rows, random.poisson(extra * PATTERN_SHARE / (PATTERN_WIDTH * KEPT_SHARE)))
        members = self.patterns[self.draw(self.pattern_rankings, first + pattern_rows)]
        kept = random.random(members.shape) < KEPT_SHARE
        return boolean_matrix(
            np.concatenate([single_rows, np.repeat(pattern_rows, kept.sum(axis=1))]),
            np.concatenate([singles, self.substitute(members[kept])]),
            (count, columns),
        )


def generate(shape: Shape) -> Baskets:
    shop = Shop(shape)
    edges = shop.edges()
    names = [child for child, _ in edges] + [f"level0-{group}" for group in range(shape.groups)]
    parts = [
        shop.sell(first, min(BASKETS_AT_ONCE, shape.baskets - first), len(names))
        for first in range(0, shape.baskets, BASKETS_AT_ONCE)
    ]
    return Baskets(sparse.vstack(parts, format="csr"), names, edges)
