"""Stacks the layers, and takes a decision through its stages."""

from collections.abc import Sequence
from typing import NamedTuple

from gateway.core.compiler import Compiler
from gateway.core.decision import Decision, Estimate, PromptContext, Skipped, Task
from gateway.core.features import check_features
from gateway.core.flow import Ask, Flow, gather
from gateway.core.layers.calibration import Verdict
from gateway.core.layers.heads import HeadOutputs, answer_by_head
from gateway.core.layers.matching import Fits
from gateway.core.layers.orders import over_orders, restore
from gateway.core.layers.prior import without_prior
from gateway.core.layers.stages import pack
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

    def __init__(
        self,
        decision: Decision,
        compiler: Compiler,
        fits: Fits,
        max_reads: int,
        heads: HeadOutputs | None = None,
    ) -> None:
        self._heads = heads or {}
        self._decision = decision
        self._compiler = compiler
        self._model = compiler.model
        self._builders: dict[Compiler, PromptBuilder] = {}
        prepared = prepare(decision, compiler, fits, max_reads)
        self._entries, self.stages, self.most_reads, self._sampling, self._joint, self._layered = prepared
        check_features(decision, self._model)
        self.groups: list[tuple[int, ...]] = []
        self._plain_context = PromptContext(
            decision.state, decision.context, (), decision.media, decision.think, examples=decision.examples
        )
        self._answers: dict[int, Estimate | Skipped] = {}

    def run(self) -> Flow[list[Estimate | Skipped]]:
        ask: Ask = self._read
        if self._layered:
            ask = over_orders(without_prior(in_tournament(ask), self._compiler.templates.blank_states))
        for stage in self.stages:
            groups = self._group([index for index in stage if not self._settle_unread(index)])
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
        """Answers a question that needs no read: a skipped one, one with a single option, or a head's."""
        for earlier, wanted in self._decision.items[index].ask_if:
            answer = self._answers[earlier]
            was = answer.best if isinstance(answer, Estimate) else None
            if was not in wanted:
                self._answers[index] = Skipped(earlier, was, wanted)
                return True
        known, head = self._entries[index].match.fit, self._heads.get(index)
        if known and head and not known.needs_read(head):
            self._answers[index] = answer_by_head(self._decision.items[index], known, head)
        elif len(self._entries[index].order) == 1:
            self._finish(index, Estimate((1.0,), None, "only_option"))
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
        fit = self._entries[group.members[0]].fit
        if fit and fit.method == "examples":
            return self._plain_context._replace(examples=self._heads[group.members[0]].examples)
        sees_all = decision.sequential or self._joint
        if not sees_all and not decision.items[group.members[0]].depends_on:
            return self._plain_context
        seen = list(self._answers) if sees_all else self._ancestors(group.members[0])
        return self._plain_context._replace(
            earlier=tuple(
                (decision.items[index].question, answer.best)
                for index in seen
                if isinstance(answer := self._answers[index], Estimate)
            ),
            listed_before=tuple([self._entries[index].task.question for index in group.listed_before]),
            listed_after=tuple([self._entries[index].task.question for index in group.listed_after]),
        )

    def _ancestors(self, index: int) -> list[int]:
        """All that an item depends on, the furthest first, in an order that other items can't change."""
        found = list(self._decision.items[index].depends_on[::-1])
        known = set(found)
        for ancestor in found:
            for parent in self._decision.items[ancestor].depends_on[::-1]:
                if parent not in known:
                    known.add(parent)
                    found.append(parent)
        return found[::-1]

    def _read(self, prompt_context: PromptContext, tasks: Sequence[Task]) -> Flow[list[Estimate]]:
        compiler = self._compiler.for_scoring(tasks[0].scoring)
        builder = self._builders.get(compiler) or self._builders.setdefault(compiler, PromptBuilder(compiler))
        if self._model.canvas:
            return read_canvas(builder, self._sampling, prompt_context, tasks)
        (task,) = tasks
        return (read_name if task.scoring.method == "name" else read_label)(builder, prompt_context, task)

    def _finish(self, index: int, estimate: Estimate) -> None:
        _, order, fit, (_, known, near_miss) = self._entries[index]
        head = self._heads.get(index)
        verdict = (
            fit.verdict(estimate.probabilities, head) if fit else Verdict(estimate.probabilities, "model")
        )
        self._answers[index] = estimate._replace(
            probabilities=restore(verdict.probabilities, order),
            draws=estimate.draws and tuple([restore(draw, order) for draw in estimate.draws]),
            review=fit.needs_review(verdict.probabilities, verdict.novel)
            if fit
            else (bool(known or near_miss) or None),
            tiebreak=order,
            source=verdict.source if known else None,
            nearest=head.nearest if head and known and known.shows_nearest else (),
            near_miss=near_miss,
        )
