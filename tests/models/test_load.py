"""Overload, deadlines, callers who leave, and backends that come and go."""

import asyncio
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.models.priority_limiter import SLICE_READS, PriorityLimiter
from tests.support.requests import THREE, answers, decide, noul, post, prompts, refusal
from tests.support.serving import served, stack, wait_until
from tests.support.standin import StandIn


def nouls(count):
    return {str(index): noul(f"Is it {index}?") for index in range(count)}


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as threads:
        yield threads


def open_request(client, body):
    connection = socket.create_connection(("127.0.0.1", client.base_url.port))
    content = json.dumps(body).encode()
    connection.sendall(
        b"POST /v1/systemone HTTP/1.1\r\nhost: x\r\ncontent-length: %d\r\n\r\n%b" % (len(content), content)
    )
    return connection


@pytest.mark.parametrize(
    "limit", [{"max_pending_requests": 1}, {"max_pending_reads": 5}, {"max_pending_bytes": 400}]
)
def test_past_a_bound_the_answer_is_429(pool, limit):
    with stack(**limit) as (backend, client):
        backend.fault = "stall"
        first = pool.submit(post, client)
        wait_until(lambda: backend.in_flight)
        refused = post(client, state="another")
        assert "overloaded" in refusal(refused, 429) and refused.headers["retry-after"] == "1"
        backend.fault = None
        assert first.result().status_code == 200
        wait_until(lambda: post(client, state="another").status_code == 200)


def test_large_requests_leave_room_for_small_ones(pool):
    with stack(max_pending_reads=900) as (backend, client):
        backend.faults = ["stall"]
        with open_request(client, {"state": "s", "questions": nouls(400)}):
            wait_until(lambda: backend.in_flight)
            assert len(prompts(backend)) == SLICE_READS
            assert post(client, nouls(400)).status_code == 429
            assert answers(client)


def test_the_deadline_stops_the_backends_work():
    with stack(timeout=0.3) as (backend, client):
        backend.fault = "stall"
        assert "0.3 s" in refusal(post(client), 504)
        wait_until(lambda: backend.cancelled == 1)
        assert client.served.admission.reads.used == client.served.admission.limiter.reads_inside == 0


def test_work_stops_when_its_last_caller_leaves(backend, gateway):
    backend.calls.clear()
    backend.fault = "stall"
    first, second = (open_request(gateway, {"state": "s", "questions": THREE}) for _ in range(2))
    wait_until(lambda: gateway.served.admission.requests.used == 2 and backend.in_flight)
    first.close()
    wait_until(lambda: gateway.served.admission.requests.used == 1)
    assert (backend.cancelled, len(backend.reads)) == (0, 1)
    second.close()
    wait_until(lambda: backend.cancelled == 1)
    assert 'status="499"} 2.0' in gateway.get("/metrics").text


def test_identical_reads_in_flight_are_sent_once(backend, gateway, pool):
    backend.calls.clear()
    backend.fault = "stall"
    replies = [pool.submit(answers, gateway, {str(index): noul(), "twin": noul()}) for index in range(4)]
    wait_until(lambda: gateway.served.admission.requests.used == 4)
    backend.fault = None
    assert len({answer["noul"] for reply in replies for answer in reply.result().values()}) == 1
    assert len(prompts(backend)) == 1
    decide(gateway, {"q": noul()})
    assert len(prompts(backend)) == 2


def test_the_result_cache_is_bounded_and_keyed_by_the_read():
    with stack("gemma", result_cache=3) as (backend, client):

        def reads_for(**fields):
            backend.calls.clear()
            decide(client, {"q": noul()}, **fields)
            return len(backend.reads)

        assert [reads_for(), reads_for(), reads_for(seed=1), reads_for(steps=2), reads_for()] == [
            1,
            0,
            1,
            1,
            0,
        ]
        assert [
            reads_for(cache_salt="a"),
            reads_for(instructions="b"),
            reads_for(state="c"),
            reads_for(),
        ] == [1] * 4


def test_a_blank_state_is_read_once(backend, gateway):
    decide(gateway, {"q": noul()}, prior=1)
    backend.calls.clear()
    decide(gateway, {"q": noul()}, "another", prior=1)
    assert len(prompts(backend)) == 1


@pytest.mark.parametrize("fault", ["500", "400", "garbage", "missing_candidate", "few_rows", "nan", "floor"])
def test_a_bad_reply_is_a_502(backend, gateway, fault):
    backend.fault = fault
    assert "charged twice" not in refusal(post(gateway), 502)
    backend.fault = None
    wait_until(lambda: post(gateway).status_code == 200)


def test_the_gateway_outlives_its_backend(caplog):
    with StandIn() as backend:
        backend.stop()
        with served(upstream=backend.url, ready=False, result_cache=100) as client:
            assert client.get("/health").json() == {"status": "ok"}
            for response in (client.get("/ready"), post(client)):
                assert refusal(response, 503) and response.headers["retry-after"]
            backend.start()
            wait_until(lambda: client.get("/ready").status_code == 200)
            before = decide(client)

            backend.stop()
            backend.start("nemotron")
            wait_until(lambda: client.get("/ready").json().get("backend") == "nemotron")
            backend.calls.clear()
            assert decide(client)["model"] != before["model"]
            assert all(call.canvas for call in backend.reads) and backend.reads

            backend.stop()
            backend.start("nemotron-stock")
            wait_until(lambda: "refused its backend" in client.get("/ready").text)
            assert "ar_mode" in caplog.records[-1].fields["reason"]
            assert post(client).status_code == 503


async def test_low_priority_waits_for_live_traffic():
    limiter, entered = PriorityLimiter(100), []

    async def enter(name, reads, low):
        await limiter.enter(reads, low)
        entered.append(name)

    arrivals = [
        ("live", 60, False),
        ("batch", 5, True),
        ("more batch", 5, True),
        ("gone", 90, False),
        ("later", 60, False),
    ]
    tasks = [asyncio.create_task(enter(*arrival)) for arrival in arrivals]
    await asyncio.sleep(0)
    assert entered == ["live", "batch"]
    tasks[3].cancel()
    limiter.leave(60, False)
    await tasks[4]
    assert entered == ["live", "batch", "later"]
    limiter.leave(60, False)
    await tasks[2]
    assert limiter.reads_inside == 10


def test_batch_traffic_is_marked_for_the_backend(backend, gateway):
    backend.calls.clear()
    decide(gateway)
    decide(gateway, headers={"x-priority": "low"})
    assert [call.body.get("priority", 0) > 0 for call in backend.reads] == [False, True]
