"""Stacks the layers, and takes a decision through its generations of questions."""

from collections.abc import Sequence
from typing import NamedTuple

from gateway.core.compiler import Compiler
from gateway.core.decision import ONLY_OPTION, Decision, Estimate, PromptContext, Skipped, Task
from gateway.core.dependencies import Answers, ancestors, picked, skipped
from gateway.core.features import check_features
from gateway.core.flow import Ask, Flow, gather
from gateway.core.layers.generations import pack
from gateway.core.layers.orders import in_callers_order, over_orders
from gateway.core.layers.prior import without_prior
from gateway.core.layers.tournament import in_tournament
from gateway.core.methods.canvas import line_rows, read_canvas, spare_rows
from gateway.core.methods.label import read_label
from gateway.core.methods.name import read_name
from gateway.core.preparation import prepare
from gateway.core.prompt_builder import PromptBuilder


class _Group(NamedTuple):
    members: tuple[int, ...]
    listed_before: tuple[int, ...] = ()
    listed_after: tuple[int, ...] = ()


class Plan:
    """One decision, checked and costed. `run` does the reading."""

    def __init__(self, decision: Decision, compiler: Compiler, max_reads: int) -> None:
        self._decision = decision
        self._compiler = compiler
        self._model = compiler.model
        self._builders: dict[Compiler, PromptBuilder] = {}
        prepared = prepare(decision, compiler, max_reads)
        self._entries, self._generations, self.most_reads, self._sampling, self._joint, self._layered = (
            prepared
        )
        check_features(decision, self._model)
        self.groups: list[tuple[int, ...]] = []
        self._plain_context = PromptContext(
            decision.state, decision.context, (), decision.media, decision.think, examples=decision.examples
        )
        self._answers: Answers = dict(enumerate(decision.settled))

    def run(self) -> Flow[list[Estimate | Skipped]]:
        ask: Ask = self._read
        if self._layered:
            ask = over_orders(without_prior(in_tournament(ask), self._compiler.templates.blank_states))
        for generation in self._generations:
            groups = self._group([index for index in generation if not self._settle_unread(index)])
            self.groups += [group.members for group in groups]
            for together in ([group] for group in groups) if self._decision.sequential else [groups]:
                results = yield from gather(
                    [
                        ask(
                            self._prompt_context(group),
                            [self._entries[index].task for index in group.members],
                        )
                        for group in together
                    ]
                )
                for group, estimates in zip(together, results, strict=True):
                    for index, estimate in zip(group.members, estimates, strict=True):
                        self._finish(index, estimate)
        return [self._answers[index] for index in range(len(self._entries))]

    def _settle_unread(self, index: int) -> bool:
        """Answers a question that needs no read: a settled one, a skipped one, or one with a single option."""
        if index in self._answers:
            return True
        if (item := self._decision.items[index]).depends_on and (skip := skipped(item, self._answers)):
            self._answers[index] = skip
            return True
        if len(self._entries[index].order) == 1:
            self._finish(index, ONLY_OPTION)
        return index in self._answers

    def _group(self, members: Sequence[int]) -> list[_Group]:
        if not self._joint:
            return [_Group((index,)) for index in members]
        decision = self._decision

        def rows_of(index: int, number: int) -> int | None:
            question = self._entries[index].task.question
            return None if decision.items[index].alone else line_rows(self._compiler, question, number)

        rows = spare_rows(self._model, bool(decision.media))
        shared = decision.shared_chunk_prompt
        canvases, apart = pack(members, rows_of, min(rows, decision.chunk_rows or rows), shared)
        groups = [
            _Group(canvas, sum(canvases[:place], ()), sum(canvases[place + 1 :], ()))
            if shared
            else _Group(canvas)
            for place, canvas in enumerate(canvases)
        ]
        return sorted([*groups, *(_Group((index,)) for index in apart)])

    def _prompt_context(self, group: _Group) -> PromptContext:
        decision = self._decision
        sees_all = decision.sequential or self._joint
        if not sees_all and not decision.items[group.members[0]].depends_on:
            return self._plain_context
        seen = list(self._answers) if sees_all else ancestors(decision.items, group.members[0])
        return self._plain_context._replace(
            earlier=picked(decision.items, seen, self._answers),
            listed_before=tuple([self._entries[index].task.question for index in group.listed_before]),
            listed_after=tuple([self._entries[index].task.question for index in group.listed_after]),
        )

    def _read(self, prompt_context: PromptContext, tasks: Sequence[Task]) -> Flow[list[Estimate]]:
        compiler = self._compiler.for_scoring(tasks[0].scoring)
        builder = self._builders.get(compiler) or self._builders.setdefault(compiler, PromptBuilder(compiler))
        if self._model.canvas:
            return read_canvas(builder, self._sampling, prompt_context, tasks)
        (task,) = tasks
        return (read_name if task.scoring.method == "name" else read_label)(builder, prompt_context, task)

    def _finish(self, index: int, estimate: Estimate) -> None:
        self._answers[index] = in_callers_order(estimate, self._entries[index].order)
