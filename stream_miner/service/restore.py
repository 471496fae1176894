"""Restoring the miner from the last checkpoint, or starting over if Redis has lost part of it."""

import logging
from typing import NamedTuple

from stream_miner.kafka.wanted import input_names
from stream_miner.service.applier import JournalApplier
from stream_miner.service.context import Context
from stream_miner.service.gaps import find_gaps
from stream_miner.store.checkpoints import CheckpointWriter
from stream_miner.store.records import LostError, StaleError, damaged

log = logging.getLogger(__name__)


class Restored(NamedTuple):
    applier: JournalApplier
    checkpoints: CheckpointWriter
    is_as_stored: bool  # Not if a narrower window has dropped baskets, or an older format was migrated.


def restore(context: Context, token: str) -> Restored:
    try:
        return _read_checkpoint(context, token)
    except LostError:  # Redis may have gone back between two reads.
        try:
            return _read_checkpoint(context, token)
        except LostError as loss:
            _start_over(context, token, loss)
            return _read_checkpoint(context, token)


def _read_checkpoint(context: Context, token: str) -> Restored:
    store, now_ms = context.store, int(context.clock.time() * 1000)
    store.check_lease(token)
    snapshot = store.snapshot()
    if snapshot is None:
        raise StaleError("Redis has been emptied")
    writer = CheckpointWriter(store, token, snapshot.manifest)
    applier = JournalApplier(store, context.settings, snapshot, writer, now_ms, context.new_workers())
    return Restored(applier, writer, writer.adopt(applier.checkpoint()))


def _start_over(context: Context, token: str, loss: LostError) -> None:
    """History is missing from Redis. Read it again, if Kafka holds all of it."""
    state = context.store.state()
    context.store.check_lease(token)
    if state is None:
        raise StaleError("Redis has been emptied")
    origins = {partition: cursor.at_origin() for partition, cursor in state.cursors.items()}
    extents = context.topics.extents(input_names(context.settings))
    if find_gaps(origins, extents) or not origins.keys() <= extents.keys():
        raise damaged("its history", f"{loss}, and Kafka no longer holds every record that it came from")
    log.warning("%s: reading the inputs again from where they were first read.", loss)
    context.store.begin(origins, state.identity, token)
