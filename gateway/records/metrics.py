"""The records' Prometheus metrics. Questions are named as their profiles name them, never as callers do."""

from collections.abc import Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge


class QuestionGauge:
    def __init__(self, gauge: Gauge) -> None:
        self._gauge = gauge
        self._seen: set[tuple[str, str]] = set()

    def set(self, values: Mapping[tuple[str, str], float]) -> None:
        """By model and question. A gauge can't be taken back once workers share it, so one that goes stays at 0."""
        self._seen.update(values)
        for labels in self._seen:
            self._gauge.labels(*labels).set(values.get(labels, 0))


class RecordMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, description: str, *results: str) -> list[Counter]:
            family = Counter(name, description, ["result"], "systemone", registry=registry)
            return [family.labels(result) for result in results]

        def gauge(name: str, description: str, *labels: str) -> Gauge:
            # Every worker reads the same database, so their values must not be added up.
            return Gauge(
                name, description, labels, "systemone", registry=registry, multiprocess_mode="livemax"
            )

        def by_question(name: str, description: str) -> QuestionGauge:
            return QuestionGauge(gauge(name, description, "model", "question"))

        self.stored, self.lost = counter(
            "records", "Decisions, by whether they were recorded.", "stored", "lost"
        )
        self.taught, self.postponed, self.untaught = counter(
            "teacher_audits", "Answers sent to a teacher.", "done", "postponed", "dropped"
        )
        self.down = gauge("records_down", "1 while the records can't be read or written.")
        self.suspended = gauge(
            "automation_suspended", "1 while nothing is automated, as no audit can be stored."
        )
        self.waiting = gauge("review_waiting", "Decisions in the review queue.")
        self.broken = by_question(
            "guarantee_broken", "1 while a question's automation is off after an alarm."
        )
        self.max_error = by_question("max_error", "The profile's bound.")
        self.automated = by_question("recent_automated", "Automated answers in the last day.")
        self.audits = by_question("recent_audits", "Those of them that have been audited.")
        self.audit_errors = by_question("recent_audit_errors", "Those that were wrong.")
        self.mix_shift = by_question("mix_shift", "How far the last day's mix of answers is from the fit's.")
