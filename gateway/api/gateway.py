"""The one entry to the models, for HTTP, the commands and Python alike."""

import asyncio
import logging
import os
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, Self, TypeVar

from gateway.api import answering, batches, bulk, proxy
from gateway.api.answering import Parse
from gateway.api.batches import ParseBatch, Results
from gateway.api.keys import Keyring
from gateway.api.labelled import listed_names, media_columns, read_labelled
from gateway.api.labelling import label_rows, request_for
from gateway.api.listing import ModelCard, model_list, profile_listing
from gateway.api.plain_log import show_whole_warnings
from gateway.api.requests import Submission, is_heavy
from gateway.api.types import Questions, Reply, listed, reply_of, to_json
from gateway.concurrency import run_on
from gateway.config.aliases import DEFAULT_MODEL
from gateway.config.cascades import student_of
from gateway.config.settings import BodyLimits, RecordSettings, ServerSettings, Settings
from gateway.config.sources import Config, ConfigSource
from gateway.core.errors import (
    BackendUnavailableError,
    ConfigurationError,
    GatewayError,
    InvalidRequestError,
)
from gateway.data import Rows
from gateway.data.output import check_output
from gateway.dialects.rerank import dialect as rerank
from gateway.dialects.rerank.models import RerankRequest, RerankResponse
from gateway.dialects.shared.body_json import parse_json
from gateway.dialects.shared.references import fill_in
from gateway.dialects.shared.requests import Json, ParsedRequest
from gateway.dialects.shared.wire import Wire
from gateway.dialects.systemone import batch
from gateway.dialects.systemone import dialect as systemone
from gateway.dialects.systemone.models import SystemOneRequest
from gateway.jobs.evaluation.examples import Columns, brings_questions
from gateway.jobs.evaluation.tag_cells import EmptyTags
from gateway.learn.options import FitOptions
from gateway.models.backends import Backends, cached
from gateway.models.deadline import parse_within
from gateway.models.engines import EngineFactory, build_engine
from gateway.models.read_cache.store import Store
from gateway.models.registry import ModelRegistry, ModelsCheck
from gateway.policy.report import FitReport
from gateway.policy.states import FieldKind
from gateway.progress import printable

if TYPE_CHECKING:
    from gateway.api.fitting import Finished, Fit
    from gateway.jobs.evaluation.result import Evaluation

log = logging.getLogger("gateway")

T = TypeVar("T")


class AsyncGateway:
    """Answers questions in this process. Takes any flag's name as an argument, or `config`, a file of them.

    `open`, `close`, `decide`, `decide_many`, `rerank`, `label`, `fit`, `evaluate`, `models` and `reload` are public.
    The rest is for the server and the commands, and may change.
    """

    # As a command's messages call it.
    address = "the gateway"

    def __init__(self, *, config: str | os.PathLike[str] | None = None, **settings: Any) -> None:
        self._set_up(ConfigSource(settings, None if config is None else os.fspath(config)), Backends())

    @classmethod
    def from_source(
        cls,
        source: ConfigSource,
        engine_factory: EngineFactory = build_engine,
        cache: Store | None = None,
        started_with: Settings | None = None,
    ) -> Self:
        """With a cache, nothing is asked of a backend twice. `started_with` is for a worker of a running server."""
        gateway = cls.__new__(cls)
        backends = cached(engine_factory, cache) if cache else Backends(engine_factory)
        gateway._set_up(source, backends, started_with)
        return gateway

    def _set_up(self, source: ConfigSource, backends: Backends, started_with: Settings | None = None) -> None:
        show_whole_warnings()
        self.source, config = source, source.load()
        self.registry = ModelRegistry(_with_fixed_settings(config, started_with or config.server), backends)
        self.keys = Keyring(self.settings)
        # Where its connections live, once it has any.
        self.loop: asyncio.AbstractEventLoop | None = None
        # Where they are to live, if not on the loop that first needs them.
        self.home_loop: asyncio.AbstractEventLoop | None = None
        self._reloading = asyncio.Lock()
        self.last_reload_failed = False

    @property
    def settings(self) -> Settings:
        return self.registry.config.server

    async def __aenter__(self) -> Self:
        await self.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def open(self) -> None:
        """Waits for the default model, and raises if it can't answer. Others are opened when first asked."""
        try:
            await self._run(self._open(None))
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        if self.loop is not None:
            await self._run(self.registry.close())
            self.loop = None
            self._forget_connections()

    async def decide(
        self, state: Any, questions: Questions, *, model: str | None = None, **fields: Any
    ) -> Reply:
        """`fields` are those of /v1/systemone, such as `instructions`, `think` or `diagnostics`."""
        _refuse_unknown(fields, SystemOneRequest)
        body = to_json({"state": state, "questions": questions, "model": model, **fields})
        return reply_of(await self.decide_json(body))

    async def decide_many(
        self, states: Iterable[Any], questions: Questions, *, model: str | None = None, **fields: Any
    ) -> list[Reply | GatewayError]:
        """What `decide` gives for each state, in order. A state that is at fault has its error in its place."""
        _refuse_unknown(fields, batch.BatchRequest)
        request = {"states": listed(states), "questions": questions, "model": model, **fields}
        _, results = await self._submit_batch(request, batch.parse)
        return [one if isinstance(one, GatewayError) else reply_of(one) for one in results]

    async def rerank(
        self,
        query: str,
        documents: Iterable[str | Mapping[str, Any]],
        *,
        top_n: int | None = None,
        instructions: str | None = None,
        model: str | None = None,
        **fields: Any,
    ) -> RerankResponse:
        """`instructions` say what relevant means. `fields` are those of /v1/rerank, such as `rank_fields`."""
        _refuse_unknown(fields, RerankRequest)
        request = {"query": query, "documents": listed(documents), "top_n": top_n, "model": model, **fields}
        reply, _ = await self._submit_batch(request | {"instructions": instructions}, rerank.parse)
        return RerankResponse.model_validate(reply, strict=False)

    async def label(
        self,
        rows: Any,
        questions: Questions | None = None,
        *,
        state: str | Sequence[str] | None = None,
        audio_column: str | Sequence[str] | None = None,
        image_column: str | Sequence[str] | None = None,
        media_folder: str | os.PathLike[str] | None = None,
        model: str | None = None,
        progress: bool = True,
        **fields: Any,
    ) -> Any:
        """Answers the questions for each row of a pandas frame, or of any iterable.

        `state` names the columns that the model sees; by default it sees the whole row. Without `questions`,
        they are the profiles', and so is the default state. Returns a new frame
        with the same index, or a list of dicts, with the columns that `batch` adds to a CSV. A row that fails
        has `error` and `error_kind` in place of its answers.

        `audio_column` and `image_column` hold paths or bytes. Paths start from `media_folder`, by default the
        current one, and may not lead out of it.
        """
        fields |= {"model": model or DEFAULT_MODEL, "questions": questions}
        request, state = request_for(fields, state, self.registry.select(model).profiles, self.settings)
        # A mistake in the questions is raised as it is, before any row is read.
        await self.decide("Test", **request)
        media = media_columns(image_column, audio_column, media_folder)
        return await label_rows(self, rows, request, state, media, progress)

    async def fit(
        self,
        rows: Any,
        questions: Questions | None = None,
        *,
        out: str | os.PathLike[str],
        state: str | Sequence[str] | None = None,
        label: str | Sequence[str] | Mapping[str, str] | None = None,
        tags: str | Sequence[str] | None = None,
        empty_tags: EmptyTags | None = None,
        max_error: float | None = None,
        min_recall: Mapping[str, float] | None = None,
        min_precision: Mapping[str, float] | None = None,
        field_kinds: Mapping[str, FieldKind] | None = None,
        rename: Mapping[str, str] | None = None,
        confidence: float = FitOptions.confidence,
        methods: Sequence[str] = (),
        learners: Sequence[str] = (),
        out_of_scope: str | Sequence[str] | None = None,
        model_rows: int = FitOptions.model_rows,
        keep_text: bool = False,
        first_level: int | None = None,
        window_tokens: int | None = None,
        sheet: str | None = None,
        model: str | None = None,
        teacher: str | None = None,
        progress: bool = True,
    ) -> FitReport:
        """Does what the `fit` command does, for a file, a pandas frame or an iterable of dicts.

        `label` names the label columns, or maps each question's id to its column. `tags` names those
        that hold tags. With `teacher`, that model's answers are the labels. `min_recall`, `min_precision`,
        `field_kinds` and `rename` are maps of what the flags take as NAME=VALUE.

        Writes the profile to `out`, and returns what the fit found.
        To answer with it, open a gateway with `profile=out`. `sheet` names one of a workbook's sheets.
        """
        # Imported late, so that a server starts without numpy and scipy.
        from gateway.api.fitting import Fit
        from gateway.learn.preparing import former_names, prepare_datasets
        from gateway.learn.questions import questions_from_labels

        options = FitOptions(
            max_error,
            confidence,
            methods,
            model_rows,
            keep_text,
            progress=progress,
            learners=listed_names(learners),
            window_tokens=window_tokens,
            min_recall=min_recall or {},
            min_precision=min_precision or {},
            rename=rename or {},
            fields=field_kinds or {},
        )
        check_output(Path(out), [os.fspath(rows) if isinstance(rows, str | os.PathLike) else None])
        columns = Columns(
            None,
            (),
            listed_names(state),
            first_level,
            unlabelled=bool(teacher),
            null_is_blank=True,
            empty_tags=empty_tags,
            other_names=cache(partial(former_names, options, Path(out))),
            out_of_scope=listed_names(out_of_scope),
        )
        names = listed_names(list(label.values()) if isinstance(label, Mapping) else label)

        def defaults(opened: Rows, given: Json | None) -> tuple[Json | None, Sequence[str]]:
            if given or teacher:
                return given, ()
            return questions_from_labels(opened, names, listed_names(tags), columns.out_of_scope), ()

        labelled = await asyncio.to_thread(
            read_labelled,
            rows,
            questions,
            label if questions else names,
            columns,
            sheet,
            defaults,
            listed_names(tags),
        )
        datasets, left_out = await asyncio.to_thread(prepare_datasets, labelled, options, Path(out))
        config = self.registry.config
        model = model or (student_of(teacher, config.models, config.default_model) if teacher else None)
        report, _, lines, _ = await self.run_fit(Fit(labelled, datasets, options, Path(out), model, teacher))
        if progress:
            print(*map(printable, [*labelled.notes, *left_out, *lines]), sep="\n", file=sys.stderr)
        return report.model_copy(update={"left_out": left_out})

    async def evaluate(
        self,
        rows: Any,
        questions: Questions | None = None,
        *,
        state: str | Sequence[str] | None = None,
        label: str | Sequence[str] | Mapping[str, str] | None = None,
        tags: str | Sequence[str] | None = None,
        empty_tags: EmptyTags | None = None,
        out_of_scope: str | Sequence[str] | None = None,
        max_error: float | None = None,
        first_level: int | None = None,
        sheet: str | None = None,
        audio_column: str | Sequence[str] | None = None,
        image_column: str | Sequence[str] | None = None,
        media_folder: str | os.PathLike[str] | None = None,
        model: str | None = None,
        progress: bool = True,
        **fields: Any,
    ) -> "Evaluation":
        """Does what the `eval` command does, for the rows that `fit` takes.

        Without `questions`, they are the profiles', and so is the default state. `fields` are as for `decide`.
        """
        from gateway.jobs.evaluation.result import Evaluation
        from gateway.jobs.evaluation.run import answer_examples
        from gateway.jobs.evaluation.summary import summarise
        from gateway.jobs.evaluation.versions import for_evaluation, names_in
        from gateway.learn.seen_rows import about_seen_rows

        _refuse_unknown(fields, SystemOneRequest)
        options, profiles = FitOptions(max_error), self.registry.select(model).profiles

        def defaults(opened: Rows, given: Json | None) -> tuple[Json | None, Sequence[str]]:
            asked = (
                None
                if given is None and brings_questions(opened)
                else fill_in(given, profiles.questions, profiles.renamed)
            )
            return asked, () if asked is given else profiles.state

        media, listing = media_columns(image_column, audio_column, media_folder), profile_listing(profiles)
        columns = Columns(
            None,
            (),
            listed_names(state),
            first_level,
            media=media,
            empty_tags=empty_tags,
            other_names=cache(partial(names_in, [listing])),
            out_of_scope=listed_names(out_of_scope),
        )
        labelled = await asyncio.to_thread(
            read_labelled, rows, questions, label, columns, sheet, defaults, listed_names(tags)
        )
        if labelled.has_other_versions:
            await asyncio.to_thread(for_evaluation, labelled, [listing])
        labelled.notes += await asyncio.to_thread(about_seen_rows, labelled, profiles)
        # A backend that is down is raised at once, and not waited for.
        await self._run(self._open(model))
        fields |= {"model": model} if model else {}
        run = await answer_examples(
            self, labelled, fields, options.concurrency, progress=progress, listing=listing
        )
        about = {"identity": run.identity, "fields": fields, "concurrency": options.concurrency}
        return Evaluation.model_validate(summarise(labelled, run.results, run.groups, max_error, **about))

    async def models(self) -> list[ModelCard]:
        """As /v1/models lists them. It opens them all."""
        await self.start(None)
        return [ModelCard.model_validate(card) for card in model_list(self.registry)["models"]]

    async def reload(self) -> None:
        """Reads the config file, the keys and the profiles again. If anything is wrong, nothing changes."""
        await self.reload_checked(lambda _: None)

    async def reload_checked(self, check: ModelsCheck) -> None:
        await self._run(self._reload(check))

    async def start(self, seconds: float | None) -> None:
        """Opens every model, and waits at most so long for their first probes."""
        await self._run(self._start(seconds))

    def refusal(self) -> ConfigurationError | None:
        """The first thing that the operator must fix before a model can answer."""
        for name, served in self.registry.models.items():
            if isinstance(problem := served.problem, ConfigurationError):
                return ConfigurationError(f"{name}: {problem.message}") if name else problem
        return None

    def longest_timeout(self) -> float:
        """The deadline for decoding a body, since its model is not yet known."""
        return max(model.timeout for model in self.registry.config.models.values())

    async def answer(self, submission: Submission, parse: Parse) -> tuple[ParsedRequest, Json]:
        """Any dialect's request, and its reply."""
        return await self._run(self._answer(submission, parse))

    async def answer_batch(self, submission: Submission, parse: ParseBatch) -> tuple[Json, Results]:
        """The reply to any dialect's request about many states, and what became of each."""
        return await self._run(self._answer_batch(submission, parse))

    async def decide_json(self, body: bytes, low_priority: bool = False) -> Json:
        """The reply to a body for /v1/systemone."""
        answer = partial(self._answer, parse=systemone.parse)
        return (await self._run(self._submit(body, answer, low_priority)))[1]

    async def decide_in_bulk(self, request: bytes, states: Sequence[Any]) -> list[Json | None] | None:
        """`request` is a body for /v1/systemone that lacks only the state."""

        async def answer() -> list[Json | None] | None:
            return await bulk.answer_in_bulk(self.registry, request, states)

        return await self._run(answer())

    async def list_models(self) -> Json:
        """The reply of /v1/models."""
        return model_list(self.registry)

    async def run_fit(self, fit: "Fit") -> "Finished":
        from gateway.api.fitting import run_fit

        async def run() -> "Finished":
            # Only now, on its own loop, is it known which registry this gateway has.
            return await run_fit(self.registry, fit)

        return await self._run(run())

    async def relay(self, submission: Submission, sink: proxy.Sink) -> None:
        await self._run(self._relay(submission, sink))

    def _run(self, work: Coroutine[Any, Any, T]) -> Coroutine[Any, Any, T]:
        running = asyncio.get_running_loop()
        if self.loop is running:
            return work
        if self.loop is not None and not self.loop.is_running():
            self._forget_connections()
            self.loop = None
        self.loop = self.loop or self.home_loop or running
        return run_on(self.loop, work)

    def _forget_connections(self) -> None:
        self.registry = self.registry.unopened()
        self._reloading = asyncio.Lock()

    async def _start(self, seconds: float | None) -> None:
        probes = [asyncio.create_task(one.first_attempt()) for one in self.registry.models.values()]
        try:
            await asyncio.wait(probes, timeout=seconds)
        finally:
            for probe in probes:
                probe.cancel()

    async def _open(self, model: str | None) -> None:
        served = self.registry.select(model)
        # Heads answer without it.
        with suppress(BackendUnavailableError) if served.profiles.has_heads else nullcontext():
            await served.open()

    async def _submit(
        self, body: bytes, answer: Callable[[Submission], Awaitable[T]], low_priority: bool = False
    ) -> T:
        """For a caller in this process."""
        heavy, started = is_heavy(body), monotonic()
        decode = partial(parse_json, body, self.settings)
        document = await parse_within(self.longest_timeout(), started, decode, heavy=heavy, size=len(body))
        spent = monotonic() - started
        served = self.registry.select(document.get("model"))
        # Loading a model, which can mean a download, is no part of the deadline.
        await served.first_attempt()
        submission = Submission(
            document, len(body), heavy, low_priority=low_priority, received=monotonic() - spent
        )
        try:
            return await answer(submission)
        except (BackendUnavailableError, ConfigurationError):
            # The caller is the operator here, and is told the cause.
            await served.open()
            raise

    async def _answer(self, submission: Submission, parse: Parse) -> tuple[ParsedRequest, Json]:
        return await answering.answer(self.registry, submission, parse)

    async def _submit_batch(self, request: Json, parse: ParseBatch) -> tuple[Json, Results]:
        return await self._run(self._submit(to_json(request), partial(self._answer_batch, parse=parse)))

    async def _answer_batch(self, submission: Submission, parse: ParseBatch) -> tuple[Json, Results]:
        return await batches.answer_batch(self.registry, submission, parse)

    async def _relay(self, submission: Submission, sink: proxy.Sink) -> None:
        with answering.routed(self.registry, submission) as (served, raw):
            await proxy.relay(served, raw, submission, sink)

    async def _reload(self, check: ModelsCheck) -> None:
        async with self._reloading:
            try:
                config = _with_fixed_settings(await asyncio.to_thread(self.source.load), self.settings)
                keys = Keyring(config.server, self.keys)
                await self.registry.replace(config, check)
            except Exception:
                self.last_reload_failed = True
                raise
            self.keys, self.last_reload_failed = keys, False


def _with_fixed_settings(config: Config, first: Settings) -> Config:
    """The port, the app, its records and its limits on bodies are set up once."""
    fixed = first.part(ServerSettings, RecordSettings, BodyLimits)
    if not (changed := [name for name, value in fixed.items() if getattr(config.server, name) != value]):
        return config
    log.warning("restart needed", extra={"fields": {"settings": changed}})
    models = {name: settings.model_copy(update=fixed) for name, settings in config.models.items()}
    return replace(config, server=config.server.model_copy(update=fixed), models=models)


def _refuse_unknown(fields: Json, request: type[Wire]) -> None:
    """Over HTTP these are ignored, for other servers' clients. In Python one is a typing mistake."""
    for name in fields.keys() - request.model_fields.keys():
        raise InvalidRequestError(
            (name,), "a request has no such field. Remove or correct it.", "extra_forbidden"
        )
