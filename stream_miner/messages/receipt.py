"""Keeps a basket's time from being later than the time at which its record was received.

One time in the future would move a time window past every other basket. The service's clock catches such a
time only while it is still in the future. So the record's timestamp is taken as the time of receipt, and a
backfill or a second reading gets the same times as a live one.
"""

from collections.abc import Sequence

import numpy as np
from confluent_kafka import TIMESTAMP_LOG_APPEND_TIME
from numpy.typing import NDArray

from stream_miner.messages.records import Record
from stream_miner.mining.batch import NO_TIME

# A local time without its zone is up to 14 hours ahead.
MAX_CLOCK_ERROR_MS = 24 * 3_600_000


def limit_to_receipt(
    times: NDArray[np.int64], records: Sequence[Record], positions: NDArray[np.int64], now_ms: int
) -> None:
    """Sets each missing or later time to the time of receipt of its record, whose index is in `positions`."""
    stamps = np.fromiter([record.timestamp()[1] for record in records], np.int64, len(records))[positions]
    received = np.where((stamps >= 0) & (stamps <= now_ms), stamps, now_ms)
    np.copyto(times, received, where=times == NO_TIME)
    # A producer may stamp a record with any old time. Where the basket's own time is plausible, and later by
    # more than a wrong clock explains, the stamp is such a time, unless the broker set it.
    backdated = (times <= now_ms + MAX_CLOCK_ERROR_MS) & (
        np.minimum(times, now_ms) > received + MAX_CLOCK_ERROR_MS
    )
    kinds = [records[index].timestamp()[0] for index in positions[backdated].tolist()]
    backdated[backdated] = np.not_equal(kinds, TIMESTAMP_LOG_APPEND_TIME)
    received[backdated] = now_ms
    np.minimum(times, received, out=times)
