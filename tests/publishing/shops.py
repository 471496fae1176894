"""Small miners, and a publisher with no broker, for the tests of publishing, reading and serving."""

import json
from dataclasses import dataclass

from stream_miner import Miner
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.publishing.ledger import Ledger
from stream_miner.publishing.marker import Marker
from stream_miner.publishing.model_topic import ModelLedger, catalogue_of, node_records
from stream_miner.publishing.sent import SentRules
from stream_miner.reader.held import HeldRules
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


@dataclass
class Version:
    marker: Marker
    catalogue: Catalogue
    rule_records: list
    model_records: list
    sent: SentRules


class Publisher:
    def __init__(self, tolerance=0):
        self.ledger, self.model_ledger = Ledger(tolerance), ModelLedger()
        self.topic = {}
        self._held = HeldRules()

    def publish(self, model, version=None):
        diff = self.ledger.diff(model, version or self.ledger.last_version + 1)
        records = list(diff.records())
        model_diff = self.model_ledger.diff(model.catalogue, diff.marker())
        model_records = list(model_diff.records())
        diff.commit()
        model_diff.commit()
        self.topic = {key: value for key, value in (self.topic | dict(records)).items() if value}
        return Version(diff.marker(), model.catalogue, records, model_records, diff.as_sent())

    def snapshot(self, model, version=None):
        """What a reader that has followed all along shows after this model is published."""
        published = self.publish(model, version)
        for key, value in published.rule_records:
            self._held.put(key, value, published.marker.version)
        return self._held.snapshot(published.marker, catalogue_of(node_records(model.catalogue)))
