"""Items with spaces between them, as the FIMI repository and SPMF have them."""

import re
from collections.abc import Iterable, Iterator

from stream_miner.errors import InputError
from stream_miner.files.cells import Row, are_lists
from stream_miner.files.delimited import Delimited
from stream_miner.files.file_options import ChoiceError, FileOptions
from stream_miner.files.heads import begin_with_ids, known_names
from stream_miner.files.remedies import EVERY_ROW, table_choices

_COMMENTS = ("#", "%", "@")
_NUMBERS = re.compile(r"([\d ]+)(:[\d. ]+:[\d. ]+| -1[-\d ]*)?")  # With SPMF's utilities, or its sequences.
_NAME = re.compile(r"@ITEM=(\d+)=(.+)")


def is_fimi(table: Delimited, options: FileOptions) -> bool:
    """Refuses lines with spaces and no other separator, unless they are clearly numbers of items."""
    if options.layout or options.columns or options.delimiter or options.item_separator is not None:
        return options.layout == "fimi"
    if table.head_lines[0].startswith(("@CONVERTED", "@ITEM")):
        return True
    lines = [line for line in map(str.strip, table.head_lines) if line and not line.startswith(_COMMENTS)]
    numbers, suffix = all(map(_NUMBERS.fullmatch, lines)), table.source.suffix
    words = max(map(len, table.head)) == 1 and suffix not in (".csv", ".tsv") and not are_lists(lines)
    if not ((numbers or words) and any(" " in line for line in lines)):
        return False
    rows = list(filter(None, fimi_baskets(lines, {})))
    # A few numbers on every line may be an id and an item. Many are a dense set, such as Chess.
    even = len(set(map(len, rows))) == 1 and len(set(lines)) > 1
    is_table = even and (len(rows[0]) <= 4 or len(set(rows[0])) < len(rows[0]))
    if (numbers or suffix == ".dat") and not is_table and begin_with_ids(rows) is False:
        return True
    header = rows.pop(0) if rows[1:] and known_names(rows[0]) >= 2 else None
    choices = {
        case: {"delimiter": " ", **each} for case, each in table_choices(header, rows, options, {}).items()
    }
    if choices.pop(EVERY_ROW, None):
        choices |= {"spaces separate items": {"layout": "fimi"}, "each line is an item": {"layout": "rows"}}
    raise ChoiceError("its lines have spaces and no other separator, which can mean several things.", choices)


def fimi_baskets(text: Iterable[str], names: dict[str, str]) -> Iterator[Row]:
    """Adds SPMF's display names to `names`."""
    for line in filter(None, map(str.strip, text)):
        if line.endswith(" -2"):
            raise InputError("its lines end in -2, as SPMF's sequences do. Give a basket on each line.")
        if not line.startswith(_COMMENTS):
            yield (match[1] if ":" in line and (match := _NUMBERS.fullmatch(line)) else line).split()
        elif name := _NAME.fullmatch(line):
            names[name[1]] = name[2]
