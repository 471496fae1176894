"""The miner: follows the journal, and makes a model when the schedule says so."""

import logging
import math
from collections import deque

from stream_miner.mining.itemsets import TooManyItemsetsError
from stream_miner.mining.model import Model
from stream_miner.mining.rules.diagnosis import unmatched_settings
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.service.backfill import Backfill
from stream_miner.service.context import Context, Stopwatch, Timer
from stream_miner.service.fitting import LengthFitter
from stream_miner.service.journal_follower import JournalFollower
from stream_miner.service.schedule import Action, Cost, Facts, awaited, decide
from stream_miner.store.records import MinerReport

# The miner is behind for a moment after it finds this many baskets waiting: more are surely on their way.
BEHIND_BASKETS = 10_000
BEHIND_SECONDS = 0.5

_MATCHING_SECONDS = 30.0  # Looking for a mistyped id reads the whole history.
_LOG_AWAITED_SECONDS = 5.0

log = logging.getLogger(__name__)


class JournalMiner:
    """For one leader term. After a StaleError or LostError, make a new one."""

    def __init__(self, context: Context, token: str, backfill: Backfill) -> None:
        self.model: Model | None = None
        self.awaiting: str | None = None
        self.failure: str | None = None
        self.backfilled = False
        self.journal = JournalFollower(context, token)
        self._context, self._backfill, self._applier = context, backfill, self.journal.applier
        self._fitter = LengthFitter(self._applier.engine, context.settings.publish.max_rules, context.clock)
        self._unmatched: list[str] = []
        self._estimated_baskets = 0
        # Of the exact update that is being published: what mining cost, and the time since.
        self._mined: tuple[float, Stopwatch] | None = None
        self._update_ended = -math.inf
        self._update_costs = deque([Cost()], maxlen=2)
        self._caught_up, self._next_log, self._next_matching = (Timer(context.clock) for _ in range(3))

    @property
    def catalogue(self) -> Catalogue:
        return self._applier.engine.catalogue

    def report(self, warnings: tuple[str, ...]) -> MinerReport:
        applier = self._applier
        return MinerReport(
            self.awaiting,
            self.failure,
            (*warnings, *self._unmatched),
            self._fitter.shortened,
            applier.engine.late_baskets,
            applier.time_order.ahead(),
        )

    def step(self) -> None:
        """Take in all that is waiting, then make a model if one is due."""
        # The state is read first: the journal then reaches at least as far as its cursors.
        state = None if self.backfilled else self._context.store.state()
        before = self._applier.position.baskets
        self.journal.catch_up()
        if self._applier.position.baskets - before >= BEHIND_BASKETS:
            self._caught_up.restart(BEHIND_SECONDS)
        if state:
            self._backfill.fetch_ends(state)
            self.backfilled = (
                self._backfill.is_done(state) and self._applier.position.sequence >= state.head.sequence
            )
        facts, wave = self._facts(), self._context.settings.wave
        was_awaiting = self.awaiting
        self._await(awaited(facts, wave))
        if was_awaiting and not self.awaiting:
            return  # Status must stop saying so before a first update that may take long.
        action = decide(facts, wave)
        if action is not Action.WAIT:
            self._mine(action)
        if self.model and self._next_matching.due:
            engine = self._applier.engine
            self._unmatched = unmatched_settings(engine.mining, engine.catalogue, engine.in_baskets)
            self._next_matching.restart(_MATCHING_SECONDS)

    def note_published(self) -> None:
        """The last model is out, which ends the work that the schedule has to allow for."""
        if self._mined:
            (mining_seconds, publishing), self._update_ended = self._mined, self._context.clock.monotonic()
            self._update_costs.append(Cost(mining_seconds, publishing.busy_seconds))
            self._mined = None

    def _facts(self) -> Facts:
        engine, since, now = self._applier.engine, self.journal.unmined_since, self._context.clock.monotonic()
        return Facts(
            backfilled=self.backfilled,
            baskets_seen=engine.baskets_seen,
            failed=self.failure is not None,
            needs_exact_update=engine.needs_exact_update,
            may_lengthen=self._fitter.may_lengthen,
            pending_baskets=engine.pending_baskets,
            estimated_baskets=self._estimated_baskets,
            unmined_seconds=None if since is None else now - since,
            behind=not self._caught_up.due,
            rested_seconds=now - self._update_ended,
            # One dear update, such as the first, says little about the next.
            cost=min(self._update_costs, key=sum),
        )

    def _await(self, awaiting: str | None) -> None:
        if (
            awaiting
            and awaiting != self.awaiting
            and (self._next_log.due or not self._applier.position.baskets)
        ):
            log.info(awaiting)
            self._next_log.restart(_LOG_AWAITED_SECONDS)
        self.awaiting = awaiting

    def _mine(self, action: Action) -> None:
        engine, clock = self._applier.engine, self._context.clock
        watch = Stopwatch(clock)
        if engine.taxonomy_changed:
            self._next_matching.restart(0)
        try:
            model = self._fitter.update() if action is Action.EXACT else self._fitter.estimate()
        except TooManyItemsetsError as error:
            self.failure, self.journal.unmined_since = (
                f"Mining failed, and the last good rules stay: {error}",
                None,
            )
            log.error(self.failure)
            return
        finally:
            # Waiting for workers is their work.
            cost = watch.seconds if self._context.settings.cluster.scheduler else watch.busy_seconds
            self._mined = (cost, Stopwatch(clock)) if action is Action.EXACT else None
        self._context.metrics.record_update(model, watch.seconds)
        if model.cut_short and not self._fitter.shortened and not (self.model and self.model.cut_short):
            log.info("mining.max_length cut the search short: longer itemsets may be frequent too.")
        self.model, self.failure, self._estimated_baskets = model, None, engine.pending_baskets
        if model.report.kind != "estimate":
            self.journal.note_exact_update()
