"""Prometheus metrics. No label takes a value from a caller."""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess

from gateway.api.gateway import AsyncGateway
from gateway.core.decision import Estimate, Outcome
from gateway.http.context import RequestContext

MULTIPROCESS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
_MASSES = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 1)


class Metrics:
    def __init__(self, gateway: AsyncGateway) -> None:
        self._gateway = gateway
        self._shared = gateway.settings.workers > 1 and MULTIPROCESS_FOLDER in os.environ
        self.registry = registry = CollectorRegistry()

        def counter(name: str, description: str, *labels: str) -> Counter:
            return Counter(name, description, labels, "systemone", registry=registry)

        def histogram(name: str, description: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
            return Histogram(name, description, labels, "systemone", registry=registry, buckets=buckets)

        def gauge(name: str, description: str, *labels: str) -> Gauge:
            return Gauge(
                name, description, labels, "systemone", registry=registry, multiprocess_mode="livesum"
            )

        requests = counter("requests", "Requests; 499 means that the caller left.", "route", "status")
        latency = histogram("request_seconds", "From first byte to reply.", _SECONDS, "route")
        self._requests, self._latency = cache(requests.labels), cache(latency.labels)
        states = counter(
            "batch_states", "The states or documents of calls that were answered.", "route", "result"
        )
        self._states = cache(states.labels)
        self._queue = histogram("queue_seconds", "A decision's wait for the backend.", _SECONDS)
        self._reads = counter("reads", "Reads that answers rest on.")
        tokens = counter("tokens", "Tokens of those reads.", "direction")
        self._input_tokens, self._output_tokens = tokens.labels("input"), tokens.labels("output")
        self._backend_errors = counter("backend_errors", "Requests that the backend failed.", "kind")
        self._label_mass = histogram("label_mass", "Probability that fell on any option.", _MASSES)
        answers = counter("answers", "Answers, by their review flag.", "review")
        self._answers = {
            None: answers.labels("none"),
            True: answers.labels("true"),
            False: answers.labels("false"),
        }
        self._sources = cache(
            counter("fitted_answers", "A profile's answers, by what they rest on.", "source").labels
        )
        self._near_misses = counter("near_misses", "Questions that differ a little from a fitted one.")
        self._pending_requests = gauge("pending_requests", "Requests admitted and not yet answered.")
        self._pending_reads = gauge("pending_reads", "Reads that they may take.")
        self._backend_reads = gauge("backend_reads", "Reads at the backend.")
        self._ready = gauge("ready", "Workers with a model that is probed and answers.")
        self._model_ready = gauge("model_ready", "The same, for each model of the config file.", "model")
        self._reload_failed = gauge("reload_failed", "Workers whose last reload failed, and changed nothing.")
        by_model = counter(
            "model_requests", "Requests, for each model of the config file.", "model", "status"
        )
        self._model_requests = cache(by_model.labels)
        stage = ("model", "stage")
        self._stage_answers = cache(
            counter("stage_answers", "A cascade's answers, by who gave them.", *stage).labels
        )
        self._stage_seconds = cache(
            histogram("stage_seconds", "One call to a stage.", _SECONDS, *stage).labels
        )
        self._stage_failures = cache(
            counter("stage_failures", "Calls that a stage could not answer.", *stage).labels
        )
        # A gauge can't be taken back once workers share it, so a model that is removed stays at 0.
        self._models_seen: set[str] = set()

    def record(self, context: RequestContext, seconds: float) -> None:
        self._requests(context.route, context.status).inc()
        self._latency(context.route).observe(seconds)
        if context.model:
            self._model_requests(context.model, context.status).inc()
        for outcome in (outcomes := context.outcomes):
            self._record_outcome(outcome)
        if context.states and context.status == 200:
            self._states(context.route, "answered").inc(len(outcomes))
            self._states(context.route, "refused").inc(context.states - len(outcomes))
        if context.error and context.error.status > 500 and context.method == "POST":
            self._backend_errors.labels(context.error.kind).inc()

    def sample_gauges(self) -> None:
        registry = self._gateway.registry
        admissions = {served.admission for served in (*registry.models.values(), *registry.draining)}
        self._pending_requests.set(sum(one.requests.used for one in admissions))
        self._pending_reads.set(sum(one.reads.used for one in admissions))
        self._backend_reads.set(sum(one.limiter.reads_inside for one in admissions))
        ready = {name for name, served in registry.models.items() if served.problem is None}
        self._ready.set(any(served.can_serve for served in registry.models.values()))
        self._reload_failed.set(self._gateway.last_reload_failed)
        self._models_seen.update(filter(None, registry.models))
        for name in self._models_seen:
            self._model_ready.labels(name).set(name in ready)

    def render(self) -> bytes:
        self.sample_gauges()
        if not self._shared:
            return generate_latest(self.registry)
        _forget_dead_workers(os.environ[MULTIPROCESS_FOLDER])
        everyone = CollectorRegistry()
        multiprocess.MultiProcessCollector(everyone)  # type: ignore[no-untyped-call]
        return generate_latest(everyone)

    def _record_outcome(self, outcome: Outcome) -> None:
        self._queue.observe(outcome.usage.queue_seconds)
        self._reads.inc(outcome.usage.reads)
        self._input_tokens.inc(outcome.usage.input_tokens)
        self._output_tokens.inc(outcome.usage.output_tokens)
        for stage, seconds, failed in outcome.stage_calls:
            self._stage_seconds(outcome.model, stage).observe(seconds)
            self._stage_failures(outcome.model, stage).inc(failed)
        reviews = []
        for answer in outcome.answers:
            if isinstance(answer, Estimate):
                reviews.append(answer.review)
                if answer.source:
                    self._sources(answer.source).inc()
                if answer.answered_by:
                    self._stage_answers(outcome.model, answer.answered_by).inc()
                if answer.near_miss:
                    self._near_misses.inc()
                if answer.label_mass is not None:
                    self._label_mass.observe(answer.label_mass)
        for review in set(reviews):
            self._answers[review].inc(reviews.count(review))


def _forget_dead_workers(folder: str) -> None:
    """A worker that was killed can't take its gauges back."""
    for name in os.listdir(folder):
        if name.startswith("gauge_livesum_"):
            process = int(name.removeprefix("gauge_livesum_").removesuffix(".db"))
            try:
                os.kill(process, 0)
            except ProcessLookupError:
                multiprocess.mark_process_dead(process, folder)  # type: ignore[no-untyped-call]
