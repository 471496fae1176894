"""The miner's role: stand by until this instance holds the lease, then mine, publish and checkpoint."""

import logging
from collections.abc import Callable

from stream_miner.service.admission import Admission
from stream_miner.service.backfill import Backfill
from stream_miner.service.context import Context, Timer
from stream_miner.service.miner import JournalMiner
from stream_miner.service.publisher import Publisher
from stream_miner.store.lease import Lease
from stream_miner.store.model_copy import ModelCopy
from stream_miner.store.records import LostError, Published, StaleError
from stream_miner.store.sweeping import Sweeper

ANNOUNCE_SECONDS = 2.0

# A sweep scans all of Redis. Most orphans come from the crash that began a term, so sweeps grow rarer.
FIRST_SWEEP_SECONDS = 15.0
LAST_SWEEP_SECONDS = 1800.0

log = logging.getLogger(__name__)


class LeaderTerm:
    """All that belongs to one token of the lease. Its steps run in one thread, in the order written."""

    def __init__(self, context: Context, token: str, backfill: Backfill, published: Published | None) -> None:
        self.token = token
        self.publisher = Publisher(context, token, published)
        self.miner = JournalMiner(context, token, backfill)
        self._store, self._copy = context.store, ModelCopy(context.store.keys)
        self._announced: object = None
        self._sweeper, self._sweep_pause = Sweeper(context.store, token), FIRST_SWEEP_SECONDS
        self._next_announcement, self._next_sweep = (
            Timer(context.clock),
            Timer(context.clock, self._sweep_pause),
        )
        self.settled = False  # Whether it has caught up, and published and announced what it could.

    def mine(self) -> None:
        miner = self.miner
        miner.step()
        if miner.backfilled and (miner.model or miner.awaiting or miner.failure):
            miner.journal.asked.note_step(None if miner.failure else miner.model)

    def publish(self) -> None:
        miner, model = self.miner, self.miner.model
        try:
            if miner.failure and not (model and model.catalogue.revision == miner.catalogue.revision):
                self.publisher.withdraw(miner.catalogue)
            else:
                self.publisher.step(model)
                if model and self.publisher.published:
                    miner.journal.asked.note_published(model, self.publisher.published.version)
        finally:
            miner.note_published()

    def announce(self) -> None:
        """Tell the other instances, through Redis. It is repeated, because Redis can go back."""
        miner, publisher = self.miner, self.publisher
        news = miner.report(publisher.warnings), publisher.published
        if news != self._announced or self._next_announcement.due:
            if publisher.last:
                self._store.check_lease(self.token)
                self._copy.write(*publisher.last)
            self._store.announce(self.token, *news)
            self._announced = news
            self._next_announcement.restart(ANNOUNCE_SECONDS)
        decided = miner.model or miner.awaiting or miner.failure
        self.settled = bool(miner.backfilled and decided and publisher.is_current)

    def save(self) -> None:
        self.miner.journal.save()

    def sweep(self) -> None:
        if self._next_sweep.due:
            self._sweeper.sweep(spared=self.miner.journal.checkpoints.spilled_blobs)
            self._sweep_pause = min(2 * self._sweep_pause, LAST_SWEEP_SECONDS)
            self._next_sweep.restart(self._sweep_pause)


class MinerRole:
    def __init__(self, context: Context, backfill: Backfill, admission: Admission) -> None:
        context.new_workers()  # A wrong address must stop the start, not a takeover.
        self.lease = Lease(context.store.keys, context.settings.lease.seconds)
        self.term: LeaderTerm | None = None
        self._context, self._backfill, self._admission = context, backfill, admission
        self._has_settled = False

    @property
    def has_settled(self) -> bool:
        """Whether this instance has stood by, or mined and published, since it started."""
        term = self.term
        self._has_settled |= term.settled if term else self.lease.contested and not self.lease.token
        return self._has_settled

    def keep_lease(self) -> None:
        """Renew the lease, or take it if it is free."""
        if not self._admission.admitted:
            self._admission.check(self._context.store.state())
        self.lease.step()

    def follow_lease(self) -> None:
        """Begin or end a term, as the lease has come or gone."""
        token = self.lease.token
        if self.term and self.term.token != token:
            self._end("the lease ran out")
        # Ingest creates the state, as only it knows where reading begins.
        if token and not self.term and (state := self._context.store.state()):
            try:
                self._admission.widen_window()
                self.term = LeaderTerm(self._context, token, self._backfill, state.published)
            except (StaleError, LostError) as error:
                log.warning("This instance cannot start mining: %s.", error)
                self.lease.release(token)
            else:
                log.info("This instance holds the lease, and mines.")

    def run(self, step: Callable[[LeaderTerm], None]) -> None:
        """Take a step of the term, if there is one."""
        if term := self.term:
            try:
                step(term)
            except (StaleError, LostError) as error:
                self._end(str(error))
                self.lease.release(term.token)

    def close(self) -> None:
        """Write a last checkpoint, and let another instance take over at once."""
        try:
            self.run(lambda term: term.miner.journal.save(leaving=True))
        finally:
            if self.term:
                self.term.publisher.close()
            self.lease.resign()

    def _end(self, reason: str) -> None:
        log.warning("This instance stops mining: %s.", reason)
        term, self.term = self.term, None
        if term:
            term.publisher.close()
