"""Small miners, and a publisher with no broker, for the tests of publishing, reading and serving."""

import json
from dataclasses import dataclass

from stream_miner import Miner
from stream_miner.publishing.difference import RuleWriter
from stream_miner.publishing.marker import Marker
from stream_miner.publishing.nodes import NodeRecords, NodeWriter, read_catalogue
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.reader.assembly import Assembly
from tests.histories import apply, random_history

TAXONOMY = [
    ("outerwear", "clothes"),
    ("shirt", "clothes"),
    ("jacket", "outerwear"),
    ("ski pants", "outerwear"),
    ("shoes", "footwear"),
    ("boots", "footwear"),
]
BASKETS = [["shirt"], ["jacket", "boots"], ["ski pants", "boots"], ["shoes"], ["shoes"], ["jacket"]]


def clothes_shop(**settings):
    """Srikant and Agrawal's example, which has four rules."""
    miner = Miner(TAXONOMY, **{"min_support": 0.3, "min_confidence": 0.6} | settings)
    miner.add(BASKETS)
    return miner


def models_of_history(seed, shape):
    """A model after each round of a random history, by turns exact and estimated."""
    history = random_history(seed, shape)
    miner = Miner(history.taxonomy, **history.settings)
    for number, steps in enumerate(history.rounds):
        for step in steps:
            apply(step, miner)
        yield miner.estimate() if number % 2 else miner.update()


def key_of(antecedent, consequent):
    return json.dumps([sorted(antecedent), sorted(consequent)], separators=",:", ensure_ascii=False).encode()


class Record:
    """As confluent_kafka's Message."""

    def __init__(self, key, value, offset=0, version=0):
        self.key, self.value, self.offset = lambda: key, lambda: value, lambda: offset
        self.headers = lambda: [("version", b"%d" % version)]


def as_read(records, version=0):
    return [Record(key, value, offset, version) for offset, (key, value) in enumerate(records)]


def pairs(outgoing):
    return [(key, value) for key, value, *_ in outgoing]


@dataclass
class Version:
    marker: Marker
    nodes: NodeRecords
    rule_records: list
    model_records: list
    snapshot: Snapshot  # The publisher's own.


class Publisher:
    def __init__(self, tolerance=0):
        self.writer, self.node_writer = RuleWriter(tolerance), NodeWriter()
        self.topic = {}
        self._nodes, self._assembly = None, Assembly()

    def publish(self, model, version=None):
        writer, version = self.writer, version or self.writer.last_version + 1
        records = pairs(writer.update(model.rules, version, model.exact))
        nodes = self._nodes = NodeRecords(model.catalogue, self._nodes)
        marker = Marker(
            version,
            model.baskets,
            model.exact,
            *writer.checksum(),
            *nodes.checksum,
            best_sellers=model.best_sellers,
        )
        self.topic = {key: value for key, value in (self.topic | dict(records)).items() if value}
        snapshot = writer.snapshot(marker, writer.as_sent(model.rules), writer.written)
        return Version(marker, nodes, records, pairs(self.node_writer.update(nodes, marker)), snapshot)

    def snapshot(self, model, version=None):
        """What a reader that has followed all along shows after this model is published."""
        published = self.publish(model, version)
        self._assembly.add(("rules", 0), as_read(published.rule_records, published.marker.version))
        catalogue = read_catalogue(published.nodes.values.values())
        return self._assembly.advance(published.marker, catalogue, True, now=0)
