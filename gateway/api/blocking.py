"""The gateway for code that isn't async."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from gateway.api.gateway import AsyncGateway
from gateway.api.listing import ModelCard
from gateway.api.loop_thread import LoopThread
from gateway.api.types import Questions, Reply, listed
from gateway.core.errors import GatewayError
from gateway.dialects.rerank.models import RerankResponse
from gateway.jobs.evaluation.tag_cells import EmptyTags
from gateway.learn.options import FitOptions
from gateway.policy.report import FitReport
from gateway.policy.states import FieldKind

if TYPE_CHECKING:
    from gateway.jobs.evaluation.result import Evaluation


class Gateway:
    """`AsyncGateway` without `await`. Threads may share one.

    It has an event loop of its own in a thread, so it works where one is running already, as in a notebook.
    """

    def __init__(self, *, config: str | os.PathLike[str] | None = None, **settings: Any) -> None:
        self._async = AsyncGateway(config=config, **settings)
        self._thread = LoopThread(self._async.close)
        self._async.home_loop = self._thread.loop

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self) -> None:
        """Waits for the default model, and raises if it can't answer. Others are opened when first asked."""
        self._thread.wait_for(self._async.open())

    def close(self) -> None:
        self._thread.wait_for(self._async.close())

    def decide(self, state: Any, questions: Questions, *, model: str | None = None, **fields: Any) -> Reply:
        """`fields` are those of /v1/systemone, such as `instructions`, `think` or `diagnostics`."""
        return self._thread.wait_for(self._async.decide(state, questions, model=model, **fields))

    def decide_many(
        self, states: Iterable[Any], questions: Questions, *, model: str | None = None, **fields: Any
    ) -> list[Reply | GatewayError]:
        """What `decide` gives for each state, in order. A state that is at fault has its error in its place."""
        return self._thread.wait_for(
            self._async.decide_many(listed(states), questions, model=model, **fields)
        )

    def rerank(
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
        ranking = self._async.rerank(
            query, listed(documents), top_n=top_n, instructions=instructions, model=model, **fields
        )
        return self._thread.wait_for(ranking)

    def label(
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
        """Answers the questions for each row of a pandas frame, or of any iterable: see `AsyncGateway.label`."""
        # An iterator may belong to this thread, as a database's cursor does.
        rows = list(rows) if isinstance(rows, Iterator) else rows
        labelling = self._async.label(
            rows, questions, state=state, model=model, progress=progress,
            audio_column=audio_column, image_column=image_column, media_folder=media_folder, **fields,
        )  # fmt: skip
        return self._thread.wait_for(labelling)

    def fit(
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
        """Learns a profile from labelled rows, and writes it to `out`: see `AsyncGateway.fit`."""
        rows = list(rows) if isinstance(rows, Iterator) else rows
        fitting = self._async.fit(
            rows, questions, out=out, state=state, label=label, max_error=max_error, confidence=confidence,
            methods=methods, model_rows=model_rows, keep_text=keep_text, first_level=first_level, model=model,
            window_tokens=window_tokens, sheet=sheet, teacher=teacher, progress=progress, tags=tags, rename=rename,
            min_recall=min_recall, min_precision=min_precision, field_kinds=field_kinds, empty_tags=empty_tags,
            learners=learners, out_of_scope=out_of_scope,
        )  # fmt: skip
        return self._thread.wait_for(fitting)

    def evaluate(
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
        """Measures the answers to labelled rows: see `AsyncGateway.evaluate`."""
        rows = list(rows) if isinstance(rows, Iterator) else rows
        evaluating = self._async.evaluate(
            rows, questions, state=state, label=label, max_error=max_error, first_level=first_level, sheet=sheet,
            audio_column=audio_column, image_column=image_column, media_folder=media_folder,
            tags=tags, empty_tags=empty_tags, out_of_scope=out_of_scope, model=model, progress=progress, **fields,
        )  # fmt: skip
        return self._thread.wait_for(evaluating)

    def models(self) -> list[ModelCard]:
        """As /v1/models lists them. It opens them all."""
        return self._thread.wait_for(self._async.models())

    def reload(self) -> None:
        """Reads the config file, the keys and the profiles again. If anything is wrong, nothing changes."""
        self._thread.wait_for(self._async.reload())


def async_side(gateway: Gateway | AsyncGateway) -> AsyncGateway:
    return gateway._async if isinstance(gateway, Gateway) else gateway
