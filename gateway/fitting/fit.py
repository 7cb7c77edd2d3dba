"""A run of `fit`: it encodes the rows, lets the model read a sample, and puts the profile together."""

import asyncio
import io
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy

from gateway.client.server import RunStoppedError
from gateway.concurrency import bounded_gather
from gateway.core.decision import Decision, Item, Neighbour, ScoringConfig
from gateway.core.errors import PromptTooLongError, shorten
from gateway.files import FileError
from gateway.fitting.dataset import Dataset
from gateway.fitting.learning import Goal, examples_scoring, has_head, learn, reads_plainly
from gateway.fitting.options import FitOptions
from gateway.fitting.procedure import FEWEST_ROWS
from gateway.fitting.reading import Distribution
from gateway.fitting.run import UnreadableRowError, profile_question, provenance, read_case
from gateway.fitting.search import candidates, default_scoring
from gateway.learning import DEFAULT_ENCODER
from gateway.learning.encoder import Encoder, Vectors, Window, pooled
from gateway.learning.encoder_files import find_encoder
from gateway.learning.near_copies import group_near_copies
from gateway.learning.training import FITS_A_HEAD, Rows, option_texts
from gateway.profiles.format import Profile, ProfileIdentity, ProfileQuestion
from gateway.progress import Progress, printable
from gateway.runtime.model import ModelRuntime

_ENCODING_CHUNK = 2048


async def fit_profile(
    datasets: Sequence[Dataset], state: Sequence[str], runtime: ModelRuntime, options: FitOptions
) -> Profile:
    run = _Run(runtime, options, asyncio.get_running_loop())
    # The small download comes first, so that a wrong name doesn't wait for a model to load.
    run.encoder = await asyncio.to_thread(
        lambda: Encoder(find_encoder(runtime.settings.encoder or DEFAULT_ENCODER))
    )
    if run.reads_model:
        await runtime.open()
        for dataset in datasets:
            run.say(run.cost_of(dataset))
    try:
        questions = [await asyncio.to_thread(run.fit, dataset) for dataset in datasets]
    finally:
        run.stopped.set()
    budget = options.budget
    return Profile(
        format_version=2,
        **provenance(datasets),
        identity=ProfileIdentity.within(runtime.identity) if any(one.style for one in questions) else None,
        encoder=run.encoder.pin if any(one.head for one in questions) else None,
        state=list(state) or None,
        max_error=budget.max_error if budget else None,
        confidence=options.confidence if budget else None,
        questions=questions,
    )


class _Run:
    """Its work is done in a thread, which sends the model's reads to the event loop."""

    encoder: Encoder

    def __init__(self, runtime: ModelRuntime, options: FitOptions, loop: asyncio.AbstractEventLoop) -> None:
        self.runtime = runtime
        self.options = options
        self.loop = loop
        self.stopped = threading.Event()
        self.goal = Goal(options.methods_for(runtime.has_model), options.budget, options.model_rows)
        self.reads_model = set(self.goal.methods) != {"head"}
        # Several questions are often asked of the same states.
        self._vectors: dict[str, Vectors] = {}

    def say(self, message: str) -> None:
        if self.options.progress:
            print(printable(message), file=sys.stderr)

    @contextmanager
    def progress(
        self, label: str, dataset: Dataset, total: int, unit: str = "rows"
    ) -> Iterator[Callable[[], None]]:
        stream = None if self.options.progress else io.StringIO()
        with Progress(f"{label} {shorten(dataset.id, 40)}", total, unit=unit, stream=stream) as shown:

            def advance() -> None:
                if self.stopped.is_set():
                    raise RunStoppedError("the fit was stopped.")
                shown.advance()

            yield advance

    def scorings_of(self, dataset: Dataset) -> list[ScoringConfig]:
        model = self.runtime.model
        searched = candidates(dataset.question, model, self.options.search)
        return list(dict.fromkeys([default_scoring(dataset.question, model), *searched]))

    def cost_of(self, dataset: Dataset) -> str:
        scorings, methods = self.scorings_of(dataset), self.goal.methods
        # Those that differ only in their prior share their reads.
        passes = list({replace(one, prior=0.0) for one in scorings}) if reads_plainly(methods) else []
        passes += [examples_scoring(scorings)] if "examples" in methods else []
        items = tuple(Item(index, dataset.question, scoring=scoring) for index, scoring in enumerate(passes))
        reads = self.runtime.most_reads(Decision("", items))
        rows = min(self.goal.model_rows, len(dataset.cases))
        again = " If it is chosen, it reads about as many again, once each." if self.goal.budget else ""
        return (
            f"For {shorten(dataset.id)}, {self.runtime.name} will read at most {rows:,} of the "
            f"{len(dataset.cases):,} rows: at most {rows * reads:,} reads.{again} "
            "--model-rows changes that, and --method head skips it."
        )

    def fit(self, dataset: Dataset) -> ProfileQuestion:
        texts = [case.state for case in dataset.cases]
        vectors = self._encode(dataset)
        groups = group_near_copies(texts, vectors)
        if len(set(groups.tolist())) < FEWEST_ROWS:
            raise FileError(
                shorten(dataset.id),
                f"its rows are near copies of fewer than {FEWEST_ROWS} states. Add others.",
            )
        named, options = zip(*option_texts(dataset.question), strict=True)
        option_vectors = self._embed(list(map(self.encoder.windows, named)), lambda: None)
        labels = numpy.array([case.label for case in dataset.cases])
        rows = Rows(dataset.question, texts, labels, vectors, groups, option_vectors, numpy.array(options))

        reader = _ModelReader(self, dataset, self.scorings_of(dataset)) if self.reads_model else None
        fit, head, evidence = learn(
            rows, self.goal, reader, lambda: self.progress("Learning", dataset, FITS_A_HEAD, "steps")
        )
        keep_text = self.options.keep_text
        return profile_question(
            dataset,
            fit,
            evidence,
            method=fit.method,
            weights=list(fit.weights) if fit.method == "both" else None,
            head_first=fit.head_first,
            shows_nearest=keep_text,
            head=head.stored(keep_text or fit.method == "examples") if has_head(fit) or keep_text else None,
        )

    def _encode(self, dataset: Dataset) -> Vectors:
        new = [case for case in dataset.cases if case.state not in self._vectors]
        with self.progress("Encoding", dataset, len(new)) as advance:
            for start in range(0, len(new), _ENCODING_CHUNK):
                cases, windows = new[start : start + _ENCODING_CHUNK], []
                for case in cases:
                    try:
                        windows.append(self.encoder.windows(case.state))
                    except PromptTooLongError as error:
                        raise UnreadableRowError(case, error) from None
                self._vectors.update(
                    zip((case.state for case in cases), self._embed(windows, advance), strict=True)
                )
        return numpy.stack([self._vectors[case.state] for case in dataset.cases])

    def _embed(self, texts: Sequence[list[Window]], advance: Callable[[], None]) -> Vectors:
        ends = numpy.cumsum([len(windows) for windows in texts])
        last = set((ends - 1).tolist())

        def advance_by_texts(done: list[int]) -> None:
            for _ in last.intersection(done):
                advance()

        vectors = self.encoder.embed([window for windows in texts for window in windows], advance_by_texts)
        return numpy.stack(list(map(pooled, numpy.split(vectors, ends[:-1]))))


@dataclass
class _ModelReader:
    run: _Run
    dataset: Dataset
    scorings: Sequence[ScoringConfig]

    def __call__(
        self,
        purpose: str,
        rows: Sequence[int],
        scorings: Sequence[ScoringConfig],
        examples: Sequence[tuple[Neighbour, ...]],
    ) -> list[dict[ScoringConfig, Distribution]]:
        run, dataset = self.run, self.dataset
        with run.progress(purpose, dataset, len(rows)) as advance:

            async def read(index: int) -> dict[ScoringConfig, Distribution]:
                readings = await read_case(
                    run.runtime, dataset.cases[rows[index]], dataset.question, scorings, examples[index]
                )
                advance()
                return readings

            reading = asyncio.run_coroutine_threadsafe(
                bounded_gather(read, range(len(rows)), run.options.concurrency), run.loop
            )
            while not wait([reading], 0.2).done:
                if run.stopped.is_set():
                    reading.cancel()
                    break
            return reading.result()
