"""The report of GET /v1/quality."""

import time
from collections.abc import Sequence

from gateway.api.alarms import AlarmWatch
from gateway.api.gateway import AsyncGateway
from gateway.api.refitting import refit_commands
from gateway.core.decision import Question
from gateway.core.errors import GatewayError
from gateway.core.layers.orders import canonical_order, reorder
from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation.breakdown import bound_figures
from gateway.jobs.evaluation.metrics import wilson_interval
from gateway.models.served import ServedModel
from gateway.policy.guarantee import Guarantee
from gateway.policy.risks import Tally
from gateway.records.audits import Alarm, stream_of
from gateway.records.counts import Subject, Volume, audit_counts, busiest, volumes
from gateway.records.database import Database
from gateway.records.fits import profile_ids
from gateway.records.queue import Access, count_waiting
from gateway.records.times import HOUR, iso_time

# Of those with no guarantee. A caller who words each question anew has as many as requests.
_MOST_QUESTIONS = 200


def guaranteed_questions(
    database: Database, watch: AlarmWatch, hours: int, owner: str | None
) -> dict[Subject, Json]:
    guarantees, alarms, since = watch.guarantees, watch.alarms, time.time() - hours * HOUR
    with database.reading() as connection:
        counted = volumes(connection, list(guarantees), since, owner)
        audited = audit_counts(
            connection, [stream for one in guarantees.values() for stream in _streams(one)], since, owner
        )
    return {
        subject: _describe(
            subject,
            counted[subject],
            one,
            [audited.get(stream, (0, 0)) for stream in _streams(one)],
            alarms.get(one.key),
        )
        for subject, one in guarantees.items()
    }


def quality_report(
    gateway: AsyncGateway, database: Database, watch: AlarmWatch, hours: int, access: Access
) -> Json:
    guarantees, since, owner = watch.guarantees, time.time() - hours * HOUR, access.owner
    questions = guaranteed_questions(database, watch, hours, owner)
    for subject, report in questions.items():
        # They name the operator's files and hosts, which are not for every caller.
        if report["alarm"] and (owner is None or len(gateway.keys) == 1) and subject in guarantees:
            start = report["alarm"]["since"] or report["alarm"]["time"]
            report["alarm"]["next_steps"] = refit_commands(
                gateway, database.name, subject, guarantees[subject], start
            )
    with database.reading() as connection:
        others, count = busiest(connection, since, owner, _MOST_QUESTIONS)
        counted = volumes(connection, others, since, owner)
        waiting, ids = (
            count_waiting(connection, access),
            profile_ids(connection, [one.question for one in others]),
        )
    # What a question was answered before it had a fit says nothing of the fit.
    fitted = {subject._replace(guarantee="") for subject in guarantees}
    for subject, volume in counted.items():
        if subject not in fitted and volume.questions:
            report = _describe(subject, volume)
            questions[subject] = report | {"id": ids.get(subject.question, report["id"])}
    names = _model_names(gateway)
    return {
        "hours": hours,
        "waiting": waiting,
        "omitted": count - len(others),
        "questions": [
            {"model": names.get(one.model, one.model), **report} for one, report in questions.items()
        ],
    }


def alarm_notices(gateway: AsyncGateway, watch: AlarmWatch) -> list[Json]:
    alarms, names = watch.alarms, _model_names(gateway)
    return [
        {
            "question": one.name,
            "model": names.get(subject.model, subject.model),
            "reason": alarms[one.key].reason,
        }
        for subject, one in watch.guarantees.items()
        if one.key in alarms
    ]


def _describe(
    subject: Subject,
    volume: Volume,
    guarantee: Guarantee | None = None,
    audited: Sequence[tuple[int, int]] = ((0, 0),),
    alarm: Alarm | None = None,
) -> Json:
    name, question = "", None
    if volume.questions:
        item = volume.questions.items[volume.questions.keys.index(subject.question)]
        name, question = str(item.key), reorder(item.question, canonical_order(item.question))
    recorded, (audits, errors) = volume.recorded, audited[0]
    total, mix = recorded + volume.unrecorded, None
    if question and recorded:
        mix = [volume.answers[option] / recorded for option in range(len(question.options))]
    at_fit = guarantee.mix if guarantee else None
    return {
        "id": guarantee.name if guarantee else name,
        "type": question.kind if question else None,
        "instructions": question.instructions if question else None,
        "volume": total,
        "unrecorded": volume.unrecorded,
        "automated": volume.automated,
        "share_automated": volume.automated / total if total else None,
        "max_error": guarantee.max_error if guarantee else None,
        "teacher": guarantee.teacher.name if guarantee and guarantee.teacher else None,
        "audits": audits,
        "audit_errors": errors,
        "audited_error": errors / audits if audits else None,
        "audited_error_interval": wilson_interval(errors, audits) if audits else None,
        "option_bounds": [
            bound_figures(risk, Tally(*counts)) | {"broken": bool(alarm and alarm.bound == risk.title)}
            for risk, counts in zip(guarantee.option_risks if guarantee else (), audited[1:], strict=True)
        ],
        "mix": _by_name(question, mix),
        "mix_at_fit": _by_name(question, at_fit),
        "mix_shift": _total_variation(mix, at_fit) if mix and at_fit else None,
        "alarm": alarm and _alarm_view(alarm),
    }


def _streams(guarantee: Guarantee) -> list[str]:
    return [stream_of(guarantee.key, number) for number in range(1 + len(guarantee.option_risks))]


def _alarm_view(alarm: Alarm) -> Json:
    times = {"time": iso_time(alarm.time), "since": alarm.since and iso_time(alarm.since)}
    return alarm._asdict() | times | {"next_steps": []}


def _by_name(question: Question | None, shares: Sequence[float] | None) -> dict[str, float] | None:
    if question is None or shares is None:
        return None
    named: dict[str, float] = {}
    # A Score's levels may repeat a name.
    for option, share in zip(question.options, shares, strict=True):
        named[option.name] = named.get(option.name, 0.0) + share
    return named


def _total_variation(first: Sequence[float], second: Sequence[float]) -> float:
    """The share of answers that would have to change to turn one mix into the other."""
    # Those of tags add up to more than 1.
    return sum(abs(a - b) for a, b in zip(first, second, strict=True)) / max(2, sum(first) + sum(second))


def _model_names(gateway: AsyncGateway) -> dict[str, str]:
    return {served.config_name: _name_of(served) for served in gateway.registry.models.values()}


def _name_of(served: ServedModel) -> str:
    try:
        return served.name
    except GatewayError:
        # Its backend has never been up to say.
        return ""
