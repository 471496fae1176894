"""Compiles or loads every kernel that the service can reach, so that none compiles once it is ready.

`python -m stream_miner.service.warm_up` fills the cache of kernels for any settings.
"""

from stream_miner.mining.settings import MiningSettings
from stream_miner.mining.warm_up import warm_up_mining
from stream_miner.publishing.difference import RuleWriter
from stream_miner.publishing.encoding import rule_values

EVERY_FEATURE = (
    MiningSettings(node_support={"node": 0.1}, min_interest=1, drop_redundant=True, significance=0.05),
    MiningSettings(itemsets="maximal", min_lift=1, best_per_antecedent=1),
)


def warm_up(settings: MiningSettings, on_workers: bool = False) -> None:
    writer = RuleWriter(tolerance=0, partitioner=lambda _: 0)
    for version, model in enumerate(warm_up_mining(settings, on_workers), 1):
        list(writer.update(model.rules, version, model.exact))
        for rules in model.rules, writer.as_sent(model.rules), writer.rules(model.catalogue)[0]:
            rule_values(rules, ("fisher_p",))


if __name__ == "__main__":
    for each in EVERY_FEATURE:
        warm_up(each, on_workers=True)
