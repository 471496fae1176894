"""Reads a table of products whose categories are in a column per level, or in paths."""

import re
from collections.abc import Sequence
from itertools import chain, islice, pairwise, product
from typing import NamedTuple

from stream_miner.files.cells import Row, excerpt
from stream_miner.files.delimited import find_named, plain_name
from stream_miner.files.file_options import ChoiceError, Choices
from stream_miner.files.taxonomy_paths import Outline, outline_of_paths, split_path
from stream_miner.mining.limits import MAX_PARENTS
from stream_miner.mining.taxonomy.paths import SEPARATOR, NodePath

NAME = ("name", "displayname", "productname", "itemname", "title", "description")
PARENT = ("parent", "parentid", "parentsku", "parentcategory", "parentcategoryid")
PRODUCT = re.compile(r"(article|item|product|sku|stock)(code|id|name|no|number)?|id|leaf|name")
_CATEGORY = re.compile(r"aisle|cat|class|dep(artmen)?t|division|family|group|level|section|segment|type|^l\d")


def is_level_name(cell: str) -> bool:
    return bool(PRODUCT.fullmatch(plain_name(cell)) or _CATEGORY.search(plain_name(cell)))


def level_word(heading: str) -> str:
    """What a column holds ids of: "aisle" for "Aisle ID"."""
    return re.sub(r"(?<=.)[ _-]?(id|code|key|no|number)$", "", heading.lower()).replace("_", " ")


class Grid(NamedTuple):
    """A whole table, by columns."""

    header: Row
    columns: list[Row]

    def find(self, names: Sequence[str], *but: int | None) -> int | None:
        return find_named([cell * (at not in but) for at, cell in enumerate(self.header)], names)

    def _names_of(self, level: int, is_product: bool) -> int | None:
        word = level_word(self.header[level])
        return self.find((f"{word}name", word, *NAME * is_product), level)

    def find_levels(self) -> list[int]:
        """The columns that are levels, from the top down, where names and values leave no doubt."""
        header, columns = self
        filled = [at for at, cells in enumerate(columns) if any(cells)]
        is_product = [bool(PRODUCT.fullmatch(plain_name(cell))) for cell in header]
        for at in sorted(filled, key=lambda at: level_word(header[at]) == header[at].lower()):  # Ids first.
            is_key = at in filled and "name" not in header[at].lower()
            if is_key and (names := self._names_of(at, is_product[at])) in filled:
                filled.remove(names)
        products = [at for at in filled if is_product[at]]
        levels = [at for at in filled if not is_product[at] and is_level_name(header[at])]
        down, up = (sum(map(self._tree_violations, pairwise(each))) for each in (levels, levels[::-1]))
        if products == filled[:1] if products else up < down:
            levels.reverse()
        if unknown := [header[at] for at in filled if not is_level_name(header[at])]:
            cause = f"column {excerpt(unknown, 3)} may or may not be a level."
        elif len(products) > 1 or (down == up and not products):
            cause = "it is not clear which column is the lowest level."
        elif any(
            2 * self._tree_violations(pair) > len(set(columns[pair[1]])) + 4 for pair in pairwise(levels)
        ):
            cause = "each column must divide the one above it."
            levels.sort(key=lambda at: len(set(columns[at])))
        else:
            return levels + products
        raise ChoiceError(cause, self.choices(levels or filled, products))

    def _tree_violations(self, levels: tuple[int, int]) -> int:
        """How far two columns are from a tree: the lower names' second parents and missing parents."""
        pairs = {pair for pair in zip(*(self.columns[at] for at in levels), strict=True) if pair[1]}
        return len(pairs) - len({child for parent, child in pairs if parent})

    def choices(self, levels: list[int], products: list[int]) -> Choices:
        orders = [[*(at for at in levels if at != end), end] for end in products] or [levels, levels[::-1]]
        names = ([self.header[at] for at in order] for order in orders if order)
        return {f"the baskets name what is in {each[-1]!r}": {"levels": each} for each in names}

    def outline(self, levels: list[int], separator: str | None) -> Outline:
        """The last level is the products. Empty cells are skipped."""
        (header, columns), (*categories, last) = self, levels
        steps = {at: _steps(header[at], columns[at], separator) for at in categories}
        ways = (product(*(steps[at][columns[at][row]] for at in steps)) for row in range(len(columns[last])))
        above = [[sum(way, ()) for way in islice(each, MAX_PARENTS + 1)] for each in ways]
        if (parent := self.find(PARENT, *levels)) is not None:
            # A variant names its product, by SKU or as "id:13", and has that one's categories.
            keys = [columns[at] for at, cell in enumerate(header) if PRODUCT.fullmatch(plain_name(cell))]
            of_key = {key: paths for cells in keys for key, paths in zip(cells, above, strict=True) if key}
            for row, key in enumerate(columns[parent]):
                if not any(above[row]):
                    above[row] = of_key.get(key.removeprefix("id:"), [()])
        products = [(*path, item) for row, item in enumerate(columns[last]) if item for path in above[row]]
        outline = outline_of_paths([*products, *chain(*above)], products=set(products))
        if not categories:
            outline.parents.clear()  # A list of names does not say that its products have no category.
        outline.levels = {level_word(header[at]): steps[at] for at in steps}
        for at in levels:
            if (names := self._names_of(at, at == last)) is not None and names not in levels:
                outline.give_names(
                    columns[at], columns[names], None if at == last else level_word(header[at])
                )
        return outline


def _steps(heading: str, cells: Row, separator: str | None) -> dict[str, list[NodePath]]:
    """For each cell of a level, the steps that it adds to a path: one, several, or several such paths."""
    distinct, steps = dict.fromkeys(filter(None, cells)), {"": [NodePath()]}
    numbers = [cell.removesuffix(".0") for cell in distinct]
    if all(map(str.isdecimal, numbers)):  # Aisle 2 is neither department 2 nor product 2.
        word = level_word(heading)
        return steps | {cell: [(f"{word} {each}",)] for each in numbers for cell in (each, f"{each}.0")}
    if plain_name(heading) == "categories" and separator is None:
        separator = ","  # As WooCommerce lists them, with a backslash before a comma in a name.
    paths = "path" in heading.lower() or any(SEPARATOR in cell for cell in distinct)
    for cell in distinct:
        if paths and separator is None and (found := re.search("[,;|]", cell)):
            raise ChoiceError.one_or_several(cell, "category", found[0])
        listed = re.split(rf"(?<!\\){re.escape(separator)}", cell) if separator else [cell]
        names = filter(None, dict.fromkeys(each.replace("\\,", ",").strip() for each in listed))
        steps[cell] = [split_path(name) if paths else (name,) for name in names] or [()]
    return steps
