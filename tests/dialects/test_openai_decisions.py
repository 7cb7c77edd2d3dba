"""/v1/decisions, through OpenAI's own client."""

import openai
import pytest

from tests.support.requests import PNG_URL, THREE, answers, texts

PREDICATE = {"type": "predicate", "name": "urgent", "instructions": "Is it so?"}


def sdk(client):
    return openai.OpenAI(base_url=f"{client.url}/v1", api_key="unused", max_retries=0)


def choice_of(*values):
    return {"type": "choice", "instructions": "Which one?", "choices": [{"value": value} for value in values]}


@pytest.mark.parametrize("mode", ["ar", "nemotron"])
def test_the_same_numbers_as_system_one(shared, mode):
    _, client = shared(mode)
    levels = [{"label": level} for level in THREE["mood"]["criteria"]]
    questions = [
        choice_of("billing", "sales", "support"),
        PREDICATE,
        {"type": "score", "instructions": "How much?", "levels": levels},
    ]
    decision = sdk(client).decisions.create(model="gpt-6-luna", input="s", questions=questions)
    team, urgent, mood = decision.answers
    wanted = answers(client, state="s")
    assert {one.value: one.probability for one in team.probabilities} == wanted["team"]["probabilities"]
    assert (team.name, team.choice, team.confidence) == (
        None,
        wanted["team"]["choice"],
        wanted["team"]["confidence"],
    )
    assert (urgent.name, urgent.probability) == ("urgent", wanted["urgent"]["noul"])
    assert mood.score == wanted["mood"]["score"]
    assert [(one.value, one.label) for one in mood.probabilities] == list(
        enumerate(THREE["mood"]["criteria"])
    )
    assert decision.usage.total_tokens == decision.usage.input_tokens + decision.usage.output_tokens > 0
    assert decision._request_id
    assert [model.id for model in sdk(client).models.list()] == [decision.model, "jev-latest"]


def test_true_and_its_text_are_different_choices(shared):
    backend, client = shared()
    (answer,) = (
        sdk(client).decisions.create(model="m", input="s", questions=[choice_of(True, "true", False)]).answers
    )
    assert [repr(one.value) for one in answer.probabilities] == ["True", "'true'", "False"]
    assert len({one.probability for one in answer.probabilities}) == 3
    assert answer.choice == max(answer.probabilities, key=lambda one: one.probability).value
    assert '. "true"\n' in texts(backend)[0] and ". true\n" in texts(backend)[0]


def test_a_conversation_reaches_the_model_whole(shared):
    backend, client = shared()
    conversation = [
        {"role": "developer", "content": "RULES"},
        {
            "role": "user",
            "content": [{"type": "input_text", "text": "TEXT"}, {"type": "input_json", "data": ["DATA"]}],
        },
        {"role": "assistant", "content": [{"type": "refusal", "refusal": "REFUSAL"}]},
        {"type": "function_call", "call_id": "1", "name": "NAME", "arguments": "ARGUMENTS"},
        {"type": "function_call_output", "call_id": "1", "output": "OUTPUT"},
        {"type": "custom_tool_call", "call_id": "2", "name": "tool", "input": "INPUT"},
    ]
    asked = PREDICATE | {"instructions": [{"type": "input_json", "data": {"ask": "ASK"}}]}
    sdk(client).decisions.create(model="m", input=conversation, questions=[asked])
    for word in (
        "RULES",
        "TEXT",
        "DATA",
        "REFUSAL",
        "NAME",
        "ARGUMENTS",
        "OUTPUT",
        "INPUT",
        '{"ask": "ASK"}',
    ):
        assert word in texts(backend)[0]


def test_an_image_part(shared):
    backend, client = shared(media=("image",))
    picture = [{"role": "user", "content": [{"type": "input_image", "image_url": PNG_URL}]}]
    sdk(client).decisions.create(model="m", input=picture, questions=[PREDICATE])
    assert backend.reads[0].body["messages"][0]["content"][0]["image_url"]["url"] == PNG_URL


@pytest.mark.parametrize(
    ("question", "param"),
    [
        (choice_of("a", "a"), "questions.0.choices.1.value"),
        ({"type": "predicate"}, "questions.0.predicate.instructions"),
        ({"type": "predicate", "instructions": " "}, "questions.0.instructions"),
        (
            PREDICATE | {"instructions": [{"type": "input_image", "image_url": PNG_URL}]},
            "questions.0.instructions.0.type",
        ),
    ],
)
def test_bad_questions_are_400s_that_name_the_field(shared, question, param):
    with pytest.raises(openai.BadRequestError) as raised:
        sdk(shared()[1]).decisions.create(model="m", input="s", questions=[question])
    assert (raised.value.param, raised.value.type) == (param, "invalid_request_error")
