"""An OpenTelemetry span for each request. The exporter takes the standard OTEL_* variables."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from gateway.http.context import RequestContext

_STANDARD_NAMES = {"input_tokens": "gen_ai.usage.input_tokens"}


class Tracing:
    def __init__(self) -> None:
        name = os.environ.get("OTEL_SERVICE_NAME", "systemone-gateway")
        self._provider = TracerProvider(resource=Resource.create({"service.name": name}))
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("gateway")
        self._propagator = TraceContextTextMapPropagator()

    @contextmanager
    def span(self, route: str, context: RequestContext) -> Iterator[None]:
        parent = self._propagator.extract({"traceparent": context.traceparent or ""})
        # A recorded exception would carry its message and stack.
        with self._tracer.start_as_current_span(
            route, parent, SpanKind.SERVER, record_exception=False, set_status_on_exception=False
        ) as span:
            carrier: dict[str, str] = {}
            self._propagator.inject(carrier)
            context.traceparent = carrier.get("traceparent", context.traceparent)
            yield
            span.set_attributes(
                {
                    "http.route": route,
                    "http.response.status_code": context.status,
                    "request.id": context.request_id,
                }
            )
            for name, count in context.work.items():
                span.set_attribute(_STANDARD_NAMES.get(name, f"systemone.{name}"), count)
            if outcomes := context.outcomes:
                span.set_attribute("gen_ai.response.model", outcomes[0].model)
            if context.status >= 500:
                span.set_status(StatusCode.ERROR)

    def flush(self) -> None:
        self._provider.force_flush()
