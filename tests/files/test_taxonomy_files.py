import random
from itertools import permutations

import pytest

from stream_miner.errors import InputError
from stream_miner.files.taxonomy_difference import taxonomy_difference
from stream_miner.files.taxonomy_files import read_taxonomy
from stream_miner.miner import Miner
from tests.data import data_path, edges
from tests.oracle import Taxonomy

SHOP = {
    "Food": [],
    "Dairy": ["Food"],
    "Bakery": ["Food"],
    "milk": ["Dairy"],
    "007": ["Dairy"],
    "rye": ["Bakery"],
}
LAYOUTS = {
    "edges": "child,parent\nmilk,Dairy\n007,Dairy\nrye,Bakery\nDairy,Food\nBakery,Food\n",
    "edges reversed": "parent_id,id\nNULL,Food\nDairy,milk\nDairy,007\nBakery,rye\nFood,Dairy\nFood,Bakery\n",
    "levels downwards": "department,aisle,product\nFood,Dairy,milk\nFood,Dairy,007\nFood,Bakery,rye\n",
    "levels upwards": "item,level2,level1\nmilk,Dairy,Food\n007,Dairy,Food\nrye,Bakery,Food\n",
    "numbered levels": "level 1,level 2,level 3\nFood,Dairy,milk\nFood,Dairy,007\nFood,Bakery,rye\nFood,,\n",
    "paths": "path\nFood > Dairy > milk\nFood > Dairy > 007\nFood>Bakery>rye\n",
    "products with paths": "sku,category\nmilk,Food > Dairy\n007,Food > Dairy\nrye,Food > Bakery\n",
}


@pytest.fixture
def changes(tmp_path):
    def read(text, name="taxonomy.csv", **options):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return read_taxonomy(tmp_path / name, **options)

    return read


@pytest.fixture
def read(changes):
    return lambda *arguments, **options: parents(changes(*arguments, **options))


def parents(changes):
    return {change["id"]: change.get("parent", []) for change in changes}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_taxonomy_however_it_is_saved(read, layout):
    text = LAYOUTS[layout]
    header, rest = text.split("\n", 1)
    savings = [
        text,
        text.replace(",", ";"),
        text.replace(",", "\t"),
        text.replace(",", " , "),
        "\N{BOM}" + text.replace("\n", "\r\n\r\n"),
        f"Our catalogue\n\n{header.upper()}\n{rest}",
    ]
    assert list(map(read, savings)) == [SHOP] * len(savings)


def test_levels_may_be_chosen_among_other_columns(changes):
    text = "Preis,Nr,Name,Abteilung\n1.50,007,Milch,Molkerei\n"
    assert changes(text, levels=["abteilung", "nr"]) == [
        {"op": "insert", "id": "Molkerei", "parent": []},
        {"op": "insert", "id": "007", "parent": ["Molkerei"], "name": "Milch"},
    ]


@pytest.mark.parametrize(
    "text", ['{"op": "retire", "id": "a"}\n{"op', "[" * 100_000], ids=["cut off", "deep"]
)
def test_broken_json_is_refused(changes, text):
    with pytest.raises(InputError, match=r"changes\.json: it is neither JSON nor JSON Lines"):
        changes(text, "changes.json")


def test_a_list_of_names_moves_nothing(changes):
    assert changes("sku,name\n007,Milk\n") == [{"op": "insert", "id": "007", "name": "Milk"}]


def test_categories_that_share_a_name_stay_apart_and_products_keep_theirs(read):
    text = "item,group,department\nsausage,sausage,meat\npeas,veg,frozen\npeas,veg,canned\nsoap,soap,soap\n"
    assert read(text) == {
        "meat": [],
        "meat > sausage": ["meat"],
        "sausage": ["meat > sausage"],
        "frozen": [],
        "frozen > veg": ["frozen"],
        "canned": [],
        "veg": ["canned"],
        "peas": ["frozen > veg", "veg"],
        "soap (top level)": [],
        "soap > soap": ["soap (top level)"],
        "soap": ["soap > soap"],
    }


def test_bare_paths_may_hold_commas(read):
    assert read("Men\nMen > Shoes\nWomen > Shoes\nWomen > Bags, Belts\n", "taxonomy.txt") == {
        "Men": [],
        "Women": [],
        "Shoes": ["Men"],
        "Women > Shoes": ["Women"],
        "Bags, Belts": ["Women"],
    }


@pytest.mark.parametrize(
    "text", ["id,path\n1,Pets\n3,Pets > Birds\n", "# Version 1\n1 - Pets\n3 - Pets > Birds\n"]
)
def test_paths_with_ids_give_names(changes, text):
    assert changes(text)[-1] == {"op": "insert", "id": "3", "parent": ["1"], "name": "Birds"}


def test_a_file_of_changes_keeps_its_order(changes):
    text = '{"op": "retire", "id": "a"}\n[{"op": "delete", "id": "b"}, {"op": "insert", "id": "b"}]\n'
    assert [change["op"] for change in changes(text, "changes.jsonl")] == ["retire", "delete", "insert"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("milk,Dairy\nDairy,Food\n", "child,parent"),
        ("Artikel;Pfad\n7;Essen > Milch\n", "--levels Pfad,Artikel"),
        ("child,parent\na,b\nb,a\n", "cycle: . > . > ."),
        ("child,parent\n,Food\n", "'Food' has no child"),
        ("item,aisle,price\nmilk,Dairy,1.50\n", "'price' may or may not be a level.*--levels"),
        ("level 1,level 2\nFood,Dairy\n", "lowest level.*--levels 'level 1,level 2'"),
        ("id,path\n1,Pets\n1,Toys\n", "two paths have the id '1'"),
        (f"child,parent\n{'x' * 2000},Food\n", "limit"),
        ("", "empty"),
        pytest.param("path\n" + "a > " * 30_000, "30,000 levels", id="deep"),
        pytest.param("level," * 2000 + "item\n", "2,001 columns", id="wide"),
        ("```\nchild,parent\ntea,Food\n```\n", "code fence"),
        ("1 - Pets\n2 - Pets > Birds\nPets > Fish\n", "'Pets > Fish' has no id"),
    ],
)
def test_a_doubtful_or_broken_file_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=rf"(?s)taxonomy\.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize("dataset", ["groceries", "foodmart"])
def test_published_levels_have_the_shape_of_their_edges(dataset):
    def groups(parent_of):
        below = {}
        for product in parent_of.keys() - set(parent_of.values()):
            node = product
            while node := parent_of.get(node):
                below.setdefault(node, []).append(product)
        return sorted(map(sorted, below.values()))

    found = parents(read_taxonomy(data_path(f"{dataset}/source_hierarchy.csv")))
    parent_of = {node: above[0] for node, above in found.items() if above}
    assert groups(parent_of) == groups(dict(edges(f"{dataset}/taxonomy.csv")))


def test_published_paths_keep_every_node(read):
    path = data_path("taxonomy_versions/shopify_2025-03_paths.csv")
    without_ids = "".join(line.split(",", 1)[1] for line in path.read_text("utf-8").splitlines(keepends=True))
    assert len(read_taxonomy(path)) == len(read(without_ids)) == 10_595


def test_a_difference_retires_products_and_deletes_categories(changes):
    miner = Miner()
    miner.change(changes(LAYOUTS["edges"]))
    wanted = changes("child,parent,name\nmilk,Dairy,Milk\n007,Food,\nDairy,Food,\noat,Dairy,\n")
    assert sorted(taxonomy_difference(miner.engine.catalogue.nodes(), wanted), key=lambda c: c["op"]) == [
        {"op": "delete", "id": "Bakery"},
        {"op": "insert", "id": "oat", "parent": ["Dairy"]},
        {"op": "move", "id": "007", "parent": ["Food"]},
        {"op": "rename", "id": "milk", "name": "Milk"},
        {"op": "retire", "id": "rye"},
    ]


@pytest.mark.parametrize("text", ["child,parent\n", "sku,name\n007,Milk\n"])
def test_a_file_without_edges_cannot_be_synced_to(changes, text):
    with pytest.raises(InputError, match="remove every category"):
        taxonomy_difference([], changes(text))


@pytest.mark.parametrize("seed", range(5))
def test_each_change_of_a_difference_is_valid_and_together_they_give_the_file(changes, seed):
    chance, miner, oracle = random.Random(seed), Miner(), Taxonomy()
    for _ in range(20):
        nodes = chance.sample("abcdefghijkl", 8)
        pairs = [
            (node, parent)
            for at, node in enumerate(nodes[1:], 1)
            for parent in chance.choices(nodes[:at], k=2)
        ]
        wanted = changes("child,parent\n" + "".join(f"{child},{parent}\n" for child, parent in pairs))
        for change in taxonomy_difference(miner.engine.catalogue.nodes(), wanted):
            oracle.apply(change)
            miner.change(change)
        live = oracle.parents.keys() - oracle.deleted - oracle.retired
        assert live == set(nodes)
        assert {(node, parent) for node in live for parent in oracle.parents[node]} == set(pairs)
        assert taxonomy_difference(miner.engine.catalogue.nodes(), wanted) == []


def test_the_order_of_a_file_changes_no_id(read):
    rows = ["Kiosk,Tobacco,cigar", "Grocery,Tobacco,cig", "Tobacco,Pipes,briar"]
    first, *others = (read("\n".join(["department,category,product", *each])) for each in permutations(rows))
    assert others == [first] * 5


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("Kind;Eltern\nmilk;Dairy\n", {"edges": "Kind,Eltern"}, {"milk": ["Dairy"], "Dairy": []}),
        ("Dairy,milk\n", {"edges": "2,1"}, {"milk": ["Dairy"], "Dairy": []}),
        ("id,name,parent_id,path\n1,Food,,Food\n2,Tea,1,Food > Tea\n", {}, {"1": [], "2": ["1"]}),
        ("id,parent_id\n1,\n2,1.0\n", {}, {"1": [], "2": ["1"]}),
        ("sku,aisle_id\n1,1.0\n2,\n", {}, {"1": ["aisle 1"], "2": [], "aisle 1": []}),
        ("id,category,parent_id\n1,Food,\n2,Tea,1\n", {}, {"1": [], "2": ["1"]}),
        (
            "product,category,parent_category\nrye,Bread,Food\n",
            {},
            {"rye": ["Bread"], "Bread": ["Food"], "Food": []},
        ),
        (
            'SKU,Name,Categories,Parent\nt,Tee,"Tops\\, Tees, Sale",\nt-s,Tee S,,t\n',
            {},
            {"t": ["Tops, Tees", "Sale"], "t-s": ["Tops, Tees", "Sale"], "Tops, Tees": [], "Sale": []},
        ),
    ],
)
def test_tables_that_are_easily_mistaken_for_another_layout(read, text, options, expected):
    assert read(text, **options) == expected


def test_a_level_may_have_its_names_beside_its_ids(changes):
    assert changes("sku,aisle_id,aisle\n2,2,Dairy\n") == [
        {"op": "insert", "id": "aisle 2", "parent": [], "name": "Dairy"},
        {"op": "insert", "id": "2", "parent": ["aisle 2"]},
    ]


def test_names_whose_level_is_unclear_are_refused(changes, tmp_path):
    (tmp_path / "names.csv").write_text("id,name\n2,Dairy\n")
    with pytest.raises(InputError, match="one of 'aisle_id', 'product_id'"):
        changes("sku,aisle_id\n2,2\n", taxonomy_names=tmp_path / "names.csv")
