"""Sending dead letters, for ingest and miner alike."""

import logging
from collections.abc import Sequence

from stream_miner.kafka.writing import DeadLetter, DeadLetters
from stream_miner.service.metrics import Metrics

log = logging.getLogger(__name__)


def send_dead_letters(sink: DeadLetters, letters: Sequence[DeadLetter], metrics: Metrics) -> None:
    """Returns once the broker has them all."""
    if not letters:
        return
    sink.send(letters)
    metrics.dead_letters.inc(len(letters))
    first, reason = letters[0]
    log.warning("Dead letters: %d, the first from %s: %.200r", len(letters), first.where, reason)
