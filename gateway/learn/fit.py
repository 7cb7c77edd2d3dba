"""A run of `fit`: it opens the models that it needs, fits each question, and puts the profile together."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from gateway.core.decision import Decision, Item
from gateway.core.errors import ConfigurationError, shorten
from gateway.learn.cascade import fit_cascade, stages_to_fit
from gateway.learn.dataset import Dataset, HeldOut
from gateway.learn.learning import Goal, examples_scoring, has_head, learn, reads_plainly
from gateway.learn.options import FitOptions
from gateway.learn.run import Fitted, mix_of, profile_question, provenance
from gateway.learn.search import scorings_to_read
from gateway.learn.teacher import label_by_teacher
from gateway.learn.worker import RowReader, Worker
from gateway.learners import DEFAULT_ENCODER
from gateway.learners.encoder import Encoder
from gateway.learners.encoder_files import find_encoder
from gateway.models.base import Runtime
from gateway.models.cascade import CascadeRuntime
from gateway.models.model import ModelRuntime
from gateway.policy.format import Profile, ProfileIdentity, ProfileModel, ProfileQuestion, oldest_version


async def fit_profile(
    datasets: Sequence[Dataset],
    state: Sequence[str],
    runtime: Runtime,
    options: FitOptions,
    teacher: Runtime | None = None,
) -> Fitted:
    """A teacher puts its labels into the datasets."""
    if any(dataset.windowing for dataset in datasets):
        options = _for_windows(options, runtime, teacher)
    stages = stages_to_fit(runtime, teacher, options)
    methods = options.methods_for(runtime.has_model, shows_examples=isinstance(runtime, ModelRuntime))
    goal = Goal(methods, options.budget, options.model_rows)
    # The small download comes first, so that a wrong name doesn't wait for a model to load.
    encoder = await asyncio.to_thread(
        lambda: Encoder(find_encoder(runtime.settings.encoder or DEFAULT_ENCODER))
    )
    worker = Worker(encoder, options, asyncio.get_running_loop())
    reads_model = not stages and set(methods) != {"head"}
    models = [*stages, *([teacher] if teacher else []), *([runtime] if reads_model else [])]
    for model in models:
        await model.open()
    pins = {
        model: ProfileModel.of(model.name, model.identity, model is teacher is not runtime)
        for model in models
    }
    for dataset in datasets if reads_model else ():
        # Counting reads may wait for the backend's tokenizer.
        worker.say(await asyncio.to_thread(_cost_of, dataset, runtime, goal, options))

    def fit(dataset: Dataset) -> tuple[ProfileQuestion, list[HeldOut]]:
        if teacher:
            label_by_teacher(worker, dataset, teacher, unprofiled=teacher is runtime)
        if stages:
            return fit_cascade(worker, dataset, stages, teacher, in_model=teacher is runtime)
        return _fit_question(worker, dataset, runtime if reads_model else None, goal)

    try:
        results = [await asyncio.to_thread(fit, dataset) for dataset in datasets]
    finally:
        worker.stopped.set()
    for model, pin in pins.items():
        if pin.identity != ProfileIdentity.within(model.identity):
            raise ConfigurationError(f"{model.name} was changed during the fit. Run it again.")

    questions = [question for question, _ in results]
    identity = pins[runtime].identity if any(one.style for one in questions) else None
    pinned_stages = [pins[stage] for stage in stages] if isinstance(runtime, CascadeRuntime) else None
    profile = Profile(
        format_version=oldest_version(2, identity, pinned_stages, teacher, questions=questions),
        **provenance(datasets),
        identity=identity,
        encoder=encoder.pin if any(one.head for one in questions) else None,
        state=list(state) or None,
        stages=pinned_stages,
        teacher=pins[teacher] if teacher else None,
        max_error=options.max_error,
        confidence=options.confidence if options.budget else None,
        questions=questions,
    )
    return Fitted(profile, [held_out for _, held_out in results])


def _for_windows(options: FitOptions, runtime: Runtime, teacher: Runtime | None) -> FitOptions:
    """A row's label doesn't say which of its windows earned it, so no head can learn from them."""
    if (
        teacher
        or isinstance(runtime, CascadeRuntime)
        or not runtime.has_model
        or set(options.methods) - {"model"}
    ):
        raise ConfigurationError(
            "--window-tokens fits one language model's answers to your labels: no head, cascade or teacher."
        )
    return replace(options, methods=["model"])


def _cost_of(dataset: Dataset, runtime: Runtime, goal: Goal, options: FitOptions) -> str:
    scorings, methods = scorings_to_read(dataset.question, runtime, options.search), goal.methods
    # Those that differ only in their prior share their reads.
    passes = list({replace(one, prior=0.0) for one in scorings}) if reads_plainly(methods) else []
    passes += [examples_scoring(scorings)] if "examples" in methods else []
    items = tuple(Item(index, dataset.question, scoring=scoring) for index, scoring in enumerate(passes))
    reads = runtime.most_reads(Decision("", items)) if isinstance(runtime, ModelRuntime) else 1
    rows = min(goal.model_rows, len(dataset.cases))
    each = ", times the windows of a row" if dataset.windowing else ""
    again = " If it is chosen, it reads about as many again, once each." if goal.budget else ""
    return (
        f"For {shorten(dataset.id)}, {runtime.name} will read at most {rows:,} of the "
        f"{len(dataset.cases):,} rows: at most {rows * reads:,} reads{each}.{again} "
        f"--model-rows changes that{'' if dataset.windowing else ', and --method head skips it'}."
    )


def _fit_question(
    worker: Worker, dataset: Dataset, model: Runtime | None, goal: Goal
) -> tuple[ProfileQuestion, list[HeldOut]]:
    reader = None
    if model:
        reader = RowReader(
            worker, model, dataset, scorings_to_read(dataset.question, model, worker.options.search)
        )
    fit, head, evidence, held_out = learn(
        worker.rows_of(dataset), goal, reader, lambda: worker.training(dataset)
    )
    keep_text = worker.options.keep_text
    question = profile_question(
        dataset,
        fit,
        evidence | {"mix": mix_of([one.probabilities for one in held_out])},
        method=fit.method,
        weights=list(fit.weights) if fit.method == "both" else None,
        head_first=fit.head_first,
        shows_nearest=keep_text,
        head=head.stored(keep_text or fit.method == "examples") if has_head(fit) or keep_text else None,
    )
    return question, held_out
