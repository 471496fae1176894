"""A table gives its baskets, or a refusal whose options do. Any bytes give a result or a refusal."""

import gzip
import random
from contextlib import suppress

import pytest

from stream_miner.errors import InputError
from stream_miner.files.file_options import ChoiceError
from stream_miner.files.taxonomy_files import read_taxonomy
from tests.files.layouts import TABLES, random_baskets, saved
from tests.files.reading import read_baskets
from tests.files.test_taxonomy_files import LAYOUTS

ROUNDS = 6


def readings(path, questions=2, **options):
    """What the file gives, or else what each of the printed remedies does."""
    try:
        return [
            [set(items) for batch in read_baskets(path, **options) for items in batch.item_lists() if items]
        ]
    except ChoiceError as error:
        choices = error.choices.values() if questions else ()
        return [each for choice in choices for each in readings(path, questions - 1, **options | choice)]
    except InputError:
        return []


@pytest.mark.parametrize("layout", TABLES)
def test_a_table_is_read_rightly_or_a_remedy_is_right(layout, tmp_path):
    path = tmp_path / "baskets.csv"
    for seed in range(ROUNDS):
        chance = random.Random(f"{layout} {seed}")
        baskets = random_baskets(chance)
        path.write_text(text := saved(TABLES[layout](chance, baskets), chance), "utf-8", newline="")
        assert list(map(set, baskets)) in readings(path), text


OTHER_BASKETS = [
    "@relation r\n@attribute 'a b' {t}\n@attribute c {f,t}\n@attribute n real\n@data\nt,f,1\n{0 t, 2 3}\n",
    "@CONVERTED_FROM_TEXT\n@ITEM=1=tea\n1 2:9:4 5\n2:3:3\n",
    '[["a", "b"], {"items": ["c"], "ts": 1}]',
    '["a", "b"]\n["c"]\n',
    "t1 milk\nt1 tea\nt2 milk\n",
    "order,item,at\n1,a,13/1/2024\n1,b,2/1/2024\n2,a,\n",
]
OTHER_TAXONOMIES = [
    "1,10\n2,10\n10,20\n",
    "gid://a/1 : Food\ngid://a/2 : Food > Tea\n",
    'ID,SKU,Name,Categories,Parent\n1,a,A,"F > G, H",\n2,b,B,,a\n',
    "product_id,product_name,aisle_id,aisle\n1,Tea,2,Drinks\n2,Jam,1,Spreads\n",
    '{"op": "insert", "id": "a", "parent": ["b"]}',
]
PIECES = [
    *(each.encode() for each in ",;\t|\n\r\"' []{}():>=@%\\01²x\0"),
    b"",
    b"\n\n",
    b"\xff",
    b"NA",
    b" > ",
]
OPTIONS = [
    *({"layout": layout} for layout in ("rows", "numbered-rows", "one-hot", "attributes", "fimi", "jsonl")),
    *({"basket_column": key, "item_column": item} for key, item in [(1, 2), ([1, 3], 2), ("order", "item")]),
    *({"header": False}, {"header": True}, {"item_column": [2, 3]}, {"item_separator": ","}),
    *({"time_column": 3}, {"drop": "2=a*"}, {"skip_lines": 2}, {"labels": ["1"]}, {"delimiter": " "}),
]


def garbled(text, chance):
    pieces = [bytes([byte]) for byte in text.encode()[: chance.randint(1, 2 * len(text))]]
    for _ in range(chance.randint(0, 6)):
        pieces[chance.randrange(len(pieces))] = chance.choice(PIECES)
    return gzip.compress(b"".join(pieces)) if chance.random() < 0.05 else b"".join(pieces)


def test_garbled_baskets_are_read_or_refused(tmp_path):
    chance, results = random.Random(1), 0
    for _ in range(100 * ROUNDS):
        table = chance.choice(list(TABLES.values()))(chance, random_baskets(chance)[-5:])
        path = tmp_path / chance.choice(["baskets.csv", "baskets.txt"])
        path.write_bytes(garbled(chance.choice([saved(table, chance), chance.choice(OTHER_BASKETS)]), chance))
        options = dict(each for some in chance.sample(OPTIONS, chance.randint(0, 2)) for each in some.items())
        results += bool(readings(path, 1, **options))
    assert 20 * ROUNDS < results < 80 * ROUNDS


def test_garbled_taxonomies_are_read_or_refused(tmp_path):
    chance, path, results = random.Random(1), tmp_path / "taxonomy.txt", []
    options = [
        {},
        {},
        {},
        {"levels": "2,1"},
        {"edges": "1,2"},
        {"levels": "Categories,SKU"},
        {"taxonomy_names": path},
    ]
    for _ in range(100 * ROUNDS):
        path.write_bytes(garbled(chance.choice([*LAYOUTS.values(), *OTHER_TAXONOMIES]), chance))
        with suppress(InputError):
            results.append(read_taxonomy(path, **chance.choice(options)))
    assert 15 * ROUNDS < len(results) < 80 * ROUNDS
