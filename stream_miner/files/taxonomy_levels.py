"""Tells which way the columns of a taxonomy with a column per level run, or refuses to guess."""

import re
from collections.abc import Sequence
from itertools import pairwise

from stream_miner.errors import InputError
from stream_miner.files.delimited import Row, excerpt, plain_name

_PRODUCT = re.compile(r"(article|item|product|sku|stock)(code|id|name|no|number)?|id|leaf|name")
_CATEGORY = re.compile(
    r"aisle|cat|class|department|dept|division|family|group|level|section|segment|type|^l\d"
)


def is_level_name(cell: str) -> bool:
    return bool(_PRODUCT.fullmatch(plain_name(cell)) or _CATEGORY.search(plain_name(cell)))


def paths_of_levels(header: Row, rows: Sequence[Row], name_column: int | None) -> list[tuple[str, ...]]:
    """Each row's cells from the top level down."""
    columns = [
        (heading, [row[index] for row in rows])
        for index, heading in enumerate(header)
        if index != name_column and any(row[index] for row in rows)
    ]
    if not rows:
        return []
    remedy = f"Name the levels among {excerpt(header)}, from the top down, with --levels TOP,...,ITEM."
    for heading, _ in columns:
        if not is_level_name(heading):
            raise InputError(f"column {heading!r} may or may not be a level. {remedy}")
    if not _runs_downwards(columns, remedy):
        columns.reverse()
    for (upper, above), (lower, below) in pairwise(columns):
        repeated_products = lower == columns[-1][0] and _PRODUCT.fullmatch(plain_name(lower))
        if not repeated_products and 2 * _tree_violations(above, below) > len(set(below)) + 4:
            raise InputError(f"column {lower!r} does not divide column {upper!r}. {remedy}")
    return list(zip(*(cells for _, cells in columns), strict=True))


def _runs_downwards(columns: list[tuple[str, Row]], remedy: str) -> bool:
    products = [index for index, (name, _) in enumerate(columns) if _PRODUCT.fullmatch(plain_name(name))]
    if products:
        if products not in ([0], [len(columns) - 1]):
            raise InputError(
                f"the products' column must be the first or the last, and the only one. {remedy}"
            )
        return products != [0]
    levels = [cells for _, cells in columns]
    downwards = sum(_tree_violations(left, right) for left, right in pairwise(levels))
    upwards = sum(_tree_violations(right, left) for left, right in pairwise(levels))
    if downwards == upwards:
        raise InputError(f"the top level may be the first column or the last. {remedy}")
    return downwards < upwards


def _tree_violations(above: Row, below: Row) -> int:
    """How far the two columns are from a tree: the lower names' second parents and missing parents."""
    pairs = {pair for pair in zip(above, below, strict=True) if pair[1]}
    return len(pairs) - len({child for parent, child in pairs if parent})
