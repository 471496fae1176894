"""All that `check` tests, in order."""

from collections.abc import Iterator

from stream_miner.operations import kafka_checks
from stream_miner.operations.findings import Finding, attempt
from stream_miner.operations.redis_checks import check_redis
from stream_miner.operations.servers import Servers
from stream_miner.operations.verify import verify


def check(servers: Servers, with_verify: bool) -> Iterator[Finding]:
    """Checks that need a server are left out once it has shown a fault, which would only repeat."""
    name = servers.settings.name
    redis = list(attempt(check_redis, servers, "Check redis.url and redis.password, and that Redis is up."))
    if _is_sound(redis):
        redis += attempt(_check_state, servers, "")
    yield from redis
    remedy = "Check kafka.bootstrap_servers, and the TLS and SASL properties in kafka.client."
    kafka = list(attempt(kafka_checks.check_topics, servers, remedy))
    yield from kafka
    if not _is_sound(kafka):
        return
    yield from attempt(kafka_checks.check_ownership, servers, "Grant READ on the rules and model topics.")
    yield from attempt(kafka_checks.check_group, servers, f"Grant READ on group {name}.")
    if not _is_sound(redis):
        return
    identity = list(attempt(kafka_checks.check_identity, servers, ""))
    yield from identity
    if not _is_sound(identity):
        return
    remedy = (
        f"Grant WRITE on transactional id {name}. "
        "With under three brokers, lower transaction.state.log.replication.factor and its min.isr."
    )
    yield from attempt(kafka_checks.check_transactions, servers, remedy)
    yield from attempt(kafka_checks.check_gaps, servers, "")
    if with_verify:
        yield from attempt(verify, servers, "")


def _check_state(servers: Servers) -> Iterator[Finding]:
    name, snapshot = servers.settings.name, servers.store.snapshot()
    if snapshot is None:
        yield Finding("ok", f"Redis holds nothing of {name} yet.")
    else:
        entries = len(snapshot.entries)
        yield Finding("ok", f"The state of {name} is readable, with {entries:,} batches past its checkpoint.")
        report = servers.state().report
        yield from (Finding("warning", problem) for problem in report.problems)
        if report.late_baskets:
            fact = f"{report.late_baskets:,} baskets arrived already outside the window, and never counted."
            yield Finding("warning", fact, "Look at their producers' clocks, or widen the window.")


def _is_sound(findings: list[Finding]) -> bool:
    return all(finding.verdict != "fault" for finding in findings)
