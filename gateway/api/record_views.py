"""A record as its caller sees it, and as a reviewer does."""

from collections.abc import Mapping

from gateway.core.decision import Item
from gateway.dialects.shared.requests import Json
from gateway.records.labels import Labels
from gateway.records.record import Answer, Record
from gateway.records.spelling import label_of, share_names, wire_questions
from gateway.records.times import iso_time, seconds_of


def record_view(labels: Labels) -> Json:
    record = labels.record
    items = record.questions.items
    return _request_view(record) | {
        "profile": record.content.profile,
        "questions": wire_questions(record.questions),
        "answers": {items[at].key: _answer_view(items[at], answer) for at, answer in record.answers.items()},
        **labels_view(labels),
    }


def labels_view(labels: Labels) -> Json:
    items, counted = labels.record.questions.items, labels.strongest().items()
    return {
        "labels": {str(items[at].key): label_of(items[at].question, *one.label) for at, one in counted},
        "labelled_by": {
            str(items[at].key): {"source": one.role, "name": one.labeller} for at, one in counted
        },
    }


def item_view(labels: Labels, new_options: Mapping[str, list[str]]) -> Json:
    record, waiting = labels.record, labels.waiting()
    answers = record.answers
    # A suggestion pulls a label towards it, and would hide the very errors that an audit is to count.
    blind = any(answers[at].drawn for at in waiting)
    items, keys = record.questions.items, record.questions.keys
    questions = [
        _question_view(items[at], None if blind else answers[at])
        | {"new_options": new_options.get(keys[at], [])}
        for at in waiting
    ]
    return _request_view(record) | {"blind": blind, "questions": questions}


def _request_view(record: Record) -> Json:
    return {
        "decision_id": record.id,
        "time": iso_time(seconds_of(record.id)),
        "model": record.model,
        "state": record.content.state,
        "instructions": record.content.instructions,
        "media": record.content.media,
    }


def _answer_view(item: Item, answer: Answer) -> Json:
    return {
        "answer": label_of(item.question, answer.picked),
        "probabilities": dict(zip(share_names(item.question), answer.probabilities, strict=True)),
        "stage": answer.stage,
        "review": answer.review,
        "review_reason": answer.review_reason,
        "audit": answer.is_audit,
        "fit": answer.guarantee,
    }


def _question_view(item: Item, answer: Answer | None) -> Json:
    question = item.question
    return {
        "id": item.key,
        "type": question.kind,
        "instructions": question.instructions,
        "options": [
            {
                "label": label_of(question, index),
                "name": option.name,
                "description": option.description,
                "probability": answer.probabilities[index] if answer else None,
            }
            for index, option in enumerate(question.options)
        ],
        "suggestion": label_of(question, answer.picked) if answer else None,
        "reason": answer.review_reason if answer else None,
    }
