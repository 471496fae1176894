"""A category keeps its id from one version of a file to the next."""

import random
from itertools import permutations

import pytest

from stream_miner import Miner
from stream_miner.files.taxonomy_difference import large_removal, taxonomy_difference
from stream_miner.files.taxonomy_files import read_taxonomy
from stream_miner.mining.taxonomy.catalogue import Node
from tests.data import data_path

HEADER = "department,category,product"
FIRST = ["Grocery,Tobacco,cig", "Grocery,Drinks,beer"]
SECOND = "Kiosk,Tobacco,cigar"


class Shop:
    """A deployment's taxonomy, which takes files as `send` gives them."""

    def __init__(self, folder, edges=()):
        self.miner, self._path = Miner(edges), folder / "taxonomy.csv"

    def nodes(self):
        return list(self.miner.engine.catalogue.nodes())

    def parents(self, node):
        return next(each.parents for each in self.nodes() if each.id == node)

    def send(self, rows, sync=False, header=HEADER):
        self._path.write_text("\n".join([header, *rows]), "utf-8")
        changes = read_taxonomy(self._path, deployed=self.nodes)
        changes = taxonomy_difference(self.nodes(), changes) if sync else changes
        self.miner.change(changes)
        return sorted((change["op"], change["id"]) for change in changes)


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


@pytest.mark.parametrize("sync", [False, True])
@pytest.mark.parametrize("rows", list(permutations([*FIRST, SECOND])))
def test_a_namesake_that_comes_or_goes_changes_no_id(shop, rows, sync):
    shop.send(FIRST)
    assert {op for op, _ in shop.send(rows, sync)} == {"insert"}
    assert (shop.parents("cig"), shop.parents("cigar")) == (("Tobacco",), ("Kiosk > Tobacco",))
    assert shop.send(rows, sync=True) == []
    shop.send([SECOND], sync)
    assert shop.parents("cigar") == ("Kiosk > Tobacco",)


def test_a_file_with_only_the_namesake_does_not_move_the_first(shop):
    shop.send(FIRST)
    shop.send([SECOND])
    assert (shop.parents("Tobacco"), shop.parents("cigar")) == (("Grocery",), ("Kiosk > Tobacco",))


def test_a_moved_category_is_known_by_its_products_and_its_old_path_can_be_used_again(shop):
    shop.send([*FIRST, SECOND])
    moved = ["Grocery,Drinks,beer", "Bar,Tobacco,cigar", "Counter,Tobacco,cig", "Counter,Tobacco,snuff"]
    assert shop.send(moved, sync=True) == [
        ("delete", "Kiosk"),
        *(("insert", node) for node in ("Bar", "Counter", "snuff")),
        ("move", "Kiosk > Tobacco"),
        ("move", "Tobacco"),
    ]
    shop.send([*moved, "Kiosk,Tobacco,pipe"], sync=True)
    assert shop.parents("pipe") == ("(2) > Kiosk > Tobacco",)


def test_a_list_of_categories_keeps_the_ids_of_its_leaves(shop):
    both = ["Men", "Women", "Men > Shoes", "Women > Shoes"]
    shop.send(both[:3], header="path")
    assert shop.send(both[::-1], sync=True, header="path") == [("insert", "Women > Shoes")]
    assert shop.send([*both[:2], both[3]], sync=True, header="path") == [("retire", "Shoes")]


@pytest.mark.parametrize("left_behind", [[], [("Tobacco", "Grocery")]])
def test_ids_from_the_release_that_gave_every_namesake_its_path_stay(tmp_path, left_behind):
    paths = [("cig", "Grocery > Tobacco"), ("Grocery > Tobacco", "Grocery"), ("beer", "Drinks")]
    paths += [("cigar", "Kiosk > Tobacco"), ("Kiosk > Tobacco", "Kiosk"), ("Drinks", "Grocery")]
    shop = Shop(tmp_path, paths + left_behind)
    assert shop.send([*FIRST, SECOND], sync=True) == [("retire", node) for node, _ in left_behind]


def test_the_order_of_a_real_catalogue_changes_nothing(shop):
    header, *rows = data_path("foodmart/source_hierarchy.csv").read_text("utf-8").splitlines()
    shop.send(rows, header=header)
    random.Random(1).shuffle(rows)
    assert shop.send(rows, sync=True, header=header) == []


@pytest.mark.parametrize(
    ("retired", "deleted", "large"), [(110, 0, False), (111, 0, True), (0, 10, False), (0, 11, True)]
)
def test_a_removal_is_large_past_a_tenth_of_the_nodes_or_of_many_categories(retired, deleted, large):
    nodes = [Node(f"c{number}", "") for number in range(100)] + [Node("old", "", retired=True)]
    nodes += [Node(f"p{number}", "", (f"c{number % 100}",)) for number in range(1000)]
    difference = [{"op": "retire"}] * retired + [{"op": "delete"}] * deleted + [{"op": "move"}] * 500
    assert bool(large_removal(nodes, difference)) == large
