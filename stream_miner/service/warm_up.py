"""Compiles or loads every kernel that the service can reach, so that none compiles once it is ready.

`python -m stream_miner.service.warm_up` fills the cache of kernels for any settings.
"""

from stream_miner.messages.baskets import batch_of_lines
from stream_miner.messages.changes import check_changes
from stream_miner.messages.refusals import Refusals
from stream_miner.mining.settings import MiningSettings
from stream_miner.mining.warm_up import warm_up_mining
from stream_miner.publishing.difference import RuleWriter
from stream_miner.publishing.encoding import rule_values
from stream_miner.publishing.records import read_numbers
from stream_miner.web.nodes import find_nodes
from stream_miner.web.schemas import NodeQuery

EVERY_FEATURE = MiningSettings(node_support={"node": 0.1}), MiningSettings(itemsets="maximal")

_RECORD = b'{"items": ["item"], "ts": "2026-05-01T09:30:00Z"}'


def warm_up(settings: MiningSettings) -> None:
    batch_of_lines([_RECORD])
    read_numbers([_RECORD])
    check_changes([b"[]".ljust(1000)], Refusals())  # So long that its nesting is checked.
    writer = RuleWriter(tolerance=0, partitioner=lambda _: 0)
    for version, model in enumerate(warm_up_mining(settings), 1):
        list(writer.update(model.rules, version, model.exact))
        for rules in model.rules, writer.as_sent(model.rules), writer.rules(model.catalogue)[0]:
            rule_values(rules, ("fisher_p",))
            find_nodes(rules, NodeQuery())


if __name__ == "__main__":
    for each in EVERY_FEATURE:
        warm_up(each)
