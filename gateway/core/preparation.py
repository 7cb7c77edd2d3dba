"""How each question of a decision is to be read, and at what cost. None of it depends on the state."""

from dataclasses import replace
from typing import NamedTuple

from gateway.core.compiler import Compiler, weight_of
from gateway.core.decision import Decision, Item, Question, Sampling, ScoringConfig, Task
from gateway.core.errors import InvalidRequestError
from gateway.core.features import draws_noise
from gateway.core.layers.generations import generations_of
from gateway.core.layers.orders import Order, canonical_order, orders_of, reorder
from gateway.core.layers.tournament import group_count, group_size

_ONE_DRAW = Sampling()
_LINK_BYTES = 200


class Entry(NamedTuple):
    task: Task
    order: Order


class Prepared(NamedTuple):
    entries: tuple[Entry, ...]
    generations: tuple[tuple[int, ...], ...]
    most_reads: int
    sampling: Sampling
    joint: bool
    # Some question needs several orders, a prior or a tournament.
    layered: bool


def prepare(decision: Decision, compiler: Compiler, max_reads: int) -> Prepared:
    manner = (decision.overrides, decision.joint, decision.sequential, decision.think, decision.sampling)
    beside = (bool(decision.context), bool(decision.media), len(decision.settled))
    key = (decision.items, manner, beside, max_reads)

    def make() -> tuple[Prepared, int]:
        weight = sum(weight_of(item.question) + len(str(item.key)) for item in decision.items)
        weight += sum(_LINK_BYTES * (len(item.depends_on) + len(item.ask_if)) for item in decision.items)
        return _Preparer(decision, compiler).prepare(max_reads), weight

    return compiler.memo.get(key, make)


class _Preparer:
    def __init__(self, decision: Decision, compiler: Compiler) -> None:
        self._decision = decision
        self._compiler = compiler
        self._model = compiler.model
        self._sampling = (draws_noise(self._model) and decision.sampling) or _ONE_DRAW
        self._joint = decision.joint and self._model.canvas is not None

    def prepare(self, max_reads: int) -> Prepared:
        decision = self._decision
        entries, most_reads = [], 0
        for item in decision.items:
            entries.append(self._enter(item))
            if len(entries) > len(decision.settled):
                most_reads += self._most_reads(entries[-1].task)
            if most_reads > max_reads:
                raise InvalidRequestError(
                    ("samples" if decision.sampling and decision.sampling.count > 1 else "questions",),
                    f"this request could take {most_reads} reads or more, and the cap is {max_reads}. "
                    "Send fewer questions, options, orders or samples.",
                    "too_many_reads",
                )
        tasks = [entry.task for entry in entries]
        layered = any(
            task.scoring.orders > 1 or task.scoring.prior or group_count(task) > 1 for task in tasks
        )
        return Prepared(
            tuple(entries),
            tuple(generations_of(decision.items)),
            most_reads,
            self._sampling,
            self._joint,
            layered,
        )

    def _enter(self, item: Item) -> Entry:
        decision = self._decision
        order = canonical_order(item.question)
        question = reorder(item.question, order) if item.question.kind == "choice" else item.question
        scoring = item.scoring or self._model.family.scoring_for(question, decision.overrides)
        if scoring.method == "name" and not self._reads_names(question, scoring):
            scoring = replace(scoring, method="label")
        # No state is blank beside a picture, and a thought about nothing is no baseline.
        if scoring.prior and (decision.media or decision.think):
            scoring = replace(scoring, prior=0.0)
        size = group_size(self._compiler.for_scoring(scoring), question, scoring)
        return Entry(Task(question, scoring, None, bool(item.scoring), size), order)

    def _reads_names(self, question: Question, scoring: ScoringConfig) -> bool:
        compiler = self._compiler.for_scoring(scoring)
        if self._model.canvas or question.kind == "noul" or len(question.options) == 1:
            return False
        if compiler.trie(question, scoring.variants) is None:
            return False
        return not self._decision.media or (
            compiler.chat_template.takes_prefill and compiler.prefills(question, scoring) is not None
        )

    def _most_reads(self, task: Task) -> int:
        if len(task.question.options) == 1:
            return 0
        groups = group_count(task)
        prompts = groups + 1 if groups > 1 else 1
        if task.scoring.orders > 1:
            prompts *= task.scoring.orders if self._joint else len(orders_of(task))
        if task.scoring.prior:
            prompts *= 1 + len(self._compiler.templates.blank_states)
        compiler = self._compiler.for_scoring(task.scoring)
        trie = compiler.trie(task.question, task.scoring.variants) if task.scoring.method == "name" else None
        asked = self._decision.sampling or _ONE_DRAW
        draws = asked.count if asked.entropy_threshold is None else self._sampling.count
        return prompts * ((len(trie.forks) if trie else 1) * draws + bool(self._decision.think))
