"""Someone who labels the doubtful rows of made-up traffic, and fits again and again until a test passes."""

from dataclasses import replace

import numpy

from gateway.learn.active.choosing import ranked
from gateway.learn.active.student import Student
from gateway.learn.dataset import Dataset
from gateway.learn.repeated_tests import share_for
from gateway.learners.learner import TrainingSet
from gateway.policy.states import StateShape
from tests.support.simulation import QUESTION

# In a round, as `label` mixes them.
_CHOSEN, _ORDINARY = 20, 5


def labelled_actively(traffic, chance, at_first):
    """Gives a function of the number of random labels. Each call first labels another round of rows that teach."""
    pool, reserved, ordinary = (
        [cases[at] for at in chance.permutation(count)]
        for count in (1500, 2000, 300)
        for cases in [traffic.sample(chance, count).cases]
    )
    teaching, vectors = [], traffic.encode([case.state for case in pool])

    def teach():
        labels, states = (
            numpy.array([case.label for case in teaching], int),
            [case.state for case in teaching],
        )
        rows = TrainingSet(QUESTION, states, labels, numpy.arange(len(states)))
        student = Student(rows, traffic.encode(states) if states else vectors[:0], traffic)
        rest = [at for at, case in enumerate(pool) if case.state not in states]
        order = ranked(student.guess(vectors[rest]), vectors[rest], student.vectors, False, [])
        chosen = [pool[rest[at]] for at in order[:_CHOSEN]]
        drawn = [ordinary.pop() for _ in range(_ORDINARY)]
        drawn = [case._replace(example=replace(case.example, is_ordinary=True)) for case in drawn]
        teaching.extend(case._replace(random=False) for case in (*chosen, *drawn))

    def dataset(random):
        teach()
        while len(teaching) < at_first:
            teach()
        cases = sorted([*teaching, *reserved[:random]], key=lambda case: case.fingerprint)
        return Dataset("q", QUESTION, cases, StateShape(("text",)), are_draws_reserved=True)

    return dataset


async def until_it_passes(traffic, seed, max_error, random_labels, share=share_for, fresh_rows=2000):
    chance = numpy.random.default_rng(seed)
    dataset = labelled_actively(traffic, chance, 100)
    for earlier, random in enumerate(random_labels):
        fitted = await traffic.fit(dataset(random), max_error=max_error, share_of_chance=share(earlier))
        if fitted.policy.is_certified:
            break
    return traffic.truth(fitted, chance, fresh_rows)
