"""What users of vLLM's example gateway rely on."""

import json

import pytest

from gateway.cli.serve import with_example_defaults
from gateway.config.sources import ConfigSource
from tests.support.requests import PNG_URL, THREE, answers, decide, noul, refusal, texts

FORM = [
    {
        "id": "team",
        "type": "choice",
        "instructions": "Which one?",
        "options": ["support", {"name": "billing"}, "sales"],
    },
    {"id": "urgent", "type": "bool", "instructions": "Is it so?"},
    {"id": "mood", "type": "score", "instructions": "How much?", "levels": ["calm", "ok", "angry"]},
]


def chat(client, questions=FORM, state='{"note": "\\uae09"}', outer=None, **fields):
    system = json.dumps({"questions": questions, **fields})
    messages = [{"role": "system", "content": system}, {"role": "user", "content": state}]
    return client.post("/v1/chat/completions", json={"messages": messages, **(outer or {})})


def content(response):
    assert response.status_code == 200, response.text
    return json.loads(response.json()["choices"][0]["message"]["content"])


def test_compat_gives_its_fields(shared):
    backend, client = shared("gemma", compat="vllm-example")
    picked = answers(client)["team"]["choice"]
    others = sorted({"billing", "sales", "support"} - {picked})
    backend.calls.clear()
    reply = decide(client, THREE | {"never": noul(ask_if={"team": others})})
    assert reply["answers"]["never"] is None and "x_skipped" not in reply
    for key in ("team", "mood"):
        assert reply["answers"][key]["confidence"] == max(reply["answers"][key]["probabilities"].values())
    diagnostics = reply["diagnostics"]
    assert diagnostics["skipped"] == {"never": {"because": "team", "was": picked, "wanted": others}}
    assert diagnostics["stages"] == [list(THREE), ["never"]] and diagnostics["chunks"] == [list(THREE)]
    assert diagnostics["samples"]["n"] == diagnostics["timing"]["reads"] == len(backend.reads) == 4
    assert len(diagnostics["questions"]["team"]["entropy"]) == 4
    assert reply["usage"]["input_tokens"] == diagnostics["prompt_tokens"] == len(backend.reads[0].prompts[0])

    assert client.post("/v1/systemone", content=b"{").status_code == 400
    assert decide(client, images=[PNG_URL])["answers"].keys() == THREE.keys()


@pytest.mark.parametrize("mode", ["ar", "nemotron", "gemma"])
def test_the_chat_form_gives_system_ones_numbers(shared, mode):
    backend, client = shared(mode)
    reply = content(chat(client))["answers"]
    assert '{"note": "급"}' in texts(backend)[0]
    wanted = answers(client, state={"note": "급"})
    assert reply["team"]["probabilities"] == wanted["team"]["probabilities"]
    assert reply["team"]["label"] == "ABC"[["support", "billing", "sales"].index(wanted["team"]["choice"])]
    assert (reply["urgent"]["type"], reply["urgent"]["noul"]) == ("noul", wanted["urgent"]["noul"])
    assert reply["mood"]["score"] == wanted["mood"]["score"] + 1
    assert reply["mood"]["probabilities"][reply["mood"]["level"]] == reply["mood"]["confidence"]


def test_draws_and_the_outer_seed(shared):
    _, client = shared("gemma")
    one, other = (
        content(chat(client, outer={"seed": seed}, samples=3))["answers"]["team"] for seed in (1, 2)
    )
    assert one["probabilities"] != other["probabilities"]
    assert one["stderr"] > 0 and one["agreement"] in (0, 1 / 3, 2 / 3, 1)


def test_repeated_levels_keep_their_own_probabilities(shared):
    reply = content(chat(shared()[1], [{"id": "q", "type": "score", "levels": ["ok", "ok", "bad"]}]))
    assert list(reply["answers"]["q"]["probabilities"]) == ["ok (1)", "ok (2)", "bad"]


@pytest.mark.parametrize(
    ("questions", "named"),
    [
        ([FORM[0], FORM[0]], "given twice"),
        ([FORM[0] | {"options": ["a", "a"]}], "options"),
        ([{"id": "q", "type": "score"}], "levels"),
        (["text"], "questions.0"),
        ({}, "array"),
    ],
)
def test_bad_forms_are_400s(shared, questions, named):
    assert named in refusal(chat(shared()[1], questions), 400)


def test_its_default_upstream_is_kept():
    def upstream(**given):
        return with_example_defaults(ConfigSource(given)).load().server.upstream

    assert upstream(compat="vllm-example") == "http://127.0.0.1:8010"
    assert upstream(compat="vllm-example", upstream="127.0.0.1:9") == "http://127.0.0.1:9"
    assert upstream(compat="vllm-example", model="a/local-model") is None
    assert upstream() is None
