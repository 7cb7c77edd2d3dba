"""A run of `fit` or `calibrate`: it opens the models that it needs, fits each question, and makes the profile."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from gateway.core.decision import Decision, Item
from gateway.core.errors import ConfigurationError, shorten
from gateway.core.question_key import question_key
from gateway.extras import needing_extra
from gateway.jobs.evaluation.examples import NO_LABEL
from gateway.learn.dataset import Dataset, row_id
from gateway.learn.lineup import Lineup
from gateway.learn.methods import Member, examples_scoring, in_thread, reads_plainly, teachers_scoring
from gateway.learn.option_bounds import require_option_rows
from gateway.learn.procedure import FittedQuestion, QuestionFit
from gateway.learn.reading import ModelReader
from gateway.learn.reporter import Reporter
from gateway.learners import DEFAULT_ENCODER, all_learners
from gateway.models.scoring_search import Search
from gateway.models.served import ServedModel
from gateway.policy.pins import ProfileIdentity, ProfileModel
from gateway.policy.policy import OWN_MODEL
from gateway.policy.profile import Profile, ProfileOption, ProfileQuestion
from gateway.policy.row_sketch import RowSketch
from gateway.strict_json import encode

if TYPE_CHECKING:
    from gateway.learn.row_encoder import RowEncoder


class FitResult(NamedTuple):
    profile: Profile
    # For each dataset.
    questions: list[FittedQuestion]
    warnings: list[str]


async def fit_profile(datasets: Sequence[Dataset], state: Sequence[str], lineup: Lineup) -> FitResult:
    """A teacher puts its labels into the datasets."""
    served, teacher, options = lineup.served, lineup.teacher, lineup.options
    for dataset in () if teacher else datasets:
        await in_thread(partial(require_option_rows, dataset, options.budget))
    # The small download comes first, so that a wrong name doesn't wait for a model to load.
    encoder = await in_thread(lambda: _encoder(datasets, lineup)) if options.trains_head else None
    warning = await in_thread(encoder.unreadable_warning) if encoder else None
    models = dict.fromkeys([*lineup.members, *([teacher] if teacher else [])])
    for model in models:
        await model.open()
    pins = {
        model: ProfileModel.of(model.name, model.identity, model is teacher is not served) for model in models
    }
    fitted = [await _fit_question(dataset, lineup, encoder) for dataset in datasets]
    for model, pin in pins.items():
        if pin.identity != ProfileIdentity.within(model.identity):
            raise ConfigurationError(f"{model.name} was changed during the fit. Run it again.")

    reads_own = any(stage.model == OWN_MODEL for one in fitted for stage in one.policy.stages)
    profile = Profile(
        created=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        rows_sha256=_digest_of_rows(datasets),
        identity=pins[served].identity if reads_own else None,
        state=list(state) or None,
        stages=[pins[stage] for stage in lineup.members] if served.stages else None,
        teacher=pins[teacher] if teacher else None,
        max_error=options.max_error,
        confidence=options.confidence if options.budget else None,
        questions=[
            _entry(dataset, one, options.keep_text) for dataset, one in zip(datasets, fitted, strict=True)
        ],
    )
    return FitResult(profile, fitted, [warning] if warning else [])


def _encoder(datasets: Sequence[Dataset], lineup: Lineup) -> "RowEncoder | None":
    with needing_extra("learn", "fit"):
        if not any(learner.uses_encoder for learner in all_learners().values()):
            return None
        from gateway.learn.languages import encoder_for, sampled
        from gateway.learn.row_encoder import RowEncoder
        from gateway.learners.encoders.devices import device_for
        from gateway.learners.encoders.files import find_encoder

    settings, reporter = lineup.served.settings, Reporter(lineup.options.progress)
    texts = ([one.shape.wording(case.content).words for case in sampled(one.cases)] for one in datasets)
    if (source := settings.encoder or encoder_for(texts)) not in (settings.encoder, DEFAULT_ENCODER):
        reporter.say(
            f"Many of the rows are not in English, so the encoder is {source}. --encoder names another."
        )
    cases = (case for dataset in datasets for case in dataset.cases)
    return RowEncoder(find_encoder(source), device_for(settings), cases, reporter)


async def _fit_question(dataset: Dataset, lineup: Lineup, encoder: "RowEncoder | None") -> FittedQuestion:
    options, reporter = lineup.options, Reporter(lineup.options.progress, dataset.id)

    def member_of(model: ServedModel) -> Member:
        # In a cascade, the flags that say how to read are for those stages that can be told.
        search = options.search if model.supervisor or not lineup.is_cascade else Search()
        return Member(
            OWN_MODEL if model is lineup.served else model.name,
            ModelReader(model, dataset, reporter, options.concurrency),
            model.scorings(dataset.question, Search() if model is lineup.teacher else search),
            1.0 if model.settings.cost is None else model.settings.cost,
            model is lineup.teacher,
        )

    members = {model: member_of(model) for model in lineup.members}
    for model, member in members.items():
        if not member.is_teacher:
            reporter.say(await _reads_ahead(dataset, model, member, lineup))
    if teacher := lineup.teacher:
        reporter.say(
            f"For {shorten(dataset.id)}, {teacher.name} will answer all {len(dataset.cases):,} rows."
        )
        member = members.get(teacher) or member_of(teacher)
        answers = await member.reader.read("Labelling", range(len(dataset.cases)), [teachers_scoring(member)])
        dataset.cases = [
            case._replace(label=one.picked) for case, (one,) in zip(dataset.cases, answers, strict=True)
        ]
        await in_thread(partial(require_option_rows, dataset, options.budget))
    fit = QuestionFit(dataset, options, list(members.values()), encoder, reporter)
    if not lineup.is_cascade:
        return await fit.run()
    fit.escalate_below = lineup.served.settings.escalate_below
    if is_timed := lineup.members[0].settings.cost is None:
        fit.members = [one._replace(cost=await one.reader.seconds(one.scorings[0])) for one in fit.members]
        fit.head_cost = await in_thread(encoder.seconds) if encoder else 0.0
    fitted = await fit.run()
    return fitted._replace(evidence=fitted.evidence.model_copy(update={"cost_in_seconds": is_timed}))


async def _reads_ahead(dataset: Dataset, model: ServedModel, member: Member, lineup: Lineup) -> str:
    options, scorings = lineup.options, member.scorings
    # Those that differ only in their prior share their reads.
    passes = list({replace(one, prior=0.0) for one in scorings}) if reads_plainly(options.methods) else []
    passes += [examples_scoring(scorings)] if "examples" in options.methods else []
    items = tuple(Item(index, dataset.question, scoring=scoring) for index, scoring in enumerate(passes))
    reads = (await model.capacity(Decision("", items))).reads
    rows = min(options.model_rows, len(dataset.cases))
    said = (
        f"For {shorten(dataset.id)}, {model.name} will read at most {rows:,} of the {len(dataset.cases):,} rows: "
        f"at most {rows * reads:,} reads{', times the windows of a row' if dataset.windowing else ''}."
    )
    if rows == len(dataset.cases):
        return said
    again = " To certify it, it reads about as many again, once each." if options.budget else ""
    if any(risk.measure == "recall" for risk in dataset.option_risks):
        again += " It may read twice as many more of each option with --min-recall."
    skip = ", and --method head skips it" if "head" in options.methods else ""
    return f"{said}{again} --model-rows changes that{skip}."


def _entry(dataset: Dataset, fitted: FittedQuestion, keep_text: bool) -> ProfileQuestion:
    question = dataset.question
    rows = (row_id(case, question) for case in dataset.cases if case.random and case.label != NO_LABEL)
    return ProfileQuestion(
        id=dataset.id,
        type=question.kind,
        instructions=question.instructions,
        options=[ProfileOption(**option._asdict()) for option in question.options],
        policy=fitted.policy,
        head=fitted.head,
        shows_nearest=keep_text and bool(fitted.head and fitted.head.texts),
        renamed=dict(dataset.renamed),
        rows=RowSketch.of(rows) if any(case.random for case in dataset.cases) else None,
        evidence=fitted.evidence,
    )


def _digest_of_rows(datasets: Sequence[Dataset]) -> str:
    """Whatever their order. Alarms compare it with those of earlier releases."""
    whole = hashlib.sha256()
    for dataset in sorted(datasets, key=lambda dataset: question_key(dataset.question)):
        whole.update(question_key(dataset.question).encode())
        for case in dataset.cases:
            whole.update(
                encode([case.state, case.label if isinstance(case.label, int) else sorted(case.label)])
            )
    return whole.hexdigest()
