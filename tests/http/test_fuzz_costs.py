"""Small bodies that could cause far more work than their size. benchmarks/limits.py has their timings."""

import gc

import pytest
from pydantic import ValidationError

from benchmarks import shapes
from gateway.core.decision import Decision, Outcome
from gateway.core.reads import Media
from gateway.dialects.openai.structured.schema import SchemaReader
from gateway.dialects.systemone.models import SystemOneRequest
from gateway.engines.tokenizer import PlainTokenizer
from gateway.http import app  # noqa: F401 (its routes name the bodies)
from gateway.http.context import RequestContext
from gateway.http.openapi.operations import BODIES
from gateway.http.routes.record_bodies import LabelItemRequest
from gateway.models import workload
from tests.support.requests import PNG_URL, noul, post, refusal
from tests.support.serving import stack, wait_until
from tests.support.standin import tokenizer_folder

BOUNDED = ("questions", "ask_if", "labels")
MANY = dict.fromkeys(map(str, range(1000)))


def send(client, sent):
    return client.post(sent.path, content=sent.body, headers=sent.headers)


def collections_in(node, field=None):
    if isinstance(node, dict) and node.get("type") in ("list", "dict"):
        yield field, node
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        if isinstance(child, dict | list) and key != "metadata":
            is_field = isinstance(child, dict) and child.get("type") == "model-field"
            yield from collections_in(child, key if is_field else field)


@pytest.mark.parametrize("model", [body for body in BODIES if body.__name__.endswith("Request")])
def test_every_collection_stops_at_its_first_bad_member(model):
    model.model_rebuild()
    found = list(collections_in(model.__pydantic_core_schema__))
    assert found or model.__name__ in ("NextItemRequest", "ItemRequest", "FinishRequest")
    for field, schema in found:
        member = schema.get("items_schema") or schema["values_schema"]
        # The questions are counted before they are validated, and the next tests have the conditions and labels.
        assert schema.get("fail_fast") or member["type"] == "any" or field in BOUNDED, field


@pytest.mark.parametrize(
    "fields",
    [
        {"images": [0] * 1000},
        {"questions": {"q": noul(criteria={"true": "a", "false": "b", **MANY})}},
        {"questions": {"q": noul(ask_if=MANY)}},
    ],
    ids=["list", "unknown keys", "mapping"],
)
def test_a_thousand_mistakes_make_a_few_errors(fields):
    with pytest.raises(ValidationError) as caught:
        SystemOneRequest.model_validate({"state": "x", "questions": {"q": noul()}} | fields)
    assert caught.value.error_count() <= 3


@pytest.mark.parametrize("wrong", [None, 0.5, [1], ["tag"] * 256, {}])
def test_a_thousand_wrong_labels_make_one_error(wrong):
    with pytest.raises(ValidationError) as caught:
        LabelItemRequest.model_validate(
            {"session": "12345678", "decision_id": "d", "labels": dict.fromkeys(MANY, wrong)}
        )
    assert caught.value.error_count() == 1


def test_an_integer_past_any_float_is_refused(shared):
    _, client = shared()
    assert post(client, state=[-(10**308)]).status_code == 200
    assert "too large" in refusal(post(client, state=[-(10**309)]))


@pytest.mark.parametrize(
    "schema",
    [
        shapes.doubling(5, {"const": "a" * 10**6}),
        shapes.doubling(5, {"const": 1, "x-" + "a" * 10**6: 0}),
        shapes.doubling(5, {"type": "object", "properties": {"a" * 10**6: {"const": 1}}}),
        shapes.doubling(10, {"enum": [0] * 255}),
        shapes.fields(32, {"type": "boolean"}, description="a" * 10**6),
    ],
    ids=["constant", "annotation", "key", "enum", "description"],
)
def test_a_schema_cannot_multiply_its_text(shared, schema):
    assert "expands to too many parts" in refusal(send(shared()[1], shapes.constrained(schema)), 400)


def test_the_largest_plain_schema_is_still_read():
    schema = shapes.fields(400, {"enum": [f"value {index}" for index in range(255)]})
    reader = SchemaReader(400)
    reader.read(schema, ())
    assert len(reader.fields) == 400


@pytest.mark.parametrize(("orders", "in_a_thread"), [(1, False), (10, True)])
def test_many_orders_are_prepared_off_the_event_loop(shared, monkeypatch, orders, in_a_thread):
    compute, seen = workload.compute, set()
    monkeypatch.setattr(
        workload, "compute", lambda work, heavy, **more: seen.add(heavy) or compute(work, heavy=heavy, **more)
    )
    questions = {"q": shapes.choice(10, description=shapes.text(300))}
    assert post(shared()[1], questions, orders=orders, read="label").status_code == 200
    assert seen == {in_a_thread}


def test_a_long_texts_tokens_share_their_integers():
    tokenizer = PlainTokenizer.load(str(tokenizer_folder()))
    tokens = tokenizer.encode(" refund" * 5000)
    assert tokens == tokenizer.encode(" refund") * 5000
    assert tokens[0] > 256
    assert tokens[0] is tokens[-1]


@pytest.mark.parametrize("mode", ["ar", "gemma"])
def test_a_finished_request_is_freed_without_the_collector(mode):
    """The collector counts objects, not bytes, so a cycle would let large requests pile up."""

    def alive():
        return {
            id(one) for one in gc.get_objects() if type(one) in (Decision, Outcome, Media, RequestContext)
        }

    with stack(mode, media=("image",)) as (backend, client):
        # Long enough for the caller's connection to be watched.
        backend.delay = 0.15
        gc.collect()
        before = alive()
        gc.disable()
        try:
            for fields in ({}, {"orders": 2, "prior": 0.5}, {"images": [PNG_URL], "show_prompts": True}):
                assert post(client, **fields).status_code == 200
            assert post(client, {"q": noul("long " * 5000)}).status_code == 400
            wait_until(lambda: alive() <= before, 10)
        finally:
            gc.enable()
