"""What the demo streams: the sample shop, or a user's own files."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

from stream_miner.errors import RefusedError
from stream_miner.local import shop
from stream_miner.local.shop import Message, Revision
from stream_miner.messages.baskets import batch_of_messages
from stream_miner.mining.batch import Batch
from stream_miner.mining.engine import Engine
from stream_miner.mining.rules.view import Rule
from stream_miner.mining.settings import split_settings
from stream_miner.mining.taxonomy.changes import parse_changes

SHOP_BASKETS = 40_000
STEPS = 5


@dataclass(frozen=True)
class Story:
    """The first half of the baskets makes the first model, and the rest arrive in steps."""

    title: str
    taxonomy: list[Message]
    batch: Batch
    mining: dict[str, Any]
    revisions: Callable[[Iterable[Rule]], list[Revision]]  # Given the rules after the last basket.

    @property
    def steps(self) -> list[range]:
        total = len(self.batch)
        base = (total + 1) // 2
        edges = sorted({0, *(base + (total - base) * step // STEPS for step in range(STEPS + 1))})
        return [range(*edge) for edge in pairwise(edges)]

    @property
    def settings(self) -> dict[str, Any]:
        """With these, each step brings an estimate, and the last one an exact update."""
        base, *rest = map(len, self.steps)
        wave = {"base_length": base, "longevity": max(1, sum(rest)), "bin_size": min([1000, *rest])}
        return {"mining": self.mining, "wave": wave | {"max_age_seconds": 20}, "publish": {"tolerance": 0}}

    def baskets(self, step: range) -> list[Batch]:
        return [self.batch.slice(step.start, step.stop)]


def shop_story() -> Story:
    batch = batch_of_messages(list(islice(shop.baskets(), SHOP_BASKETS)))
    title = f"a generated grocery shop with {len(shop.PRODUCTS)} products"
    return Story(title, shop.catalogue(), batch, shop.MINING, lambda _: shop.REVISIONS)


def own_story(title: str, taxonomy: list[Message], batch: Batch) -> Story:
    """Raises RefusedError for input that the service would refuse or wait on for ever."""
    if not len(batch):
        raise RefusedError(f"{title} holds no baskets.")
    engine = Engine(*split_settings())
    engine.change(parse_changes(taxonomy))
    nodes = {node.id: node for node in engine.catalogue.nodes() if node.parents}

    def move_the_busiest_node(rules: Iterable[Rule]) -> list[Revision]:
        named = Counter(node for rule in rules for node in rule.names if node in nodes)
        return [
            Revision(
                f"What if {nodes[node].name} left {' and '.join(nodes[node].parents)} to stand alone?",
                [{"op": "move", "id": node, "parent": None}],
            )
            for node, _ in named.most_common(1)
        ]

    return Story(title, taxonomy, batch, {}, move_the_busiest_node)
