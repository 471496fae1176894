from stream_miner.local.processes import wait_for
from tests.deployment import PATIENCE_SECONDS


def succeeds(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def assert_reader_agrees(reader, oracle):
    def rules_read():
        snapshot = reader.snapshot(PATIENCE_SECONDS)
        return snapshot and {(rule.antecedent, rule.consequent): rule.count for rule in snapshot.rules}

    wait_for(lambda: rules_read() == oracle.rules(), "the reader to hold the oracle's rules")
