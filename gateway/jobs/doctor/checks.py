"""Questions so easy that a wrong answer points at the deployment, or at a model too small to use."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from time import perf_counter

from gateway.core.decision import Decision, Estimate, Item, Option, Question
from gateway.core.errors import BackendError
from gateway.core.model_info import ModelInfo
from gateway.engines.base import Call, Engine
from gateway.engines.vllm.cut_canvases import WHOLE_CANVASES, gaps_in_a_crowd
from gateway.models.served import ServedModel

_STATE = (
    "Anna ordered a red bicycle from a shop in Paris. It came by truck on Monday, with a broken wheel. "
    "She is furious, and wants her money back."
)
_LEAST_RIGHT = 10
_LOW_MASS = 0.05
# Batching on a GPU moves a probability by a few hundredths.
_NOISE = 0.1
# In mean logprob. Two reads in bfloat16 can each be off by 0.2, and a cut row is off by about 1.
_CUT = 0.5


def _choice(instructions: str, *names: str) -> Question:
    return Question("choice", instructions, tuple(map(Option, names)))


def _noul(instructions: str) -> Question:
    return Question("noul", instructions, (Option("yes"), Option("no")))


def _score(instructions: str, *levels: str) -> Question:
    return Question("score", instructions, tuple(map(Option, levels)))


# The right answers stand at different places, so that a bias for one place can't pass.
CASES = [
    (_choice("What did Anna order?", "bicycle", "apple", "lamp"), "bicycle"),
    (_noul("Was the wheel broken?"), "yes"),
    (_score("How does Anna feel?", "happy", "calm", "angry"), "angry"),
    (_choice("What colour is the bicycle?", "blue", "green", "red"), "red"),
    (_choice("Where is the shop?", "Paris", "Rome", "Tokyo"), "Paris"),
    (_choice("On which day did it come?", "Friday", "Monday", "Sunday"), "Monday"),
    (_choice("How did it come?", "plane", "ship", "truck"), "truck"),
    (_noul("Is Anna happy?"), "no"),
    (_noul("Does Anna want her money back?"), "yes"),
    (_noul("Did Anna order a piano?"), "no"),
    (_score("In what condition did it arrive?", "broken", "good", "perfect"), "broken"),
    (_choice("Who placed the order?", "Anna", "Mark", "Zoe"), "Anna"),
]


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str
    fix: str = "Check the model and its chat template, or serve a larger one."


async def run_checks(served: ServedModel) -> AsyncIterator[Check]:
    # First, because a cut canvas can spoil any of the other checks.
    if served.has_canvas and (supervisor := served.supervisor) and supervisor.session:
        yield await check_whole_canvases(supervisor.engine, supervisor.session.model)
    alone: list[Estimate] = []
    for question, right in CASES[:3]:
        (answer,), seconds = await _ask(served, [question])
        alone.append(answer)
        picked = question.options[answer.best].name
        detail = f"{question.instructions} {picked} ({max(answer.probabilities):.0%}), {seconds:.2f} s"
        yield Check(
            question.kind, picked == right, detail if picked == right else f"{detail}; expected {right}"
        )

    questions = [question for question, _ in CASES]
    together, seconds = await _ask(served, questions)
    yield _count_right("twelve at once", together, seconds)
    gap = max(
        abs(one - other)
        for single, batched in zip(alone, together, strict=False)
        for one, other in zip(single.probabilities, batched.probabilities, strict=True)
    )
    yield Check(
        "independence",
        gap <= _NOISE,
        f"other questions moved an answer by {gap:.4f}",
        "With vLLM, try VLLM_BATCH_INVARIANT=1, or --scores top-k if it speculates. "
        "With llama-server, try --no-cache-prompt, or a file with more bits.",
    )
    if masses := [answer.label_mass for answer in together if answer.label_mass is not None]:
        mean = sum(masses) / len(masses)
        fix = "The model wants to write something else first. Check that its template turns thinking off."
        yield Check("label mass", mean >= _LOW_MASS, f"{mean:.2f} on average", fix)
    if served.has_canvas:
        yield _count_right("twelve, joint", *await _ask(served, questions, joint=True))


async def check_whole_canvases(engine: Engine, model: ModelInfo) -> Check:
    name, words = "whole canvases", model.tokenizer.encode(_STATE)
    try:
        gaps = await gaps_in_a_crowd(engine, model, words)
    except BackendError as fault:
        # Where a canvas's fixed tokens are echoed, the engine itself notices a cut.
        return Check(name, False, fault.message, WHOLE_CANVASES)
    cut = sum(gap > _CUT for gap in gaps)
    detail = f"{cut} of {len(gaps)} reads changed in a crowd; the largest gap in logprob is {max(gaps):.4f}"
    return Check(name, not cut, detail, WHOLE_CANVASES)


def _count_right(name: str, answers: list[Estimate], seconds: float) -> Check:
    right = sum(
        question.options[answer.best].name == wanted
        for (question, wanted), answer in zip(CASES, answers, strict=True)
    )
    return Check(name, right >= _LEAST_RIGHT, f"{right} of {len(CASES)} right, {seconds:.2f} s")


async def _ask(
    served: ServedModel, questions: list[Question], joint: bool = False
) -> tuple[list[Estimate], float]:
    started = perf_counter()
    items = tuple(Item(index, question) for index, question in enumerate(questions))
    outcome = await served.answer(Decision(_STATE, items, joint=joint), Call(session="doctor"))
    return [answer for answer in outcome.answers if isinstance(answer, Estimate)], perf_counter() - started
