"""The publisher: makes the output topics equal to the miner's model, one transaction for each version.

It takes over in this order: lease, fence the last producer, lease again, read the topics. A miner that
fenced its successor by waking late then stops at the second check. After any failure it takes over anew,
because only reading the topics tells what reached them.
"""

import logging
from contextlib import ExitStack, closing

from confluent_kafka import murmur2

from stream_miner.errors import SettingsError
from stream_miner.kafka.following import FollowError
from stream_miner.kafka.wanted import model_topic, rules_topic
from stream_miner.mining.model import Model
from stream_miner.publishing.difference import RuleWriter
from stream_miner.publishing.marker import Marker
from stream_miner.publishing.nodes import NodeRecords, NodeWriter
from stream_miner.publishing.rows import Partitioner
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.service.context import BlockedError, Context, Timer
from stream_miner.service.following import OutputFollower
from stream_miner.store.records import Published

SURVEY_SECONDS = 1.0
MAX_REPAIR_PAUSE_SECONDS = 300.0

_LARGE_VERSION_RECORDS = 200_000

log = logging.getLogger(__name__)


class Publisher:
    """For one term of the lease."""

    def __init__(self, context: Context, token: str, last_version: int) -> None:
        self.warnings: tuple[str, ...] = ()
        # The last version: for status, for the other instances, and for HTTP, which reads from any thread.
        self.published: Published | None = None
        self.last: tuple[Marker, NodeRecords] | None = None
        self.snapshot: Snapshot | None = None
        self._context, self._token, self._version = context, token, last_version
        self._outputs: OutputFollower | None = None
        self._model: Model | None = None  # The last one sent since the takeover.
        self._resources = ExitStack()
        # It connects while the miner restores. One that must fence at once often loses half a second.
        self._unused = [context.new_transactions()]
        self._next_survey, self._next_repair = Timer(context.clock), Timer(context.clock)
        self._repair_pause = SURVEY_SECONDS

    def shows(self, model: Model | None) -> bool:
        return self._outputs is not None and self._model is model

    def step(self, model: Model | None) -> None:
        """Publish the model if it is new, or if the topics have departed from it."""
        try:
            outputs = self._follow()
            if model is None:
                return
            if model is not self._model:
                self._publish(model)
                self._repair_pause = SURVEY_SECONDS
                self._next_repair.restart(0)
            elif self._next_repair.due and any(state.disturbed for state in outputs.states.values()):
                log.warning("An output topic has lost or gained records: repairing it. Is it compacted?")
                self._publish(model)
                self._context.metrics.repairs.inc()
                # Each repair of one model waits longer, as a topic too small for it can never be whole.
                self._next_repair.restart(self._repair_pause)
                self._repair_pause = min(2 * self._repair_pause, MAX_REPAIR_PAUSE_SECONDS)
        except Exception:
            self.close()
            raise

    def close(self) -> None:
        self._outputs = self._model = None
        self._resources.close()

    def _follow(self) -> OutputFollower:
        context = self._context
        try:
            if self._outputs:
                self._outputs.read_on()
            if self._outputs and self._next_survey.due:
                self._next_survey.restart(SURVEY_SECONDS)
                self._outputs.survey()
                if self._nodes is None and context.topics.describe([context.settings.kafka.model_topic]):
                    self.close()
        except FollowError as error:
            log.warning("Reading the output topics anew: %s.", error)
            self.close()
        self._outputs = self._outputs or self._take_over()
        for (topic, _), writer in self._outputs.foreign.items():
            raise SettingsError(
                f"Topic {topic} holds the rules of another deployment, {writer.decode(errors='replace')!r}. "
                "Give each deployment its own kafka.rules_topic and kafka.model_topic."
            )
        return self._outputs

    def _take_over(self) -> OutputFollower:
        context, settings = self._context, self._context.settings
        self._transactions = self._unused.pop() if self._unused else context.new_transactions()
        self._resources.callback(self._transactions.close)
        rules, nodes = rules_topic(settings), model_topic(settings)
        missing = context.topics.ensure([rules, nodes])
        if rules in missing:
            raise BlockedError(rules.remedy)
        self.warnings = tuple(topic.remedy for topic in missing)
        for warning in self.warnings:
            log.warning(warning)
        context.store.check_lease(self._token)
        self._transactions.fence()
        context.store.check_lease(self._token)

        def placing(topic: str) -> Partitioner:
            return lambda key: murmur2(key, outputs.partitions[topic])  # As Java's producer does.

        self._rules = RuleWriter(settings.publish.tolerance, settings.publish.measures, placing(rules.name))
        self._nodes = None if missing else NodeWriter(placing(nodes.name))
        states = {rules.name: self._rules} | ({nodes.name: self._nodes} if self._nodes else {})
        outputs = self._resources.enter_context(closing(OutputFollower(context, states)))
        outputs.read_to_end(context.clock.monotonic)
        return outputs

    def _publish(self, model: Model) -> None:
        context, writer, kafka = self._context, self._rules, self._context.settings.kafka
        started = context.clock.monotonic()
        # The clock keeps versions rising when Redis and the topic have both forgotten the last one.
        version = max(self._version + 1, writer.last_version + 1, int(context.clock.time() * 1000))
        self._version = version
        nodes = self.last[1] if self.last else None
        if not (nodes and nodes.describes(model.catalogue)):
            nodes = NodeRecords(model.catalogue, nodes)
        records = writer.update(model.rules, version, model.exact)
        if writer.sent >= _LARGE_VERSION_RECORDS:
            log.info("Sending %d rules, which takes a while.", writer.sent)
        context.store.check_lease(self._token)
        self._transactions.begin(version)
        self._transactions.send(kafka.rules_topic, records)
        marker = Marker(version, int(model.baskets), bool(model.exact), *writer.checksum(), *nodes.checksum)
        if self._nodes:
            self._transactions.send(kafka.model_topic, self._nodes.update(nodes, marker))
        self._transactions.commit()

        self._model, self.last, now = model, (marker, nodes), context.clock.time()
        self.snapshot = writer.snapshot(marker, writer.as_sent(model.rules), writer.written)
        exact_at = self.published.exact_at if self.published and not marker.exact else now
        self.published = Published(version, marker.baskets, marker.exact, marker.rules, now, exact_at)
        context.metrics.publish_seconds.observe(context.clock.monotonic() - started)
        context.metrics.rules_sent.inc(writer.sent)
        context.metrics.rules_removed.inc(writer.removed)
        log.log(
            logging.INFO if marker.exact else logging.DEBUG,
            "Published %s of %d baskets: %d rules, %d sent, %d removed.",
            *("an exact model" if marker.exact else "an estimate", marker.baskets, marker.rules),
            *(writer.sent, writer.removed),
        )
