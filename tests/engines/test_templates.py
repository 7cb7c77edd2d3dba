"""The gateway's token ids against those of the whole templated text, for each family of templates."""

import functools
import random
import re
from datetime import date, datetime

import pytest
from transformers.utils import chat_template_utils

from gateway.core.compiler import Compiler
from gateway.core.decision import Decision, Item, Option, Question, ScoringOverrides
from gateway.core.errors import ConfigurationError
from gateway.core.model_info import ModelInfo
from gateway.core.plan import Plan
from gateway.core.reads import Reading, Row, Write, flatten
from gateway.engines.embedded.template import render_probes
from gateway.engines.families import GENERIC
from gateway.engines.templates.dates import PINNED_DAY, pin_dates
from gateway.engines.templates.learn import learn_chat_templates
from gateway.engines.tokenizer import PlainTokenizer
from tests.support.chat_templates import FAMILIES, SMOLLM2, TEMPLATES, Templated, definition, family

# What must follow the template's own prompt before an answer can begin.
BEFORE_THE_ANSWER = {
    "gpt-oss": "<|channel|>final<|message|>",
    "qwen3-thinking": "\n</think>\n\n",
    "r1-distill": "\n</think>\n\n",
    "olmo3-think": "\n\n</think>\n\n",
}
SPACED = ("mistral-sentencepiece", "mistral-in-text")
PIECES = [
    *"\n\n  \t.!?\"'-:,{}",
    "Text",
    "refund",
    "naïve",
    "退款",
    "。",
    "🙂",
    "12345",
    "e\u0301",
    "\r\n",
    "'s",
]

CHOICE = Question("choice", "Which team?", (Option("billing", "Money."), Option("card"), Option("card fee")))
NOUL = Question("noul", "Is it urgent?", (Option("yes"), Option("no")))
SCORE = Question("score", "How angry?", (Option("calm"), Option("upset"), Option("furious")))


@pytest.fixture
def clock(monkeypatch):
    """Sets the day that templates see."""

    def set_to(day):
        class Stopped(datetime):
            @classmethod
            def now(cls):
                return cls(day.year, day.month, day.day)

        monkeypatch.setattr(chat_template_utils, "datetime", Stopped)

    set_to(PINNED_DAY)
    return set_to


def model_of(templated, version=2, today=PINNED_DAY):
    tokenizer = plain(templated.definition)
    chat_templates = learn_chat_templates(render_probes(templated), tokenizer, version, today)
    return ModelInfo("m", "m", "ar", GENERIC, tokenizer, chat_templates, version, 10**6, thinks=True)


@functools.cache
def plain(tokenizer_json):
    return PlainTokenizer("test", tokenizer_json)


def run(model, decision, written=()):
    """Every step that the decision takes, and its answers."""
    flow = Plan(decision, Compiler(model, model.prompt_version), 1000).run()
    taken, readings = [], None
    while True:
        try:
            steps = flow.send(readings)
        except StopIteration as finished:
            return taken, finished.value
        taken += steps
        readings = [
            Reading(1, written=written)
            if isinstance(step, Write)
            else Reading(1, (Row(dict.fromkeys(step.candidates, -1.0)),))
            for step in steps
        ]


def message_in(text, model, head=None):
    """The user's message in a decoded prompt."""
    chat_template, decode = model.chat_template, model.tokenizer.decode
    start = decode(head or chat_template.head) + chat_template.lead
    assert text.startswith(start)
    return text[len(start) : text.rindex(chat_template.trail + decode(chat_template.tail[:1]))]


def random_decision(rng):
    def text():
        return "".join(rng.choices(PIECES, k=rng.randrange(6)))

    def asked(question):
        return question._replace(instructions=text() + "Which" + text())

    return Decision(
        rng.choice([text(), "{" + text() + "}"]),
        (Item(0, asked(CHOICE)), Item(1, asked(NOUL)), Item(2, asked(NOUL), depends_on=(0, 1))),
        rng.choice([None, text() + "Note" + text()]),
        overrides=ScoringOverrides(
            rng.choice(["name", "label"]), rng.choice(["state_first", "options_first"])
        ),
    )


def whole_text_ids(name, model, read):
    text = model.tokenizer.decode(tuple(flatten(read.prompt)))
    opener = re.search(r' ?The best option is ".*$', text)
    reply = BEFORE_THE_ANSWER.get(name, "") + (
        (" " * (name in SPACED) + opener[0].lstrip()) if opener else ""
    )
    return family(name).ids(message_in(text, model), reply)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_ids_are_those_of_the_whole_text(name, clock):
    model, rng = model_of(family(name)), random.Random(0)
    compared = 0
    while compared < 80:
        decision = random_decision(rng)
        for read in run(model, decision)[0]:
            text = model.tokenizer.decode(tuple(flatten(read.prompt)))
            assert decision.state in text
            # The tokenizer.json that transformers makes of it merges runs of spaces in another order.
            if name != "mistral-sentencepiece" or "  " not in text:
                assert flatten(read.prompt) == whole_text_ids(name, model, read)
                compared += 1


@pytest.mark.parametrize("name", ["chatml", "mistral-sentencepiece", "qwen3-thinking", "gpt-oss"])
def test_the_first_versions_ids_were_not(name, clock):
    model = model_of(family(name), version=1)
    [read], _ = run(model, Decision("Help!", (Item(0, NOUL),)))
    assert flatten(read.prompt) != whole_text_ids(name, model, read)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize(("question", "labels"), [(CHOICE, "ABC"), (NOUL, ["yes", "no"]), (SCORE, "123")])
def test_a_label_is_the_last_id_of_the_whole_reply(name, question, labels, clock):
    model = model_of(family(name))
    decision = Decision("Help!", (Item(0, question),), overrides=ScoringOverrides("label", variants=False))
    [read], _ = run(model, decision)
    message = message_in(model.tokenizer.decode(tuple(flatten(read.prompt))), model)
    for label, token in zip(labels, read.candidates, strict=True):
        reply = BEFORE_THE_ANSWER.get(name, "") + " " * (name in SPACED) + label
        assert [*flatten(read.prompt), token] == family(name).ids(message, reply)


@pytest.mark.parametrize(
    ("name", "opens", "closes"),
    [
        ("smollm3", "<think>\n", "</think>\n"),
        ("qwen3", "<think>\n", "</think>\n\n"),
        ("qwen3.5", "", "</think>\n\n"),
        ("gemma4", "<|channel>thought\n", "<channel|>"),
        ("qwen3-thinking", "", "</think>\n\n"),
        ("r1-distill", "", "</think>\n\n"),
        ("olmo3-think", "", "</think>\n\n"),
        ("gpt-oss", "<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ],
)
def test_a_thought_is_written_with_thinking_on(name, opens, closes, clock):
    model = model_of(family(name))
    tokenizer = model.tokenizer
    written = tokenizer.encode_template(f"It is late{closes}Yes")
    (write, read), [answer] = run(model, Decision("Help!", (Item(0, NOUL),), think=50), written)
    prompt = tokenizer.decode(tuple(flatten(write.prompt)))
    message = message_in(prompt, model, model.chat_template.thinking.head)
    assert flatten(write.prompt) == family(name).ids(message, opens, thinking=True)
    ending = "\n" if closes.startswith("</think>") else ""
    assert tokenizer.decode(tuple(flatten(read.prompt))) == f"{prompt}It is late{ending}{closes}"
    assert (answer.thought.text, answer.thought.closed) == ("It is late", True)


@pytest.mark.parametrize("name", ["smollm3", "llama3.2", "gpt-oss"])
def test_a_dated_template_gives_one_prompt_on_any_day(name, clock):
    chat_templates = []
    for day in (date(2026, 5, 9), date(2026, 12, 31), date(2031, 2, 10)):
        clock(day)
        chat_templates.append(model_of(family(name), today=day).chat_templates)
    assert len({each[1] for each in chat_templates}) == 3
    assert len({each[2] for each in chat_templates}) == 1


def test_only_recent_dates_are_pinned():
    text = "Cutoff: 26 Jul 2024, 2026-01-04. Today is Thursday, December 24, 2026; yesterday was 2026-12-23. 2026-99-99"
    assert pin_dates(text, date(2026, 12, 26)) == (
        "Cutoff: 26 Jul 2024, 2026-01-04. Today is Friday, May 15, 2026; yesterday was 2026-05-14. 2026-99-99"
    )


def test_a_thought_that_cannot_be_closed_is_refused():
    template = (
        "{{ messages[0].content }}<|im_end|>{% if add_generation_prompt %}<|begin_of_thought|>{% endif %}"
    )
    templated = Templated(definition(SMOLLM2), template)
    with pytest.raises(ConfigurationError, match=r"inside a thought \(<\|begin_of_thought\|>\)"):
        model_of(templated)
    assert list(model_of(templated, version=1).chat_templates) == [1]


def test_no_published_template_is_read_inside_a_thought():
    base = Templated(definition(SMOLLM2), "", "<think>", "</think>", "<|channel>", "<channel|>")
    checked = 0
    for path in sorted(TEMPLATES.glob("*.jinja")):
        base.full.chat_template = path.read_text()
        try:
            base.ids("alpha", "")
        except Exception:
            # It wants a picture, or content in parts.
            continue
        if "training" in path.name or "alpha" not in base.full.decode(base.ids("alpha", "")):
            continue
        model = model_of(base)
        tail = model.tokenizer.decode(model.chat_template.tail)
        assert tail.rfind("<think>") <= tail.rfind("</think>"), path.name
        assert not tail.endswith("assistant"), path.name
        checked += 1
    assert checked > 100
