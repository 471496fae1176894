"""Reads a table of products whose categories are in a column per level, or in paths."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise, product

from stream_miner.files.cells import Row, excerpt
from stream_miner.files.delimited import find_named, plain_name
from stream_miner.files.file_options import ChoiceError
from stream_miner.files.taxonomy_paths import Outline, outline_of_paths, split_path
from stream_miner.mining.taxonomy.paths import SEPARATOR, NodePath

NAME = ("name", "displayname", "productname", "itemname", "title", "description")
PARENT = ("parent", "parentid", "parentsku", "parentcategory", "parentcategoryid")
PRODUCT = re.compile(r"(article|item|product|sku|stock)(code|id|name|no|number)?|id|leaf|name")
_CATEGORY = re.compile(
    r"aisle|cat|class|department|dept|division|family|group|level|section|segment|type|^l\d"
)


def is_level_name(cell: str) -> bool:
    return bool(PRODUCT.fullmatch(plain_name(cell)) or _CATEGORY.search(plain_name(cell)))


def level_word(heading: str) -> str:
    """What a column holds ids of: "aisle" for "Aisle ID"."""
    return re.sub(r"(?<=.)[ _-]*(id|code|key|no|number)$", "", heading.lower()).replace("_", " ")


def _name_column(header: Row, level: int, usual: Sequence[str] = ()) -> int | None:
    word, others = (
        plain_name(level_word(header[level])),
        [cell * (at != level) for at, cell in enumerate(header)],
    )
    return find_named(others, (f"{word}name", word, *usual))


def find_levels(header: Row, columns: list[Row]) -> list[int]:
    """The columns that are levels, from the top down, where the names and the values leave no doubt."""
    filled = [at for at, cells in enumerate(columns) if any(cells)]
    is_product = [bool(PRODUCT.fullmatch(plain_name(cell))) for cell in header]
    keys = [at for at in filled if plain_name(header[at]) not in NAME and "name" not in header[at].lower()]
    keys.sort(key=lambda at: level_word(header[at]) == header[at].lower())  # Ids before their names.
    for at in keys:
        if at in filled and (name := _name_column(header, at, NAME * is_product[at])) in filled:
            filled.remove(name)
    products = [at for at in filled if is_product[at]]
    categories = [at for at in filled if not is_product[at] and is_level_name(header[at])]

    def violations(levels: list[int]) -> list[int]:
        return [_tree_violations(columns[upper], columns[lower]) for upper, lower in pairwise(levels)]

    down, up = sum(violations(categories)), sum(violations(categories[::-1]))
    upwards = products == filled[:1] if products else up < down
    levels = categories[:: -1 if upwards else 1]
    if unknown := [header[at] for at in filled if not is_level_name(header[at])]:
        cause = f"column {excerpt(unknown, 3)} may or may not be a level."
    elif len(products) > 1 or (down == up and not products):
        cause = "it is not clear which column is the lowest level."
    elif any(
        2 * count > len(set(columns[at])) + 4
        for count, at in zip(violations(levels), levels[1:], strict=True)
    ):
        cause = "each column must divide the one above it."
        levels.sort(key=lambda at: len(set(columns[at])))
    else:
        return levels + products
    raise levels_choice(cause, header, levels or filled, products)


def levels_choice(cause: str, header: Row, levels: list[int], products: list[int]) -> ChoiceError:
    orders = [[*(at for at in levels if at != last), last] for last in products] or [levels, levels[::-1]]
    names = ([header[at] for at in order] for order in orders if order)
    return ChoiceError(
        cause, {f"the baskets name what is in {each[-1]!r}": {"levels": each} for each in names}
    )


def _tree_violations(above: Row, below: Row) -> int:
    """How far the two columns are from a tree: the lower names' second parents and missing parents."""
    pairs = {pair for pair in zip(above, below, strict=True) if pair[1]}
    return len(pairs) - len({child for parent, child in pairs if parent})


def outline_of_levels(header: Row, columns: list[Row], levels: list[int], separator: str | None) -> Outline:
    """The last level is the products. Empty cells are skipped."""
    *categories, last = levels
    steps = [_steps(header[at], columns[at], separator) for at in categories]
    above = [
        [
            tuple(chain(*each))
            for each in product(*(step[columns[at][row]] for at, step in zip(categories, steps, strict=True)))
        ]
        for row in range(len(columns[last]))
    ]
    if (parent := find_named(header, PARENT)) is not None and parent not in levels:
        # A variant names its product, by SKU or as "id:13", and has that one's categories.
        keys = [columns[at] for at, cell in enumerate(header) if PRODUCT.fullmatch(plain_name(cell))]
        of_key = {key: paths for cells in keys for key, paths in zip(cells, above, strict=True) if key}
        named = (cell.removeprefix("id:") for cell in columns[parent])
        above = [
            paths if any(paths) else of_key.get(key, paths) for paths, key in zip(above, named, strict=True)
        ]
    products = [
        (*path, item) for paths, item in zip(above, columns[last], strict=True) if item for path in paths
    ]
    outline = outline_of_paths([*products, *chain(*above)], products=set(products))
    if not categories:
        outline.parents.clear()  # A list of names does not say that its products have no category.
    outline.levels = {level_word(header[at]): step for at, step in zip(categories, steps, strict=True)}
    for at in levels:
        if (name := _name_column(header, at, NAME * (at == last))) is not None and name not in levels:
            outline.give_names(columns[at], columns[name], None if at == last else level_word(header[at]))
    return outline


def _steps(heading: str, cells: Row, separator: str | None) -> dict[str, list[NodePath]]:
    """For each cell of a level, the steps that it adds to a path: one, several, or several such paths."""
    distinct, steps = dict.fromkeys(filter(None, cells)), {"": [NodePath()]}
    numbers = {cell: cell.removesuffix(".0") for cell in distinct}
    if all(map(str.isdecimal, numbers.values())):  # Aisle 2 is neither department 2 nor product 2.
        return steps | {
            key: [(f"{level_word(heading)} {both[1]}",)] for both in numbers.items() for key in both
        }
    if plain_name(heading) == "categories" and separator is None:
        separator = ","  # As WooCommerce lists them, with a backslash before a comma in a name.
    paths = "path" in heading.lower() or any(SEPARATOR in cell for cell in distinct)
    for cell in distinct:
        if paths and separator is None and (found := re.search("[,;|]", cell)):
            choices = {
                "it is several": {"category_separator": found[0]},
                "it is one": {"category_separator": ""},
            }
            raise ChoiceError(f"{cell[:80]!r} may be one category or several.", choices)
        listed = re.split(rf"(?<!\\){re.escape(separator)}", cell) if separator else [cell]
        names = filter(None, (each.replace("\\,", ",").strip() for each in listed))
        steps[cell] = [split_path(name) if paths else (name,) for name in names] or [()]
    return steps
