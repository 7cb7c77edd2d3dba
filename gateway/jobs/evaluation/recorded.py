"""Records as labelled rows. Those of `label` are brought to the questions that it asks now."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gateway.core.decision import MAX_OPTIONS, NAMED_KINDS, Option, Picked, Question, options_in
from gateway.core.question_key import question_key
from gateway.core.state.places import text_of
from gateway.data.row import matching_names
from gateway.dialects.shared.questions import parse_question
from gateway.jobs.evaluation.examples import NO_LABEL, Columns, Example, Label, Labelled, Reservation
from gateway.system_one import question_json

if TYPE_CHECKING:
    from gateway.records.labelling import Project
    from gateway.records.reader import RecordedRow, RecordedRows

# In place of a stage, in the record of a row that was drawn at random to teach.
ORDINARY = "sample"


def labelled_of(found: "RecordedRows", columns: Columns) -> Labelled:
    examples = [_example(row, columns) for row in found.rows if not row.is_from_label]
    labelled = Labelled(
        found.name, [one for one in examples if one.labels], found.notes, renamed=found.renamed
    )
    if (project := found.project) and (own := [row for row in found.rows if row.is_from_label]):
        labelled.examples[:0] = _restated(own, project, labelled.notes)
        labelled.state = project.state
        labelled.reservation = Reservation(found.location, project.file)
    return labelled


def questions_now(rows: Sequence["RecordedRow"], project: "Project") -> dict[str, Question]:
    """With the options that people have added on the way."""
    questions = {name: parse_question(name, wire) for name, wire in project.questions.items()}
    for row in (row for row in rows if row.id >= project.questions_since):
        for name in row.labels:
            if (question := questions.get(name)) and question.kind in NAMED_KINDS:
                known = [option.name for option in question.options]
                added = [Option(one) for one in _names(row, name) if not matching_names(one, known)]
                questions[name] = question._replace(options=(*question.options, *added)[:MAX_OPTIONS])
    return questions


def _example(row: "RecordedRow", columns: Columns) -> Example:
    labels = {}
    for name, answer in row.answers.items():
        label = Label(answer.question, answer.key, NO_LABEL, profile_id=name if answer.is_fitted else None)
        if not columns.unlabelled and (given := row.labels.get(name)):
            labels[name] = replace(
                label,
                option=given.option,
                new_options=given.new_options,
                random=given.random,
                by_teacher=given.by_teacher,
            )
        elif columns.keeps_all:
            labels[name] = label
    return Example(0, row.request, labels, row.id)


def _restated(rows: Sequence["RecordedRow"], project: "Project", notes: list[str]) -> list[Example]:
    questions = questions_now(rows, project)
    wires = {name: question_json(question) for name, question in questions.items()}
    blank = {
        name: Label(one, question_key(one), NO_LABEL, profile_id=name) for name, one in questions.items()
    }
    reserved = {text_of(row.request["state"]) for row in rows if row.is_drawn}
    examples, outdated, skipped = [], 0, 0
    for row in rows:
        is_earlier = row.is_from_file or row.id < project.reserved_since
        # That may be the very row that now certifies, and not a repeat of it.
        if is_earlier and text_of(row.request["state"]) in reserved:
            continue
        labels = {}
        for asked, given in row.labels.items():
            name = _name_now(asked, row, questions)
            if name is None or (picked := _picked_now(row, asked, questions[name])) is None:
                outdated += 1
            else:
                labels[name] = replace(blank[name], option=picked, random=given.random)
        if row.was_skipped:
            # To leave them out would leave a sample of the easy rows.
            skipped += 1
            labels = blank | labels
        if labels:
            request = {"state": row.request["state"], "questions": wires}
            is_ordinary = not is_earlier and any(one.answered_by == ORDINARY for one in row.answers.values())
            examples.append(Example(0, request, labels, row.id, is_ordinary=is_ordinary))
    if outdated:
        notes.append(f"Labels for options or questions that are no longer asked are left out: {outdated:,}.")
    if skipped:
        notes.append(f"Random rows that were skipped count as wrong if they are automated: {skipped:,}.")
    return examples


def _name_now(asked: str, row: "RecordedRow", questions: Mapping[str, Question]) -> str | None:
    """A lone Choice may have got another id, as when --options gives way to --questions."""
    kind = row.answers[asked].question.kind
    is_lone = len(questions) == len(row.answers) == 1 and kind in NAMED_KINDS
    name = next(iter(questions)) if is_lone else asked
    return name if name in questions and questions[name].kind == kind else None


def _picked_now(row: "RecordedRow", asked: str, question: Question) -> Picked | None:
    picked = row.labels[asked].option
    if row.answers[asked].question.options == question.options:
        return picked
    known = [option.name for option in question.options]
    found = [known.index(now) for name in _names(row, asked) for now in matching_names(name, known)[:1]]
    return frozenset(found) if question.kind == "tags" else next(iter(found), None)


def _names(row: "RecordedRow", asked: str) -> list[str]:
    label = row.labels[asked]
    names = [*(option.name for option in row.answers[asked].question.options), *label.new_options]
    return [names[at] for at in sorted(options_in(label.option))]
