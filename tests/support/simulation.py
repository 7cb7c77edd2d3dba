"""The whole procedure of `fit` on made-up traffic whose true error can be counted.

Only the encoder and the language models are made up. The split, the learner, the plan and the test are the product's.
"""

import functools
import string
from dataclasses import replace
from typing import NamedTuple

import numpy
from scipy.special import softmax

from gateway.core.decision import Estimate, Option, Outcome, Question, ScoringConfig
from gateway.jobs.evaluation.examples import Example
from gateway.learn.dataset import Case, Dataset
from gateway.learn.methods import Member
from gateway.learn.options import FitOptions
from gateway.learn.procedure import QuestionFit
from gateway.learn.reading import ModelReader
from gateway.learn.reporter import Reporter
from gateway.learners.head import Head
from gateway.policy.pins import EncoderPin
from gateway.policy.policy import HEAD
from gateway.policy.routing import route, screen
from gateway.policy.states import StateShape

KINDS = ("clean", "repeated", "templated", "noisy")
QUESTION = Question("choice", None, tuple(map(Option, "abc")))
QUIET = Reporter(False)
COSTS = {"fast": 1.0, "strong": 10.0}
_SHAPE = StateShape(("text",))
_DIMENSIONS = 8
# How far apart each sees the options, in standard deviations of its noise. They share most of that noise.
_SKILLS = {HEAD: 1.9, "fast": 2.1, "strong": 2.4}
_SHARED_NOISE = 0.9


class Truth(NamedTuple):
    # None if nothing is automated.
    error: float | None
    automated: float
    cost: float
    # For each bound on one option, precision first: the true share that is missed. None where no row counts.
    option_risks: tuple[float | None, ...] = ()


class Traffic:
    """A population of rows, each with its true chance of each label. It is also their encoder."""

    pin = EncoderPin(source="made-up", revision=None, sha256="", window=8, pooling="mean")
    checkpoint = None

    def __init__(self, kind, size):
        chance = numpy.random.default_rng(KINDS.index(kind))
        letters = numpy.array(list(string.ascii_lowercase))[chance.integers(26, size=(size, 4, 6))]
        states = [" ".join(map("".join, words)) for words in letters]
        skills = numpy.array(list(_SKILLS.values()))
        covariance = _SHARED_NOISE + (1 - _SHARED_NOISE) * numpy.eye(len(skills))
        views = chance.multivariate_normal(0 * skills, covariance, (size, 3))
        views += numpy.eye(3)[chance.integers(3, size=size)][..., None] * skills
        self.chances = softmax(views @ numpy.linalg.solve(covariance, skills), axis=1)
        vectors = numpy.hstack([views[..., 0], chance.normal(size=(size, _DIMENSIONS - 3))])
        if kind == "noisy":
            self.chances = 0.96 * self.chances + 0.04 * (1 - self.chances) / 2
        if kind in ("repeated", "templated"):
            self._repeat(states, views, vectors, kind == "templated", chance)
        self.row_of = {state: row for row, state in enumerate(states)}
        self.vectors = (vectors / numpy.linalg.norm(vectors, axis=1, keepdims=True)).astype(numpy.float32)
        # The models overstate their certainty.
        self.reads = {name: softmax(3 * views[..., at], axis=1).tolist() for at, name in enumerate(_SKILLS)}
        self.cases = [Case.of(Example(0, {"state": state}, {}), _SHAPE, 0, True) for state in states]

    def _repeat(self, states, views, vectors, with_numbers, chance):
        """Messages that look plain to every model. One is a fifth of the traffic, and has its label 55% of the time.

        A second is a tenth, and has it 98% of the time. Twenty more are each too rare for their errors to be clear.
        """
        start = 0
        for share, right in [
            (0.2, 0.55),
            (0.1, 0.98),
            *((0.005, one) for one in numpy.linspace(0.75, 1, 20)),
        ]:
            rows, label = range(start, start := start + int(share * len(states))), chance.integers(3)
            views[rows] = 3 * numpy.eye(3)[label][:, None]
            vectors[rows] = numpy.append(views[rows[0], :, 0], chance.normal(size=_DIMENSIONS - 3))
            self.chances[rows] = right * numpy.eye(3)[label] + (1 - right) * numpy.eye(3)[label - 1]
            text = states[rows[0]]
            for row in rows:
                states[row] = f"{text} {row}" if with_numbers else text
            if with_numbers:
                vectors[rows] += chance.normal(0, 0.2, (len(rows), _DIMENSIONS))
                views[rows] += chance.normal(0, 0.2, views[rows].shape)

    def encode(self, texts):
        named = numpy.eye(3, self.vectors.shape[1], dtype=numpy.float32)
        return numpy.stack(
            [self.vectors[self.row_of[text]] if len(text) > 1 else named["abc".index(text)] for text in texts]
        )

    def read(self, model, state):
        return Estimate(tuple(self.reads[model][self.row_of[state]]), None, "made-up")

    def sample(self, chance, count):
        rows = chance.integers(len(self.cases), size=count)
        labels = (chance.random((count, 1)) > self.chances[rows].cumsum(1)[:, :2]).sum(1).tolist()
        cases = [self.cases[row]._replace(label=label) for row, label in zip(rows, labels, strict=True)]
        return Dataset("q", QUESTION, sorted(cases, key=lambda case: case.fingerprint), _SHAPE)

    async def fit(self, dataset, models=(), **options):
        """With two models it is a cascade. With one, a method is chosen."""
        options = FitOptions(
            **{"methods": ["head-first"] if models else ["head"], "progress": False} | options,
            # The states' words mean nothing.
            learners=["logistic"],
        )
        is_cascade = len(models) > 1
        members = [
            Member(name, ModelReader(_Model(self, name), dataset, QUIET, 64), [ScoringConfig()], COSTS[name])
            for name in models
        ]
        return await QuestionFit(dataset, options, members, self, QUIET, 0.8 if is_cascade else None).run()

    def truth(self, fitted, chance, count, failed=()):
        """On fresh rows, routed as a server would. Each row's chance of an error is known, so few are enough."""
        policy, rows = fitted.policy, chance.integers(len(self.cases), size=count).tolist()
        states = list(dict.fromkeys(self.cases[row].state for row in rows))
        heads = {}
        if fitted.head:
            heads = dict(zip(states, Head(fitted.head, QUESTION, self).answer(states), strict=True))

        @functools.cache
        def served(state):
            answers, circumstances = {}, screen(policy, state)[1]._replace(failed=dict.fromkeys(failed, ""))
            while (stage := (verdict := route(policy, answers, circumstances)).stage).model not in answers:
                read = heads[state] if stage.model == HEAD else self.read(stage.model, state)
                answers[stage.model] = stage.adjust(read, range(3), answers.get(HEAD))
            return verdict.automated, answers[stage.model].best, sum(COSTS.get(name, 0) for name in answers)

        automated, answers, costs = map(
            numpy.array, zip(*(served(self.cases[row].state) for row in rows), strict=True)
        )
        errors = 1 - self.chances[rows, answers][automated]

        def true_share(risk):
            chances, is_answered = self.chances[rows, risk.option], answers == risk.option
            if risk.measure == "recall":
                return float(chances[automated & ~is_answered].sum() / chances.sum())
            counted = chances[automated & is_answered]
            return float(1 - counted.mean()) if len(counted) else None

        return Truth(
            float(errors.mean()) if len(errors) else None,
            float(automated.mean()),
            float(costs.mean()),
            tuple(
                true_share(risk)
                for risk in sorted(
                    (one.risk for one in policy.option_thresholds), key=lambda risk: risk.measure
                )
            ),
        )


class _Model(NamedTuple):
    traffic: Traffic
    name: str

    async def answer(self, decision, call):
        return Outcome(
            self.name, "", tuple(self.traffic.read(self.name, decision.state) for _ in decision.items)
        )


async def simulate(traffic, seed, models, rows, fresh_rows, option_risks=(), **options):
    chance = numpy.random.default_rng(seed)
    return traffic.truth(
        await traffic.fit(
            replace(traffic.sample(chance, rows), option_risks=option_risks), models, **options
        ),
        chance,
        fresh_rows,
    )
