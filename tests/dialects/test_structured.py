"""Structured outputs, and the raw chat route."""

import enum
import json
import random
from typing import Annotated, Literal

import jsonschema
import openai
import pydantic
import pytest

from tests.support.requests import refusal, texts
from tests.support.serving import stack

MESSAGES = [{"role": "system", "content": "SYSTEM"}, {"role": "user", "content": "USER"}]


class Tag(enum.Enum):
    bug = "bug"
    billing = "billing"
    praise = "praise"


class Customer(pydantic.BaseModel):
    angry: bool = pydantic.Field(description="Whether they shout")
    tier: Literal["free", "paid"] | None


class Ticket(pydantic.BaseModel):
    version: Literal[2]
    main: Tag = pydantic.Field(description="The main topic")
    tags: list[Tag]
    stars: int = pydantic.Field(ge=1, le=5)
    customer: Customer
    partner: Customer | None


def sdk(client):
    return openai.OpenAI(base_url=f"{client.url}/v1", api_key="unused", max_retries=0)


def fill(client, schema, state="USER"):
    wanted = {"type": "json_schema", "json_schema": {"name": "x", "schema": schema}}
    messages = [{"role": "user", "content": state}]
    return client.post("/v1/chat/completions", json={"messages": messages, "response_format": wanted})


def likeliest(probabilities):
    return max(probabilities, key=probabilities.get)


def holding(field):
    return {"type": "object", "properties": {"outer": {"type": "object", "properties": {"inner": field}}}}


@pytest.mark.parametrize("mode", ["ar", "nemotron", "nemotron-ar", "gemma"])
def test_parse_with_a_pydantic_model(shared, mode):
    backend, client = shared(mode)
    reply = sdk(client).chat.completions.parse(model="m", messages=MESSAGES, response_format=Ticket)
    ticket, odds = reply.choices[0].message.parsed, reply.x_probabilities
    assert ticket.main.value == likeliest(odds["main"])
    assert str(ticket.stars) == likeliest(odds["stars"])
    assert ticket.customer.angry == (odds["customer.angry"]["true"] > 0.5)
    assert ticket.tags == [tag for tag in Tag if odds[f"tags[{tag.value}]"]["true"] > 0.5]
    assert (ticket.partner is not None) == (odds["partner?"]["true"] > 0.5)
    assert list(odds["customer.tier"]) == ["free", "paid", "null"]
    assert any("`customer.angry`. Angry. Whether they shout." in text for text in texts(backend))
    assert all('SYSTEM\n\nText: "USER"' in text for text in texts(backend))


def test_streaming_and_vllms_fields(shared):
    _, client = shared()
    whole = sdk(client).chat.completions.parse(model="m", messages=MESSAGES, response_format=Customer)
    with sdk(client).chat.completions.stream(
        model="m", messages=MESSAGES, response_format=Customer
    ) as stream:
        assert stream.get_final_completion().choices[0].message.parsed == whole.choices[0].message.parsed

    def content(**fields):
        reply = client.post("/v1/chat/completions", json={"messages": MESSAGES, **fields}).json()
        return reply["choices"][0]["message"]["content"]

    schema = Customer.model_json_schema()
    assert content(structured_outputs={"json": schema}) == content(guided_json=json.dumps(schema))
    assert content(structured_outputs={"choice": ["red", "blue"]}) in ("red", "blue")
    assert json.loads(content(structured_outputs={"json": holding({"const": "x"})})) == {
        "outer": {"inner": "x"}
    }


class Cat(pydantic.BaseModel):
    """It purrs."""

    kind: Literal["cat"]
    indoor: bool


class Dog(pydantic.BaseModel):
    kind: Literal["dog"]
    size: Literal["small", "large"]


class Lizard(pydantic.BaseModel):
    kind: Literal["gecko", "skink"]


class Unknown(pydantic.BaseModel):
    pass


@pytest.mark.parametrize(
    ("union", "names"),
    [
        (Customer | Cat, ["Customer", "Cat"]),
        (Cat | Unknown | Literal["fish"] | None, ["Cat", "Unknown", "fish", "null"]),
        (Annotated[Cat | Dog, pydantic.Field(discriminator="kind")], ["cat", "dog"]),
        (Annotated[Cat | Lizard, pydantic.Field(discriminator="kind")] | None, ["Cat", "Lizard", "null"]),
        (Tag | list[Tag], ["array", "bug", "billing", "praise"]),
    ],
    ids=["models", "mixed", "discriminated", "nullable", "array"],
)
def test_a_union_is_a_choice_and_then_that_alternatives_fields(shared, union, names):
    _, client = shared()
    model = pydantic.create_model("Owner", pet=union)
    schema, seen = model.model_json_schema(), set()
    for number in range(10):
        reply = fill(client, schema, f"state {number}").json()
        value, odds = json.loads(reply["choices"][0]["message"]["content"]), reply["x_probabilities"]
        jsonschema.validate(value, schema)
        picked, pet = likeliest(odds["pet"]), value["pet"]
        assert list(odds.pop("pet")) == names
        assert all(path.startswith(f"pet.{picked}") for path in odds)
        if isinstance(pet, dict):
            assert list(pet) == list(schema["$defs"][picked.capitalize()]["properties"])
        else:
            assert picked == ("array" if isinstance(pet, list) else pet or "null")
        seen.add(picked)
    assert len(seen) > 1


def test_alternatives_without_titles_are_told_apart(shared):
    backend, client = shared()
    bare = [{"type": "object", "properties": {name: {"type": "boolean"}}} for name in ("a", "b")]
    assert list(fill(client, {"anyOf": bare}).json()["x_probabilities"]["$"]) == ["object (1)", "object (2)"]
    assert "object (2): Has the fields b" in texts(backend)[0]
    referring = {
        "anyOf": [{"$ref": "#/$defs/A"}, {"$ref": "#/$defs/B"}],
        "$defs": dict(zip("AB", bare, strict=True)),
    }
    assert list(fill(client, referring).json()["x_probabilities"]["$"]) == ["A", "B"]


@pytest.mark.parametrize("keys", [Tag, Literal["bug", "billing", "praise"]], ids=["enum", "literal"])
def test_a_mapping_has_every_key(shared, keys):
    model = pydantic.create_model(
        "Flags", flags=dict[keys, bool], sizes=dict[Literal["a"], Literal["s", "m"]]
    )
    reply = fill(shared()[1], model.model_json_schema()).json()
    odds = reply["x_probabilities"]
    assert json.loads(reply["choices"][0]["message"]["content"]) == {
        "flags": {tag.value: odds[f"flags.{tag.value}"]["true"] > 0.5 for tag in Tag},
        "sizes": {"a": likeliest(odds["sizes.a"])},
    }


def random_schema(chance, depth=0):
    values = chance.sample(
        ["a", "b", "1", 1, 2, 2.5, True, False, None, "null", [1], {"k": 1}], chance.randint(1, 5)
    )
    low = chance.randint(-3, 3)

    def tagged(tag):
        return {
            "type": "object",
            "properties": {"tag": {"const": tag}, "a": random_schema(chance, depth + 1)},
        }

    makers = [
        lambda: {"enum": values},
        lambda: {"enum": ["z", *values], "type": ["string", "integer"], "maximum": 1},
        lambda: {"type": ["boolean", "null"]},
        lambda: {
            "type": "integer",
            "exclusiveMinimum": low,
            "maximum": low + 6.5,
            "multipleOf": chance.randint(1, 3),
        },
        lambda: {"anyOf": [{"const": value, "description": "Means it"} for value in values]},
        lambda: {
            "type": "array",
            "items": {"enum": values},
            "uniqueItems": True,
            "minItems": 1,
            "maxItems": 2,
        },
        lambda: {"$ref": "#/$defs/shared"},
        lambda: {
            "type": ["object", "null"],
            "properties": {name: random_schema(chance, depth + 1) for name in "ab"},
        },
        lambda: {
            "type": "object",
            "propertyNames": {"enum": ["a", "b"]},
            "additionalProperties": random_schema(chance, depth + 1),
        },
        lambda: {"anyOf": [random_schema(chance, 2), tagged(0), tagged(0)]},
        lambda: {"oneOf": [tagged(0), tagged(1), {"enum": ["a", None]}]},
    ]
    return chance.choice(makers[: -4 if depth > 1 else None])()


def test_every_reply_is_valid(shared):
    _, client = shared()
    for seed in range(40):
        chance = random.Random(seed)
        properties = {name: random_schema(chance) for name in ("a", "a.b", "c")}
        schema = {"type": "object", "properties": properties, "required": list(properties)}
        schema |= {"additionalProperties": False, "$defs": {"shared": {"enum": ["x", "y"]}}}
        response = fill(client, schema, f"state {seed}")
        assert response.status_code == 200, (schema, response.text)
        jsonschema.validate(json.loads(response.json()["choices"][0]["message"]["content"]), schema)


@pytest.mark.parametrize(
    "field",
    [
        {"type": "string"},
        {"type": "number", "minimum": 0, "maximum": 1},
        {"type": "integer", "minimum": 0},
        {"type": "integer", "minimum": 0, "maximum": 10**9},
        {"type": "array", "items": {"type": "string"}},
        {"type": "array", "items": {"enum": ["a"]}, "minItems": 2},
        {"type": "object"},
        {"anyOf": [{"type": "string"}, {"type": "null"}]},
        {"oneOf": [{"const": 1}, {"enum": [1, 2]}]},
        {"enum": ["a", "b"], "not": {"const": "a"}},
        {"oneOf": [holding({"const": 1}), holding({"enum": [1, 2]})]},
        {"anyOf": [holding({"const": 1}), {"type": "string"}]},
        {"anyOf": [holding({"const": 1}), {"type": "object", "additionalProperties": True}]},
        {"anyOf": [holding({"const": 1}), {"const": 1}], "type": "integer"},
        {"anyOf": [holding({"const": 1}), {"$ref": "#/properties/outer/properties/inner"}]},
        {"type": "array", "items": holding({"const": 1})},
        {"type": "object", "additionalProperties": {"type": "boolean"}},
        {"type": "object", "propertyNames": {"type": "string"}, "additionalProperties": {"type": "boolean"}},
        {"type": "object", "propertyNames": {"const": "a"}},
        {"enum": []},
        {"$ref": "#"},
        {"$ref": "#/nowhere"},
        {"$ref": "http://127.0.0.1:9/schema"},
        {},
        True,
    ],
    ids=json.dumps,
)
def test_an_open_field_is_named(shared, field):
    backend, client = shared()
    assert "the field `outer.inner" in refusal(fill(client, holding(field)), 400)
    assert backend.reads == []


def test_references_cannot_multiply_without_end(shared):
    levels = {
        str(level): {
            "type": "object",
            "properties": {name: {"$ref": f"#/$defs/{level + 1}"} for name in "abcd"},
        }
        for level in range(20)
    }
    schema = {"$ref": "#/$defs/0", "$defs": levels | {"20": {"const": 1}}}
    assert "too many parts" in refusal(fill(shared()[1], schema), 400)


def test_plain_chat_is_pointed_to_the_raw_route(shared):
    response = shared()[1].post("/v1/chat/completions", json={"messages": MESSAGES})
    assert "/v1/raw/chat/completions" in refusal(response, 400)


def test_raw_chat_streams_and_sends_the_backends_key():
    with stack("gemma", {"key": "inner"}, upstream_api_key="inner", api_key="outer") as (backend, client):
        raw = openai.OpenAI(base_url=f"{client.url}/v1/raw", api_key="outer", max_retries=0)
        reply = raw.chat.completions.create(model="jev-latest", messages=MESSAGES)
        chunks = list(raw.chat.completions.create(model="m", messages=MESSAGES, stream=True))
        assert reply.choices[0].message.content == backend.options.thought
        assert len(chunks) > 2
        assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == backend.options.thought
        assert {call.headers["authorization"] for call in backend.reads} == {"Bearer inner"}
        assert all(call.body["cache_salt"] for call in backend.reads)
        for fault, status in (("500", 502), ("truncate", 502), ("503", 502), ("busy", 503)):
            backend.faults = [fault]
            with pytest.raises(openai.APIStatusError) as raised:
                raw.chat.completions.create(model="m", messages=MESSAGES)
            assert raised.value.status_code == status


@pytest.mark.parametrize("mode", ["nemotron", "gemma"])
@pytest.mark.parametrize(
    "constraint",
    [
        {"response_format": {"type": "json_object"}},
        {"structured_outputs": {"choice": ["a"]}},
        {"guided_regex": "a+"},
    ],
)
def test_a_constraint_never_reaches_a_diffusion_backend(shared, mode, constraint):
    backend, client = shared(mode)
    message = refusal(client.post("/v1/raw/chat/completions", json={"messages": MESSAGES, **constraint}), 400)
    assert message.startswith(next(iter(constraint))) and "/v1/chat/completions" in message
    assert backend.reads == []


def test_a_constraint_reaches_any_other(shared):
    backend, client = shared("nemotron-ar")
    client.post("/v1/raw/chat/completions", json={"messages": MESSAGES, "guided_regex": "a+"})
    assert backend.reads[0].body["guided_regex"] == "a+"
