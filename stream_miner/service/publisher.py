"""The publisher: makes the output topics equal to the miner's model, one transaction for each version.

It takes over in this order: lease, fence the last producer, lease again, read the topics. A miner that
fenced its successor by waking late then stops at the second check. After any failure it takes over anew,
because only reading the topics tells what reached them.
"""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

import msgspec
import numpy as np
from confluent_kafka import murmur2

from stream_miner.errors import SettingsError
from stream_miner.kafka.following import FollowError
from stream_miner.kafka.wanted import model_topic, rules_topic
from stream_miner.mining.model import Model
from stream_miner.mining.rules.view import Rules
from stream_miner.mining.taxonomy.catalogue import Catalogue
from stream_miner.publishing.difference import RuleWriter
from stream_miner.publishing.marker import Marker
from stream_miner.publishing.nodes import NodeRecords, NodeWriter, read_catalogue
from stream_miner.publishing.rows import Partitioner
from stream_miner.publishing.snapshot import Snapshot
from stream_miner.service.context import BlockedError, Context, Timer
from stream_miner.service.following import OutputFollower
from stream_miner.store.records import Published

SURVEY_SECONDS = 1.0
MAX_REPAIR_PAUSE_SECONDS = 300.0

_LARGE_VERSION_RECORDS = 200_000
_LOG_SECONDS = 10.0  # There can be several exact versions a second.

log = logging.getLogger(__name__)


class Publisher:
    """For one term of the lease."""

    def __init__(self, context: Context, token: str, published: Published | None) -> None:
        self.warnings: tuple[str, ...] = ()
        # The last version: for status, for the other instances, and for HTTP, which reads from any thread.
        self.published = published
        self.last: tuple[Marker, NodeRecords] | None = None
        self.snapshot: Snapshot | None = None
        self._context, self._token = context, token
        self._version = published.version if published else 0
        self._outputs: OutputFollower | None = None
        self._source: Model | NodeRecords | None = None  # What the last version was made from.
        self._node_records: NodeRecords | None = None
        self.is_current = False  # Whether that version has been sent since the takeover.
        self._resources = ExitStack()
        # It connects while the miner restores. One that must fence at once often loses half a second.
        self._unused = [context.new_transactions()]
        self._next_survey, self._next_repair, self._next_log = (Timer(context.clock) for _ in range(3))
        self._repair_pause = SURVEY_SECONDS

    def step(self, model: Model | None) -> None:
        """Publish the model if it is new, or if the topics have departed from it."""
        self._step(model, partial(self._publish_model, model))

    def withdraw(self, catalogue: Catalogue) -> None:
        """In place of `step` while mining fails: keep the topic's rules in line with the taxonomy.

        Those that name a retired or deleted node leave, and the others get the new names. It is not exact.
        """
        nodes = self._records_of(catalogue)
        self._step(nodes, partial(self._publish_remainder, nodes))

    def close(self) -> None:
        self._outputs, self.is_current = None, False
        self._resources.close()

    def _step(self, source: Model | NodeRecords | None, publish: Callable[[], None]) -> None:
        try:
            outputs = self._follow()
            if source is not self._source or not self.is_current:
                publish()
                self._source, self.is_current, self._repair_pause = source, True, SURVEY_SECONDS
                self._next_repair.restart(0)
            elif source and self._next_repair.due and any(each.disturbed for each in outputs.states.values()):
                log.warning("An output topic has lost or gained records: repairing it. Is it compacted?")
                publish()
                self._context.metrics.repairs.inc()
                # Each repair of one model waits longer, as a topic too small for it can never be whole.
                self._next_repair.restart(self._repair_pause)
                self._repair_pause = min(2 * self._repair_pause, MAX_REPAIR_PAUSE_SECONDS)
        except Exception:
            self.close()
            raise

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

    def _records_of(self, catalogue: Catalogue) -> NodeRecords:
        if not (self._node_records and self._node_records.describes(catalogue)):
            self._node_records = NodeRecords(catalogue, self._node_records)
        return self._node_records

    def _publish_model(self, model: Model | None) -> None:
        if model is None:
            return
        before, nodes = self.published, self._records_of(model.catalogue)
        published = self._publish(
            model.rules, nodes, model.baskets, model.exact, model.settings.max_length, model.best_sellers
        )
        # A repair, or a restart that finds the rules as they were, is no sign that mining works.
        was_found = not (self._source or self._rules.sent or self._rules.removed)
        is_same = before and before.exact and before.baskets == model.baskets and was_found
        if model.exact and model is not self._source and not is_same:
            self.published = msgspec.structs.replace(published, exact_at=published.published_at)

    def _publish_remainder(self, nodes: NodeRecords) -> None:
        # A copy of the catalogue, as the engine's must not gain the ids that only the topic has.
        rules, _ = self._rules.rules(read_catalogue(nodes.values.values()))
        before = self.published
        if before or len(rules):
            baskets = before.baskets if before else rules.counts.n[rules.version.argmax()]
            rules = rules.take(~rules.naming(rules.catalogue.retired | rules.catalogue.deleted))
            rules = replace(rules, exact=np.zeros(len(rules), np.bool_))
            max_length = before.max_length if before else None
            best_sellers = self.last[0].best_sellers if self.last else ()
            self._publish(rules, nodes, int(baskets), False, max_length, best_sellers)

    def _publish(
        self,
        rules: Rules,
        nodes: NodeRecords,
        baskets: int,
        exact: bool,
        max_length: int | None,
        best_sellers: tuple[str, ...],
    ) -> Published:
        """Send one version. The time of the last exact model stays as it is, if there was one."""
        context, writer, kafka = self._context, self._rules, self._context.settings.kafka
        started = context.clock.monotonic()
        # The clock keeps versions rising when Redis and the topic have both forgotten the last one.
        version = max(self._version + 1, writer.last_version + 1, int(context.clock.time() * 1000))
        self._version = version
        records = writer.update(rules, version, exact)
        if writer.sent >= _LARGE_VERSION_RECORDS:
            log.info("Sending %d rules, which takes a while.", writer.sent)
        context.store.check_lease(self._token)
        self._transactions.begin(version)
        spans = self._transactions.send(kafka.rules_topic, records)
        configured = context.settings.mining.max_length
        max_length = configured if max_length is None else max_length
        checksums = *writer.checksum(), *nodes.checksum
        marker = Marker(
            version, int(baskets), bool(exact), *checksums, max_length, max_length != configured, best_sellers
        )
        if self._nodes:
            self._transactions.send(kafka.model_topic, self._nodes.update(nodes, marker))
        self._transactions.commit()
        if self._outputs:
            self._outputs.note_sent(kafka.rules_topic, spans)

        self.last, now = (marker, nodes), context.clock.time()
        self.snapshot = writer.snapshot(marker, writer.as_sent(rules), writer.written)
        exact_at = self.published.exact_at if self.published else now
        self.published = Published(
            version, marker.baskets, marker.exact, marker.rules, now, exact_at, max_length
        )
        context.metrics.publish_seconds.observe(context.clock.monotonic() - started)
        context.metrics.rules_sent.inc(writer.sent)
        context.metrics.rules_removed.inc(writer.removed)
        if is_logged := marker.exact and self._next_log.due:
            self._next_log.restart(_LOG_SECONDS)
        log.log(
            logging.INFO if is_logged else logging.DEBUG,
            "Published %s of %d baskets: %d rules, %d sent, %d removed.",
            *("an exact model" if marker.exact else "an estimate", marker.baskets, marker.rules),
            *(writer.sent, writer.removed),
        )
        return self.published
