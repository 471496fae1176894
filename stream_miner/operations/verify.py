"""Mining the stored history from scratch, and comparing that with the model and with the rules topic."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

import numpy as np

from stream_miner.errors import RefusedError
from stream_miner.mining.engine import Engine
from stream_miner.mining.itemsets import ItemsetTable
from stream_miner.mining.model import Model
from stream_miner.operations.findings import Finding
from stream_miner.operations.servers import Servers
from stream_miner.publishing.difference import RuleWriter
from stream_miner.publishing.rows import KeyedRows
from stream_miner.service.applier import read_journal
from stream_miner.store.records import CACHE_PARTS

_EXAMPLES = 3
_RECORDS_AT_A_TIME = 20_000


def verify(servers: Servers) -> Iterator[Finding]:
    """Reads all history into this process, and writes nothing."""
    settings = servers.settings
    before = servers.state()
    stored = read_journal(servers.store, settings)
    if stored is None:
        raise RefusedError("Redis was emptied while it was being read.")
    engine = stored[0].engine
    if before.report.shortened and before.published and before.published.max_length:
        engine.set_max_length(before.published.max_length)
    history = {name: part.arrays() for name, part in engine.checkpoint().items() if name not in CACHE_PARTS}
    fresh = Engine.restore(history, engine.mining, engine.wave).update()
    yield _compare_models(engine.update(), fresh)

    finding = _compare_topic(servers, fresh)
    after = servers.state()
    # Unless the last model is exact and has seen the whole journal, the topic may rightly differ.
    model, later = before.published, after.published
    is_current = model and later and model.exact and model.version == later.version
    if finding.verdict == "ok" or (is_current and after.head == before.head and not before.backlog_bytes):
        yield finding
    else:
        yield Finding(
            "warning",
            "The rules topic was not compared: no exact model of all the history has been published.",
            "Try again with the service running, once the inputs have been quiet for wave.max_age_seconds.",
        )


def _compare_models(kept: Model, fresh: Model) -> Finding:
    ours, theirs = kept.itemsets.table, fresh.itemsets.table
    size = f"{len(theirs):,} itemsets in {fresh.baskets:,} baskets"
    if kept.baskets == fresh.baskets and len(ours) == len(theirs) and _holds_all(ours, theirs):
        return Finding("ok", f"The stored model equals a mining from scratch: {size}.")
    return Finding(
        "fault",
        f"The stored model differs from a mining from scratch, which finds {size}.",
        'Keep an export as evidence, and restart the miner with mining.strategy = "remine".',
    )


def _holds_all(table: ItemsetTable, other: ItemsetTable) -> bool:
    rows = table.find(other.nodes)
    return bool((rows >= 0).all()) and np.array_equal(table.counts[rows], other.counts)


def _compare_topic(servers: Servers, model: Model) -> Finding:
    topic, tolerance = servers.settings.kafka.rules_topic, servers.settings.publish.tolerance
    writer, partitions = (
        RuleWriter(tolerance, servers.settings.publish.measures),
        defaultdict[int, KeyedRows](KeyedRows),
    )
    for number, records in groupby(servers.records(topic), lambda record: record.partition() or 0):
        while batch := list(islice(records, _RECORDS_AT_A_TIME)):
            writer.read(0, batch)
            partitions[number].read(number, batch)
    if torn := _torn_keys(partitions.values()):
        return Finding(
            "fault",
            f"Topic {topic} has different records for {len(torn):,} keys in different partitions, "
            f"so readers disagree. See {_examples(torn)}.",
            "Restart the service's miner, which writes each such key to all its partitions.",
        )
    wrong = [key for key, *_ in writer.update(model.rules, 1, model.exact)]
    if not wrong:
        return Finding(
            "ok", f"Topic {topic} holds just its {len(model.rules):,} rules, within tolerance {tolerance:g}."
        )
    return Finding(
        "fault",
        f"Topic {topic} differs: {writer.sent:,} rules missing or off, {writer.removed:,} extra. "
        f"See {_examples(wrong)}.",
        "If the service runs with these settings, restart its miner, which repairs the topic.",
    )


def _torn_keys(partitions: Iterable[KeyedRows]) -> list[bytes]:
    """The keys whose last record is not the same in each partition that has one."""
    first: dict[bytes, int] = {}
    torn = {
        key
        for partition in partitions
        for key, digest in zip(partition.keys, partition.rows["digest"].tolist(), strict=False)
        if first.setdefault(key, digest) != digest
    }
    return sorted(torn)


def _examples(keys: list[bytes]) -> str:
    return ", ".join(key.decode(errors="replace") for key in keys[:_EXAMPLES])
