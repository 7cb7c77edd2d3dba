"""Metrics, timing and traces."""

import http.server
import threading

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.requests import decide, post
from tests.support.serving import stack

TRACE, SPAN = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
TRACEPARENT = f"00-{TRACE}-{SPAN}-01"


def scrape(client):
    return {
        (sample.name.removeprefix("systemone_"), *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
    }


def test_metrics_count_what_happened(backend, gateway):
    usage = decide(gateway)["usage"]
    backend.fault = "nan"
    post(gateway)
    for index in range(3):
        gateway.get(f"/secret-{index}")
    metrics = scrape(gateway)
    assert {key[1:]: value for key, value in metrics.items() if key[0] == "requests_total"} == {
        ("/v1/systemone", "200"): 1,
        ("/v1/systemone", "502"): 1,
        ("404", "unknown"): 3,
    }
    assert metrics["tokens_total", "input"] == usage["input_tokens"]
    assert (
        metrics[("reads_total",)] == metrics["answers_total", "none"] == metrics[("label_mass_count",)] == 3
    )
    assert metrics["backend_errors_total", "backend_error"] == metrics[("queue_seconds_count",)] == 1


def test_mass_elsewhere_is_answered_and_shown():
    with stack(options={"mass_elsewhere": True}) as (_, client):
        questions = decide(client, diagnostics=True)["x_diagnostics"]["questions"]
        assert all(one["label_mass"] < 0.01 and one["argmax_is_label"] is False for one in questions.values())
        assert scrape(client)["label_mass_bucket", "0.01"] == 3


def test_logits_give_the_same_answers_and_no_label_mass(gateway):
    with stack(options={"logits": True}) as (_, client):
        reply = decide(client, diagnostics=True)
    assert abs(reply["answers"]["urgent"]["noul"] - decide(gateway)["answers"]["urgent"]["noul"]) < 1e-9
    assert {one["label_mass"] for one in reply["x_diagnostics"]["questions"].values()} == {None}


def test_ids_and_traces_are_passed_on_only_when_tame(shared):
    backend, client = shared()
    response = post(client, headers={"x-request-id": "mine-1", "traceparent": TRACEPARENT})
    assert response.headers["x-typesafe-request-id"] == backend.reads[0].headers["x-request-id"] == "mine-1"
    assert backend.reads[0].headers["traceparent"] == TRACEPARENT
    assert [part.split(";")[0] for part in response.headers["server-timing"].split(", ")] == [
        "total",
        "queue",
        "backend",
    ]

    response = post(client, headers={"x-request-id": '"}<b>', "traceparent": "nonsense"})
    assert (
        response.headers["x-request-id"].startswith("req_") and "traceparent" not in backend.reads[1].headers
    )


def test_spans_are_exported(monkeypatch):
    spans = []

    class Collector(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            export = ExportTraceServiceRequest.FromString(
                self.rfile.read(int(self.headers["content-length"]))
            )
            spans.extend(export.resource_spans[0].scope_spans[0].spans)
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{collector.server_port}")
        with stack(otel=True) as (backend, client):
            decide(client, state="PRIVATE", headers={"traceparent": TRACEPARENT})
        collector.shutdown()
    (span,) = spans
    assert (span.name, span.trace_id.hex(), span.parent_span_id.hex()) == ("/v1/systemone", TRACE, SPAN)
    assert backend.reads[0].headers["traceparent"].startswith(f"00-{TRACE}-{span.span_id.hex()}")
    assert "PRIVATE" not in str(span)
