"""Streams the sample shop's baskets and catalogue changes without end, for `dev --shop`."""

import itertools
from collections.abc import Iterator

from stream_miner.kafka.sending import Sender
from stream_miner.local import shop
from stream_miner.messages.baskets import batch_of_messages

BASKETS_PER_STEP = 500
STEPS_PER_REVISION = 30

# The window keeps memory level however long the feed runs, and lets the seasons show.
SETTINGS = {
    "mining": shop.MINING | {"window_baskets": shop.BASKETS_PER_YEAR // 2},
    "wave": {"base_length": 10 * BASKETS_PER_STEP, "max_age_seconds": 10},
}


def feed_shop(sender: Sender) -> Iterator[str | None]:
    """Send a little each time it is advanced, without end. Yields the story of a catalogue change, if any."""
    baskets, revisions = shop.baskets(), itertools.cycle([*shop.REVISIONS, shop.reopening()])

    def send_baskets(count: int) -> None:
        sender.send_baskets([batch_of_messages(list(itertools.islice(baskets, count)))])

    sender.send_changes(shop.catalogue())
    send_baskets(10 * BASKETS_PER_STEP)
    for revision in revisions:
        for _ in range(STEPS_PER_REVISION):
            yield None
            send_baskets(BASKETS_PER_STEP)
        sender.send_changes(revision.changes)
        yield revision.story
