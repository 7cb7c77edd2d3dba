"""One request's trouble stays its own, whether the backend fails its prompt or others share its reads."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.models.test_load import nouls, open_request
from tests.support.requests import answers, noul, post, prompts, refusal
from tests.support.serving import stack, wait_until

LOW = {"x-priority": "low"}
CHAT = {"messages": [{"role": "user", "content": "POISON"}]}


@pytest.fixture(scope="module")
def _stack():
    with stack(max_backend_reads=64, max_pending_requests=8) as running:
        yield running


@pytest.fixture
def backend(_stack):
    backend, client = _stack
    backend.calls.clear()
    yield backend
    backend.fault, backend.faults, backend.prompt_faults, backend.delay = None, [], {}, 0.0
    wait_until(lambda: client.served.problem is None and not client.served.admission.requests.used)
    wait_until(lambda: not backend.in_flight)


@pytest.fixture
def client(_stack):
    return _stack[1]


@pytest.fixture
def pool(backend):
    with ThreadPoolExecutor(8) as threads:
        yield threads
        backend.fault = None


@pytest.mark.parametrize("fault", ["401", "403", "404", "502", "503", "504", "drop", "truncate"])
def test_a_prompt_that_the_backend_fails_is_no_outage(backend, client, fault):
    session = client.served.supervisor.session
    backend.prompt_faults = {"POISON": fault}
    failed = post(client, state="POISON")
    assert "answers others" in refusal(failed, 502) and "retry-after" not in failed.headers
    assert refusal(client.post("/v1/raw/chat/completions", json=CHAT), 502)
    assert answers(client)
    assert client.served.supervisor.session is session


@pytest.mark.parametrize("fault", ["504", "drop"])
def test_the_first_request_notices_an_outage_that_health_does_not_show(backend, client, fault):
    backend.fault = fault
    assert refusal(post(client), 503)
    assert client.get("/ready").status_code == 503


def test_a_full_queue_is_no_proof_of_an_outage(backend, client):
    session = client.served.supervisor.session
    backend.faults = ["504", "busy", "busy"]
    assert refusal(post(client), 502) and client.served.supervisor.session is session
    assert "busy" in refusal(client.post("/v1/raw/chat/completions", json=CHAT), 503)


@pytest.mark.parametrize("fault", ["500", "504", "stall"])
def test_another_callers_other_question_is_not_shared(backend, client, fault):
    backend.prompt_faults, backend.delay = {"POISON": fault}, 0.2
    with open_request(client, {"state": "s", "questions": {"same": noul(), "other": noul("POISON?")}}):
        wait_until(lambda: backend.reads)
        assert answers(client, {"same": noul()}, "s")


def test_a_live_request_never_waits_for_a_low_priority_read(backend, client, pool):
    backend.fault = "stall"
    low = pool.submit(answers, client, headers=LOW)
    wait_until(lambda: backend.in_flight)
    backend.faults = [None]
    live = answers(client)
    assert [call.body.get("priority", 0) for call in backend.reads] == [1, 0]
    backend.fault = None
    assert low.result() == live


def test_the_reads_of_a_caller_who_left_do_not_stay_for_one_that_shares_a_few(backend, client, pool):
    limiter = client.served.admission.limiter
    backend.fault, cancelled = "stall", backend.cancelled
    with open_request(client, {"state": "s", "questions": nouls(60)}):
        wait_until(lambda: backend.in_flight)
        small = pool.submit(answers, client, nouls(1), "s")
        wait_until(lambda: limiter.reads_inside == 61)
    wait_until(lambda: backend.cancelled == cancelled + 1 and limiter.reads_inside == 1)
    backend.fault = None
    assert small.result()


def test_shared_reads_are_counted_once_and_for_as_long_as_they_run(backend, client, pool):
    admission = client.served.admission
    backend.fault = "stall"
    with open_request(client, {"state": "s", "questions": nouls(40)}):
        wait_until(lambda: backend.in_flight)
        joined = pool.submit(answers, client, nouls(41), "s")
        wait_until(lambda: len(prompts(backend)) == 41)
    wait_until(lambda: admission.requests.used == 1)
    assert "systemone_backend_reads 41.0" in client.get("/metrics").text
    backend.fault = None
    assert len(joined.result()) == len(prompts(backend)) == 41


def test_requests_about_other_states_share_a_blank_read(backend, client, pool):
    backend.fault = "stall"
    replies = [pool.submit(answers, client, {"q": noul("New?")}, state, prior=1) for state in "abc"]
    wait_until(lambda: client.served.admission.reads.used and len(backend.reads) >= 4)
    backend.fault = None
    assert all(reply.result() for reply in replies)
    sent = list(map(tuple, prompts(backend)))
    assert len(sent) == len(set(sent)) > 3


def test_low_priority_raw_chat_fills_half_the_places(backend, client, pool):
    def chat():
        return client.post("/v1/raw/chat/completions", json=CHAT | {"stream": True}, headers=LOW)

    backend.fault = "stall"
    streams = [pool.submit(chat) for _ in range(4)]
    wait_until(lambda: backend.in_flight == 4)
    assert {call.body["priority"] for call in backend.reads} == {1}
    backend.faults = [None]
    assert refusal(chat(), 429)
    assert answers(client)
    backend.fault = None
    assert [stream.result().status_code for stream in streams] == [200] * 4
