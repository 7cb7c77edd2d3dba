"""The numbers, against models whose right answers are known."""

import math
import random

import pytest

from gateway.core.compiler import Compiler
from gateway.core.decision import Decision, Estimate, Item, Option, Question, ScoringConfig, ScoringOverrides
from gateway.core.model_info import ChatTemplate, ModelInfo
from gateway.core.plan import Plan
from gateway.core.reads import Reading, Row, flatten
from gateway.dialects.shared.confidence import choice_confidence, score_confidence
from gateway.engines.families import GENERIC
from gateway.engines.tokenizer import PlainTokenizer
from tests.support.standin import tokenizer_folder

TOKENIZER = PlainTokenizer.load(str(tokenizer_folder()))
COMPILER = Compiler(
    ModelInfo("m", "m", "ar", GENERIC, TOKENIZER, {2: ChatTemplate((10,), "", (11,), 11)}, 2, 10**6), 2
)


def choice_of(*names):
    return Question("choice", "Which?", tuple(map(Option, names)))


def run(question, weight, *, scoring=None, state="STATE", **overrides):
    """`weight(prompt, token)`, both as text, is the model. Returns the estimate and the prompts read."""
    plan = Plan(
        Decision(state, (Item("q", question, scoring=scoring),), overrides=ScoringOverrides(**overrides)),
        COMPILER,
        10**6,
    )
    flow, readings, seen = plan.run(), None, []
    while True:
        try:
            reads = flow.send(readings)
        except StopIteration as finished:
            assert len(seen) <= plan.most_reads
            return finished.value[0], seen
        readings = []
        for read in reads:
            seen.append(TOKENIZER.decode(tuple(flatten(read.prompt))))
            row = {token: math.log(weight(seen[-1], TOKENIZER.decode((token,)))) for token in read.candidates}
            readings.append(Reading(1, (Row(row),)))


def labelled(prompt, label):
    return next(line[len(label) + 2 :] for line in prompt.splitlines() if line.startswith(f"{label}. "))


def test_a_name_is_the_product_of_its_forks():
    def weight(prompt, token):
        reply = prompt.rpartition("<|im_end|>")[2].partition('"')[2]
        return {"": {"card": 0.3, "other": 0.1}, "card": {'"': 0.1, "_": 0.4}}[reply][token]

    estimate, seen = run(choice_of("other", "card_fee", "card"), weight, variants=False)
    assert estimate.probabilities == pytest.approx((0.25, 0.75 * 0.8, 0.75 * 0.2))
    assert estimate.label_mass == pytest.approx(0.4)
    assert len(seen) == 2


def test_spellings_count_together():
    weights = {"yes": 0.1, " Yes": 0.2, "Yes": 0.3, "no": 0.2}
    question = Question("noul", "So?", (Option("yes"), Option("no")))
    assert run(question, lambda _, token: weights.get(token, 1e-30))[0].probabilities[0] == pytest.approx(
        0.75
    )
    plain, _ = run(question, lambda _, token: weights[token], variants=False)
    assert plain.probabilities[0] == pytest.approx(1 / 3)

    weights = {"cat": 0.1, "Cat": 0.5, "dog": 0.2}
    by_name, _ = run(choice_of("cat", "dog"), lambda _, token: weights.get(token, 1e-30))
    assert by_name.probabilities == pytest.approx((0.75, 0.25))


@pytest.mark.parametrize("names", [("same", "same"), ("a" * 81, "b"), ("", "b")])
def test_names_that_cannot_be_told_apart_use_labels(names):
    assert run(Question("score", "?", tuple(map(Option, names))), lambda *_: 0.1)[0].method == "label"


@pytest.mark.parametrize("count", [27, 77, 255])
def test_heats_recover_a_consistent_models_odds(count):
    names = [f"n{index}" for index in range(count)]
    worth = dict(zip(names, random.Random(count).sample(range(1, 1000), count), strict=True))
    estimate, _ = run(
        choice_of(*names),
        lambda prompt, label: worth[labelled(prompt, label)] / 1e5,
        method="label",
        variants=False,
    )
    assert estimate.method == "label+heats"
    assert estimate.probabilities == pytest.approx([worth[name] / sum(worth.values()) for name in names])


def test_rotations_cancel_a_bias_for_the_first_place():
    def weight(prompt, label):
        return 0.8 if label in ("A", "1") else 0.1

    question = choice_of("a", "b", "c")
    assert run(question, weight, method="label", variants=False)[0].probabilities == pytest.approx(
        (0.8, 0.1, 0.1)
    )
    averaged, seen = run(question, weight, method="label", variants=False, orders=5)
    assert averaged.probabilities == pytest.approx([1 / 3] * 3) and len(seen) == 3
    scale, _ = run(Question("score", "?", question.options), weight, method="label", variants=False, orders=2)
    assert scale.probabilities == pytest.approx((0.45, 0.1, 0.45))


def test_orders_map_back_to_their_options():
    worth = {"a": 0.5, "b": 0.3, "c": 0.15, "d": 0.05}
    estimate, _ = run(
        choice_of(*"cadb"),
        lambda prompt, label: worth[labelled(prompt, label)],
        method="label",
        variants=False,
        orders=3,
    )
    assert estimate.probabilities == pytest.approx([worth[name] for name in "cadb"])


@pytest.mark.parametrize(("strength", "cat"), [(0, 0.5), (0.5, 1 / 3), (1, 0.2)])
def test_the_blank_state_is_divided_out(strength, cat):
    def weight(prompt, token):
        return 0.4 if "STATE" in prompt or token == "cat" else 0.1

    estimate, _ = run(choice_of("cat", "dog"), weight, variants=False, prior=strength)
    assert estimate.probabilities[0] == pytest.approx(cat)


@pytest.mark.parametrize("prior", [0, 1])
def test_pruning_moves_no_probability_past_its_bound(prior):
    saved = 0
    for seed in range(20):
        chance = random.Random(seed)
        words = ["card", "fee", "order", "refund", "account", "red", "blue"]
        question = choice_of(
            *sorted({"_".join(chance.choices(words, k=chance.randint(1, 4))) for _ in range(50)})
        )

        def weight(prompt, token, seed=seed):
            return math.exp(-18 * random.Random(f"{seed}{prompt}{token}").random())

        layout = GENERIC.scoring_for(question, ScoringOverrides()).layout
        exact, every = run(question, weight, scoring=ScoringConfig("name", layout, prior=prior))
        pruned, some = run(question, weight, prior=prior)
        assert pruned.probabilities == pytest.approx(exact.probabilities, abs=0.001)
        saved += len(every) - len(some)
    assert saved > 100


def test_a_long_list_comes_before_the_state():
    for count, first in ((5, False), (40, True)):
        _, seen = run(choice_of(*(f"n{index}" for index in range(count))), lambda *_: 0.01)
        assert (seen[0].index("n3") < seen[0].index("STATE")) == first


def test_a_tie_is_not_settled_by_the_listing():
    for names in (("cat", "dog"), ("dog", "cat")):
        assert names[run(choice_of(*names), lambda *_: 0.1, variants=False)[0].best] == "cat"


@pytest.mark.parametrize(
    ("probabilities", "as_choice", "as_score"),
    [
        ((0.7, 0.2, 0.1), 0.55, 0.4),
        ((0.1, 0.2, 0.6, 0.1), 0.4667, 0.5),
        ((0.6, 0, 0, 0.4), 0.4667, 0),
        ((0.5, 0.5), 0, 0),
    ],
)
def test_confidence(probabilities, as_choice, as_score):
    estimate = Estimate(probabilities, None, "label")
    assert choice_confidence(estimate) == pytest.approx(as_choice, abs=1e-4)
    assert score_confidence(estimate) == pytest.approx(as_score, abs=1e-4)
