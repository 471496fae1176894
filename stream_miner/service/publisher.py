"""The publisher: makes the output topics equal to the miner's model, one transaction for each version.

It takes over in this order: lease, fence the last producer, lease again, read the topics. A miner that
fenced its successor by waking late then stops at the second check. After any failure it takes over anew,
because only reading the topics tells what reached them.
"""

import logging
from contextlib import ExitStack, closing

from stream_miner.errors import SettingsError
from stream_miner.kafka.wanted import model_topic, rules_topic
from stream_miner.kafka.writing import Transactions
from stream_miner.mining.model import Model
from stream_miner.publishing.ledger import Ledger
from stream_miner.publishing.model_topic import ModelLedger
from stream_miner.publishing.sent import SentRules
from stream_miner.publishing.topic import TopicLedger
from stream_miner.service.context import BlockedError, Context, Timer
from stream_miner.service.following import Follower
from stream_miner.store.records import Published

SURVEY_SECONDS = 1.0
MAX_REPAIR_PAUSE_SECONDS = 300.0

_LARGE_VERSION_RECORDS = 200_000

log = logging.getLogger(__name__)


class _Outputs:
    """The topics as one takeover knows them."""

    def __init__(
        self, context: Context, token: str, transactions: Transactions, resources: ExitStack
    ) -> None:
        self.transactions = resources.enter_context(closing(transactions))
        settings = context.settings
        rules, side = rules_topic(settings), model_topic(settings)
        missing = context.topics.ensure([rules, side])
        if rules in missing:
            raise BlockedError(rules.remedy)
        self.warnings = tuple(topic.remedy for topic in missing)
        self.rules = Ledger(settings.publish.tolerance, settings.publish.measures)
        self.side = None if missing else ModelLedger()
        self.ledgers: dict[str, TopicLedger] = {rules.name: self.rules}
        if self.side is not None:
            self.ledgers[side.name] = self.side
        context.store.check_lease(token)
        self.transactions.fence()
        context.store.check_lease(token)
        self.follower = resources.enter_context(closing(Follower(context, self.ledgers)))
        self.follower.read_to_end()
        self.model: Model | None = None  # The last one sent since the takeover.


class Publisher:
    """For one term of the lease."""

    def __init__(self, context: Context, token: str, last_version: int) -> None:
        self.published: Published | None = None
        self.rules: SentRules | None = None  # Any thread may read it.
        self._context, self._token, self._version = context, token, last_version
        self._outputs: _Outputs | None = None
        self._resources = ExitStack()
        # It connects while the miner restores. One that must fence at once often loses half a second.
        self._unused: Transactions | None = context.new_transactions()
        self._next_survey, self._next_repair = Timer(context.clock), Timer(context.clock)
        self._repair_pause = SURVEY_SECONDS

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._outputs.warnings if self._outputs else ()

    def shows(self, model: Model | None) -> bool:
        outputs = self._outputs
        return outputs is not None and outputs.model is model

    def step(self, model: Model | None) -> None:
        """Publish the model if it is new, or if the topics have departed from it."""
        try:
            outputs = self._follow()
            if model is None:
                return
            if model is not outputs.model:
                self._publish(outputs, model)
                self._repair_pause = SURVEY_SECONDS
                self._next_repair.restart(0)
            elif self._next_repair.due and any(ledger.stale for ledger in outputs.ledgers.values()):
                log.warning("An output topic has lost or gained records: repairing it. Is it compacted?")
                self._publish(outputs, model)
                self._context.metrics.repairs.inc()
                # Each repair of one model waits longer, as a topic too small for it can never be whole.
                self._next_repair.restart(self._repair_pause)
                self._repair_pause = min(2 * self._repair_pause, MAX_REPAIR_PAUSE_SECONDS)
        except Exception:
            self.close()
            raise

    def close(self) -> None:
        self._outputs = None
        self._resources.close()

    def _follow(self) -> _Outputs:
        if self._outputs:
            self._outputs.follower.read_on()
            if self._next_survey.due and not self._survey(self._outputs):
                self.close()
        if self._outputs is None:
            transactions, self._unused = self._unused or self._context.new_transactions(), None
            self._outputs = _Outputs(self._context, self._token, transactions, self._resources)
            for warning in self._outputs.warnings:
                log.warning(warning)
        for (topic, _), writer in self._outputs.follower.foreign.items():
            raise SettingsError(
                f"Topic {topic} holds the rules of another deployment, {writer.decode(errors='replace')!r}. "
                "Give each deployment its own kafka.rules_topic and kafka.model_topic."
            )
        return self._outputs

    def _survey(self, outputs: _Outputs) -> bool:
        """False if topics have come, gone or changed their partitions."""
        self._next_survey.restart(SURVEY_SECONDS)
        if outputs.side is None and self._context.topics.describe([self._context.settings.kafka.model_topic]):
            return False
        return outputs.follower.note_retention()

    def _publish(self, outputs: _Outputs, model: Model) -> None:
        context, transactions, kafka = self._context, outputs.transactions, self._context.settings.kafka
        started = context.clock.monotonic()
        # The clock keeps versions rising when Redis and the topic have both forgotten the last one.
        version = max(self._version + 1, outputs.rules.last_version + 1, int(context.clock.time() * 1000))
        self._version = version
        diff = outputs.rules.diff(model, version)
        if diff.sent + diff.removed >= _LARGE_VERSION_RECORDS:
            log.info("Sending %d rules and %d tombstones, which takes a while.", diff.sent, diff.removed)
        context.store.check_lease(self._token)
        transactions.begin(version)
        transactions.send(kafka.rules_topic, diff.records())
        marker = diff.marker()
        side_diff = None if outputs.side is None else outputs.side.diff(model.catalogue, marker)
        if side_diff:
            transactions.send(kafka.model_topic, side_diff.records())
        transactions.commit()
        diff.commit()
        self.rules = diff.as_sent()
        if side_diff:
            side_diff.commit()

        outputs.model, now = model, context.clock.time()
        exact_at = self.published.exact_at if self.published and not marker.exact else now
        self.published = Published(version, marker.baskets, marker.exact, marker.rules, now, exact_at)
        context.metrics.publish_seconds.observe(context.clock.monotonic() - started)
        context.metrics.rules_sent.inc(diff.sent)
        context.metrics.rules_removed.inc(diff.removed)
        log.log(
            logging.INFO if marker.exact else logging.DEBUG,
            "Published %s of %d baskets: %d rules, %d sent, %d removed.",
            *("an exact model" if marker.exact else "an estimate", marker.baskets, marker.rules),
            *(diff.sent, diff.removed),
        )
