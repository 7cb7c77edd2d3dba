"""Has a language model answer a question's rows, each exactly as a profile would have it served."""

import asyncio
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from time import perf_counter

from gateway.core.decision import Decision, Estimate, Item, Neighbour, ScoringConfig
from gateway.core.errors import InvalidRequestError, OverloadedError, PromptTooLongError
from gateway.engines.base import Call
from gateway.jobs.runner import run_all
from gateway.learn.dataset import Case, Dataset, UnreadableRowError
from gateway.learn.reporter import Reporter
from gateway.models.model import Model

Examples = tuple[Neighbour, ...]

# How long a row waits in all for a backend that says it is busy.
_PATIENCE_SECONDS = 3600.0
_TIMED_ROWS = 7


@dataclass
class ModelReader:
    model: Model
    dataset: Dataset
    reporter: Reporter
    concurrency: int
    # A repeated state is read once.
    _known: dict[tuple[str, Examples, ScoringConfig | None], Estimate] = field(default_factory=dict)

    async def read(
        self,
        purpose: str,
        rows: Sequence[int],
        scorings: Sequence[ScoringConfig | None],
        examples: Sequence[Examples] = (),
    ) -> list[list[Estimate]]:
        """For each row, an answer in each scoring config. In None, the model answers as it is served."""
        cases = [self.dataset.cases[row] for row in rows]
        shown = [(case.state, examples[place] if examples else ()) for place, case in enumerate(cases)]
        new = {
            prompt: case
            for prompt, case in zip(shown, cases, strict=True)
            if any((*prompt, scoring) not in self._known for scoring in scorings)
        }
        with self.reporter.progress(purpose, len(new)) as advance:

            async def read(prompt: tuple[str, Examples]) -> None:
                answers = await self._answer(new[prompt], scorings, prompt[1])
                self._known.update(
                    {(*prompt, scoring): one for scoring, one in zip(scorings, answers, strict=True)}
                )
                advance()

            await run_all(new, read, lambda: self.concurrency)
        return [[self._known[*prompt, scoring] for scoring in scorings] for prompt in shown]

    async def seconds(self, scoring: ScoringConfig | None) -> float:
        """That one answer takes."""
        times = []
        for case in self.dataset.cases[:_TIMED_ROWS]:
            started = perf_counter()
            # Marked as new, so that no cache answers.
            await self._answer(case._replace(state=f"{secrets.randbelow(10**4)} {case.state}"), [scoring], ())
            times.append(perf_counter() - started)
        return median(times)

    async def _answer(
        self, case: Case, scorings: Sequence[ScoringConfig | None], examples: Examples
    ) -> list[Estimate]:
        """One decision, so that scoring configs which differ only in their arithmetic share their reads."""
        question, windowing, waited = self.dataset.question, self.dataset.windowing, 0.0
        combine = windowing.combine if windowing else None
        items = tuple(
            Item(at, question, scoring=scoring, combine=combine) for at, scoring in enumerate(scorings)
        )
        decision = Decision(case.state, items, examples=examples, structure=case.structure)
        if windowing:
            decision = replace(decision, windows=True, window_tokens=windowing.tokens)
        while True:
            try:
                outcome = await self.model.answer(decision, Call(low_priority=True))
                return [answer for answer in outcome.without_reads().answers if isinstance(answer, Estimate)]
            except (InvalidRequestError, PromptTooLongError) as error:
                raise UnreadableRowError(case, error) from None
            except OverloadedError as error:
                if (waited := waited + (pause := error.retry_after or 1.0)) > _PATIENCE_SECONDS:
                    raise
                await asyncio.sleep(pause)
