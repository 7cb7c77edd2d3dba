"""Stacks the layers, and takes a decision through its stages."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from gateway.core.calibration import Fit, Fits, question_key
from gateway.core.compiler import Compiler
from gateway.core.decision import UNTUNED, Decision, Estimate, Item, Sampling, Scene, Skipped, Task
from gateway.core.errors import InvalidRequest
from gateway.core.features import check_features, draws_noise
from gateway.core.flow import Flow, gather
from gateway.core.heats import heat_count, heat_size, in_heats
from gateway.core.methods.canvas import line_rows, read_canvas, spare_rows
from gateway.core.methods.label import read_label
from gateway.core.methods.name import read_name
from gateway.core.orders import Order, canonical_order, orders_of, over_orders, reorder, restore
from gateway.core.prior import without_prior
from gateway.core.prompter import Prompter
from gateway.core.stages import pack, stages_of

_ONE_DRAW = Sampling()


class _Entry(NamedTuple):
    task: Task
    order: Order
    fit: Fit | None
    # A profile knows the question, whether or not its guarantee covers this request.
    profiled: bool


class _Group(NamedTuple):
    members: tuple[int, ...]
    listed_before: tuple[int, ...] = ()
    listed_after: tuple[int, ...] = ()


class Plan:
    """One decision, checked and costed. `run` does the reading."""

    def __init__(self, decision: Decision, compiler: Compiler, fits: Fits, max_reads: int) -> None:
        self._decision = decision
        self._compiler = compiler
        self._model = compiler.model
        self._prompter = Prompter(compiler)
        self._sampling = (draws_noise(self._model) and decision.sampling) or _ONE_DRAW
        self._joint = decision.joint and self._model.canvas is not None
        self._entries: list[_Entry] = []
        self.most_reads = 0
        for item in decision.items:
            self._entries.append(self._enter(item, fits))
            self.most_reads += self._most_reads(self._entries[-1].task)
            if self.most_reads > max_reads:
                raise InvalidRequest(
                    ("samples" if decision.sampling and decision.sampling.count > 1 else "questions",),
                    f"this request could take {self.most_reads} reads or more, and the cap is {max_reads}. "
                    "Send fewer questions, options, orders or samples.",
                    "too_many_reads",
                )
        check_features(decision, self._model)
        self.stages = stages_of(decision.items)
        self.groups: list[tuple[int, ...]] = []
        self._plain_scene = Scene(decision.state, decision.context, (), decision.media, decision.think)
        self._answers: dict[int, Estimate | Skipped] = {}
        self._ask = over_orders(without_prior(in_heats(self._read), compiler.wording.blank_states))

    def run(self) -> Flow[list[Estimate | Skipped]]:
        for stage in self.stages:
            groups = self._group([index for index in stage if not self._settle_unread(index)])
            self.groups += [group.members for group in groups]
            for together in ([group] for group in groups) if self._decision.sequential else [groups]:
                # Scenes are made first, so that no group sees an answer from its own stage.
                yield from gather([self._answer(group, self._scene(group)) for group in together])
        return [self._answers[index] for index in range(len(self._entries))]

    def _enter(self, item: Item, fits: Fits) -> _Entry:
        decision = self._decision
        order = canonical_order(item.question)
        question = reorder(item.question, order) if item.question.kind == "choice" else item.question
        known = fits.get(question_key(question)) if fits and item.style is None else None
        fit = known if known and self._reads_plainly(item) else None
        style = item.style or (fit.style if fit else self._model.family.style_for(question, decision.tuning))
        if style.method == "name" and (
            self._model.canvas
            or decision.media
            or question.kind == "noul"
            or len(question.options) == 1
            or self._compiler.trie(question, style.variants) is None
        ):
            style = replace(style, method="label")
        # No state is blank beside a picture, and a thought about nothing is no baseline.
        if style.prior and (decision.media or decision.think):
            style = replace(style, prior=0.0)
        task = Task(
            question, style, None, bool(fit or item.style), heat_size(self._compiler, question, style)
        )
        return _Entry(task, order, fit, known is not None)

    def _reads_plainly(self, item: Item) -> bool:
        """Whether the item is read just as a profile's rows were."""
        decision = self._decision
        return (
            not (decision.joint or decision.sequential or decision.think or item.depends_on)
            and not (decision.context or decision.media)
            and decision.tuning == UNTUNED
            and self._sampling == _ONE_DRAW
        )

    def _most_reads(self, task: Task) -> int:
        if len(task.question.options) == 1:
            return 0
        heats = heat_count(task)
        prompts = heats + 1 if heats > 1 else 1
        if task.style.orders > 1:
            prompts *= task.style.orders if self._joint else len(orders_of(task))
        if task.style.prior:
            prompts *= 1 + len(self._compiler.wording.blank_states)
        trie = (
            self._compiler.trie(task.question, task.style.variants) if task.style.method == "name" else None
        )
        asked = self._decision.sampling or _ONE_DRAW
        draws = asked.count if asked.entropy_threshold is None else self._sampling.count
        return prompts * ((len(trie.forks) if trie else 1) * draws + bool(self._decision.think))

    def _settle_unread(self, index: int) -> bool:
        """Answers a question that needs no read: a skipped one, or one with a single option."""
        for earlier, wanted in self._decision.items[index].ask_if:
            answer = self._answers[earlier]
            was = answer.best if isinstance(answer, Estimate) else None
            if was not in wanted:
                self._answers[index] = Skipped(earlier, was, wanted)
                return True
        if len(self._entries[index].order) == 1:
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

    def _scene(self, group: _Group) -> Scene:
        decision = self._decision
        sees_all = decision.sequential or self._joint
        if not sees_all and not decision.items[group.members[0]].depends_on:
            return self._plain_scene
        seen = list(self._answers) if sees_all else self._ancestors(group.members[0])
        return self._plain_scene._replace(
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

    def _answer(self, group: _Group, scene: Scene) -> Flow[None]:
        estimates = yield from self._ask(scene, [self._entries[index].task for index in group.members])
        for index, estimate in zip(group.members, estimates, strict=True):
            self._finish(index, estimate)

    def _read(self, scene: Scene, tasks: Sequence[Task]) -> Flow[list[Estimate]]:
        if self._model.canvas:
            return (yield from read_canvas(self._prompter, self._sampling, scene, tasks))
        (task,) = tasks
        method = read_name if task.style.method == "name" else read_label
        return [(yield from method(self._prompter, scene, task))]

    def _finish(self, index: int, estimate: Estimate) -> None:
        _, order, fit, profiled = self._entries[index]
        probabilities = fit.adjust(estimate.probabilities) if fit else estimate.probabilities
        self._answers[index] = estimate._replace(
            probabilities=restore(probabilities, order),
            draws=tuple([restore(draw, order) for draw in estimate.draws]),
            review=fit.needs_review(probabilities) if fit else (profiled or None),
            tiebreak=order,
        )
