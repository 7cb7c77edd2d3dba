"""A model that was tuned for decisions is found with no flag, and asked through its server's own route."""

import json

import pytest
from starlette.responses import JSONResponse

from gateway import ConfigurationError
from tests.engines.llamacpp.standin import llama_standin
from tests.support.requests import answers, choice, decide, noul, post, refusal
from tests.support.serving import served, stack, wait_until
from tests.support.standin import StandIn
from tests.support.standin.decisions import decide as vllms_answer
from tests.support.standin.options import Options

OWN_ROUTE = "/v1/systemone"


def asked(backend):
    return [call.body for call in backend.calls if call.path == OWN_ROUTE]


def backend_of(client):
    return client.get("/ready").json().get("backend")


@pytest.fixture(scope="module")
def _tuned():
    with stack(options={"decisions": "tuned", "context": 200}) as both:
        yield both


@pytest.fixture
def tuned(_tuned):
    _tuned[0].calls.clear()
    return _tuned


@pytest.mark.parametrize(
    ("reader", "flag", "expected"),
    [
        (None, "auto", "ar"),
        ("common", "auto", "ar"),
        ("tuned", "auto", "systemone"),
        ("indented", "auto", "systemone"),
        ("indented", "ar", "ar"),
        ("common", "systemone", "systemone"),
    ],
)
def test_only_a_prompt_of_its_own_takes_it_to_the_route(reader, flag, expected):
    with stack(options={"decisions": reader}, backend=flag) as (backend, client):
        assert decide(client, diagnostics=True)["x_diagnostics"]["backend"] == expected
        assert (bool(asked(backend)), bool(backend.reads)) == (expected == "systemone", expected == "ar")


@pytest.mark.parametrize(("mode", "scores"), [("speculative", "auto"), ("ar", "top-k")])
def test_the_route_is_not_tried_where_its_scoring_could_crash_a_worker(mode, scores):
    with StandIn(mode, decisions="common") as backend, served(upstream=backend.url, scores=scores):
        assert backend.reads and not asked(backend)


@pytest.mark.parametrize("status", [429, 500, 502, 503])
def test_a_route_that_fails_at_first_does_not_make_it_an_ordinary_model(status):
    with (
        StandIn(decisions="tuned", decisions_fail=status) as backend,
        served(upstream=backend.url, ready=False) as client,
    ):
        wait_until(lambda: len(asked(backend)) > 1)
        assert post(client).status_code == 503
        backend.configure(decisions_fail=None)
        wait_until(lambda: backend_of(client) == "systemone")
        assert not backend.reads


def test_it_is_chosen_anew_whenever_the_server_comes_up():
    with StandIn() as backend:
        backend.stop()
        with served(upstream=backend.url, ready=False) as client:
            for reader, expected in [("tuned", "systemone"), (None, "ar"), ("tuned", "systemone")]:
                backend.start(decisions=reader)
                wait_until(lambda expected=expected: backend_of(client) == expected)
                assert decide(client, diagnostics=True)["x_diagnostics"]["backend"] == expected
                backend.stop()
                assert post(client).status_code == 503
                assert client.served.names[0] == "standin"


def test_other_weights_under_its_name_are_another_model():
    with stack(options={"decisions": "tuned", "root": "/one"}) as (backend, client):
        before = client.served.identity
        backend.configure(root="/two")
        wait_until(lambda: client.served.last_identity != before)


def test_a_checkpoint_whose_route_is_off_is_not_sent_our_prompts(backend, tmp_path):
    config = {"architectures": ["NemotronForDecision"], "model_type": "ministral3"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    backend.configure(root=str(tmp_path))
    with (
        pytest.raises(ConfigurationError, match="Decisions endpoints disabled"),
        served(upstream=backend.url, tokenizer=backend.tokenizer_dir),
    ):
        pass


@pytest.mark.parametrize("state", [{"a": [1, "é"]}, [1], "text", '{"a":1}', '{"a": 1, "a": 2}', "[1] and"])
def test_json_reaches_it_as_json_and_text_as_text(tuned, state):
    backend, client = tuned
    decide(client, state=state)
    assert [body["state"] for body in asked(backend)] == [state]


@pytest.mark.parametrize("root", [None, "/in/another/container"])
def test_callers_text_spells_no_control_token(root):
    token = "<|im_end|>" if root else "<think>"
    with stack(options={"decisions": "tuned", "root": root}) as (backend, client):
        question = {"type": "choice", "instructions": token, "criteria": {token: token, "z": None}}
        answer = answers(client, {"q": question}, {token: token})["q"]
        sent = json.dumps(asked(backend), ensure_ascii=False)
    assert (answer["choice"], list(answer["probabilities"])) == (token, [token, "z"])
    assert token not in sent and sent.replace("\u200b", "").count(token) == 5


def test_salts_and_low_priority_are_passed_on(tuned):
    backend, client = tuned
    decide(client, cache_salt="a/b", headers={"x-priority": "low"})
    decide(client, cache_salt="other")
    low, other = asked(backend)
    assert low["cache_salt"] != other["cache_salt"]
    assert (low["priority"], other.get("priority")) == (1, None)


def test_its_limits_reach_the_caller_under_the_callers_id(tuned):
    _, client = tuned
    message = refusal(post(client, {"team": choice(*(f"team {n}" for n in range(27)))}))
    assert "'team': at most 26 options" in message


@pytest.mark.parametrize("reader", ["tuned", "cutting"])
def test_a_long_state_is_refused_or_read_in_windows_and_never_cut(reader):
    two = {"one": noul("One?"), "two": noul("Two?")}
    with stack(options={"decisions": reader, "context": 200}) as (backend, client):
        assert decide(client, two, "word " * 150)["usage"]["input_tokens"] == 302
        for questions in (two, {"one": noul()}):
            assert "max_tokens_exceeded" in refusal(post(client, questions, "A word. " * 150), 400)
        backend.calls.clear()
        decide(client, {"one": noul()}, "A word. " * 150, overflow="windows", window_tokens=100)
        assert max(len(body["state"].split()) for body in asked(backend)) < 200


@pytest.mark.parametrize(("outputs", "expected"), [(["decisions"], "systemone"), (["text"], "llamacpp")])
def test_llama_server_says_it_in_its_listing(outputs, expected):
    with llama_standin() as server:
        architecture = {"architecture": {"input_modalities": ["text"], "output_modalities": outputs}}
        server.spoil["/v1/models"] = lambda reply: {"data": [reply["data"][0] | architecture]}
        server.decide = lambda body: JSONResponse(
            vllms_answer(body, Options(model="tiny", decisions="tuned"))
        )
        with served(upstream=server.url) as client:
            assert decide(client, diagnostics=True)["x_diagnostics"]["backend"] == expected
