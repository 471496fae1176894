"""Every metric that the service exports. Counters count what this process did since it started."""

from collections.abc import Callable, Mapping
from functools import cache, partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from stream_miner.mining.model import Model
from stream_miner.mining.report import CaseCost

PREFIX = "stream_miner"

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 120, 600)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        counter, gauge, histogram = self._counter, self._gauge, self._histogram

        self.baskets = counter("baskets", "Basket messages journalled.")
        self.changes = counter("changes", "Taxonomy records that the miner applied.")
        self.dead_letters = counter("dead_letters", "Records sent to the dead-letter topic.")
        self.null_records = counter("null_records", "Records skipped because their value was null.")
        self.filtered_events = counter("filtered_events", "Events that a mapping's filter skipped.")
        self.mapping_warnings = gauge("mapping_warnings", "Event mappings that match nothing.")
        self.lag = gauge("consumer_lag_records", "Records of an input topic not yet journalled.", "topic")
        self.stalled_partitions = gauge("stalled_partitions", "Input partitions that are offline or stalled.")
        self.late_baskets = gauge(
            "late_baskets", "Baskets that arrived outside the window, since the first start."
        )
        self.gaps = gauge("input_gaps", "Input partitions with lost records that await accept-gap.")
        self.ingest_paused = gauge(
            "ingest_paused", "1 while ingest waits for the miner or for room in Redis."
        )
        self.journal_bytes = gauge("journal_bytes", "The journal past the last checkpoint.")
        self.checkpoint_bytes = gauge("checkpoint_bytes", "The last checkpoint, with all history.")
        self.redis_bytes = gauge("redis_used_bytes", "Memory that Redis uses, for all its keys.")

        self.miner_active = gauge("miner_active", "1 on the instance that holds the lease.")
        self.mining_failed = gauge("mining_failed", "1 while mining fails and the last good rules stay.")
        self.model_shortened = gauge("model_shortened", "1 while max_length is shortened to fit the model.")
        self.update_seconds = histogram("update_duration_seconds", "Time to make a model.", "kind")
        self.case_itemsets = gauge(
            "case_itemsets", "Itemsets by IDTE2 case, in the last exact update.", "case"
        )
        self.case_recounted = gauge(
            "case_recounted_itemsets", "Those of them counted in old baskets.", "case"
        )
        self.old_baskets_read = counter("old_baskets_read", "Old baskets that updates had to read.")
        self.wave_itemsets = gauge("wave_itemsets", "Itemsets by Wave class, in the last estimate.", "class")
        self.wave_error = gauge(
            "wave_error_ratio", "Mean relative error of support of the last estimate checked."
        )
        self.checkpoint_seconds = histogram("checkpoint_duration_seconds", "Time to write a checkpoint.")

        self.publish_seconds = histogram("publish_duration_seconds", "Time to diff and send a version.")
        self.rules_sent = counter("rules_sent", "Rules sent to the rules topic.")
        self.rules_removed = counter("rules_removed", "Tombstones sent to the rules topic.")
        self.repairs = counter("repairs", "Versions sent because a topic had lost or gained records.")
        self.rules = gauge("rules", "Rules in the last model published.")
        self.model_baskets = gauge("model_baskets", "Baskets behind the last model published.")
        self.model_age = gauge("model_age_seconds", "Time since a model was published; NaN before the first.")
        self.exact_age = gauge("exact_model_age_seconds", "Time since an exact model was published.")

        self.reader_stalled = gauge(
            "reader_stalled_seconds", "Time for which this instance has failed to follow the rules; else 0."
        )
        self.question_seconds = histogram(
            "question_duration_seconds", "Time to answer or refuse a question.", "path", "status"
        )
        self.ready = gauge("ready", "1 while /readyz answers 200.")
        self.problems = gauge("problems", "What keeps this instance from its work now; /status names each.")
        self.disagreements = gauge("settings_disagreements", "Settings on which running instances differ.")
        self.errors = counter("errors", "Attempts that failed and will be repeated.", "duty")

    def record_update(self, model: Model, seconds: float) -> None:
        report = model.report
        self.update_seconds.labels(report.kind).observe(seconds)
        self.old_baskets_read.inc(report.old_baskets_read)
        for name, itemsets in report.classes.items():
            self.wave_itemsets.labels(name).set(itemsets)
        if report.estimate_error is not None:
            self.wave_error.set(report.estimate_error)
        if report.kind != "estimate":
            cases = cache(report.count_cases)  # Labelling is dear, so it waits for a scrape.
            for case in range(1, 8):
                self.case_itemsets.labels(case).set_function(partial(_of_case, cases, case, "itemsets"))
                self.case_recounted.labels(case).set_function(partial(_of_case, cases, case, "recounted"))

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, PREFIX, registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, PREFIX, registry=self.registry)

    def _histogram(self, name: str, meaning: str, *labels: str) -> Histogram:
        return Histogram(name, meaning, labels, PREFIX, registry=self.registry, buckets=_SECONDS)


def _of_case(cases: Callable[[], Mapping[int, CaseCost]], case: int, field: str) -> float:
    return getattr(cases().get(case), field, 0)
