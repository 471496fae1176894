"""After warming up, nothing that the service does needs another kernel."""

import importlib
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

from stream_miner import Miner
from stream_miner.mining.compiler.cache import KernelCache
from stream_miner.publishing.difference import RuleWriter
from stream_miner.publishing.encoding import rule_values
from stream_miner.service.warm_up import warm_up
from stream_miner.web.nodes import find_nodes
from stream_miner.web.schemas import NodeQuery
from tests.histories import CORRECTED, LARGE, START_SECONDS, apply, random_history

DISORDER = replace(CORRECTED, revisions=True, max_basket_size=True, rare_items=True, ignore=True)
LONG_TAIL = replace(LARGE, reused_ids=True, first_baskets=1200, rounds=8)
PRUNED = {"min_lift": 1, "min_interest": 1.1, "drop_redundant": True, "significance": 0.5}

# Kernels stay loaded, so settings that reach fewer come first.
CASES = [
    (CORRECTED, {}),
    (replace(DISORDER, window="baskets"), {"bin_size": 4}),
    (replace(DISORDER, window="seconds"), {"strategy": "idte", "itemsets": "closed"}),
    (replace(LONG_TAIL, window="baskets"), {"strategy": "idte2"}),
    (CORRECTED, PRUNED | {"best_per_antecedent": 2}),
    (replace(CORRECTED, node_support=True), {"strategy": "idte2"}),
    (LONG_TAIL, {"memory_limit": 1}),
    (CORRECTED, {"itemsets": "maximal", "max_length": 0}),
]


def kernels():
    modules = [module for name, module in sys.modules.items() if name.startswith("stream_miner")]
    values = [value for module in modules for value in vars(module).values()]
    return {value for value in values if isinstance(getattr(value, "_cache", None), KernelCache)}


def signatures():
    return {f"{each.__module__}.{each.__name__}{types}" for each in kernels() for types in each.signatures}


def ask(miner):
    with warnings.catch_warnings(action="ignore"):  # of items that this history lacks
        miner.count(["i1", "i2"], since=START_SECONDS + 9)
        miner.explain(["i1"], ["i2"], **PRUNED)
        len(miner.mine(since=START_SECONDS + 9, **PRUNED).rules)
        list(miner.compare({"until": START_SECONDS + 30}, {"since": START_SECONDS + 30}))


def serve(miner, history, saved):
    writer = RuleWriter(0.01, partitioner=lambda _: 0)
    for version, steps in enumerate(history.rounds, 1):
        for step in steps:
            apply(step, miner)
        for model in miner.estimate(), miner.update():
            list(writer.update(model.rules, version, model.exact))
            assert model.report.estimate_error is None or model.report.estimate_error >= 0
            model.recommend(["i1", "i2"])
            model.highlights(across=1)
            for rules in model.rules, writer.rules(model.catalogue)[0]:
                rule_values(rules, ("fisher_p",))
                find_nodes(rules, NodeQuery(below=False))
        if version == 4:
            ask(miner)
            miner.engine.purge()
            miner.save(saved)
            miner = Miner.load(saved)


def unexpected_kernels(saved):
    unexpected = set()
    for shape, settings in CASES:
        for seed in range(1 if shape.items > 100 else 2):
            history = random_history(seed, replace(shape, timed=True))
            miner = Miner(history.taxonomy, **history.settings | settings)
            if seed:  # New items then get codes past two bytes. Unlike unused items, nodes keep theirs.
                miner.engine.add_edges([(str(number), "crowd") for number in range(70_000)])
            else:
                warm_up(miner.engine.mining)
                ready = signatures()
            serve(miner, history, saved)
            unexpected |= signatures() - ready
    return unexpected


def unreached_kernels():
    """Those that neither warming up nor another kernel calls, in the modules that the service imports."""
    importlib.import_module("stream_miner.service.process")
    called = {name for each in kernels() for name in each.py_func.__code__.co_names}
    return {each.__name__ for each in kernels() if not each.signatures} - called


def test_no_kernel_is_compiled_or_loaded_after_warming_up(tmp_path):
    script = f"""
import tests.mining.test_warm_up as t
print(*t.unexpected_kernels({str(tmp_path / "miner")!r}), *t.unreached_kernels())
"""
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "\n"), done.stderr
