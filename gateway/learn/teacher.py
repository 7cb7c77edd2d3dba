"""Takes a model's answers as the labels."""

from gateway.core.decision import Item
from gateway.core.errors import shorten
from gateway.learn.dataset import Case, Dataset
from gateway.learn.reading import answer_case
from gateway.learn.search import default_scoring
from gateway.learn.worker import Worker
from gateway.models.base import Runtime


def label_by_teacher(worker: Worker, dataset: Dataset, teacher: Runtime, unprofiled: bool) -> None:
    """It answers as it is served or, where the new profile is for the teacher itself, as it will be read."""
    scoring = default_scoring(dataset.question, teacher) if unprofiled else None
    items, cases = (Item(dataset.id, dataset.question, scoring=scoring),), dataset.cases
    worker.say(f"For {shorten(dataset.id)}, {teacher.name} will answer all {len(cases):,} rows.")

    async def label(row: int) -> Case:
        (answer,) = await answer_case(teacher, cases[row], items)
        return cases[row]._replace(label=answer.best, taught=answer.probabilities)

    dataset.cases = worker.for_each("Labelling", dataset, len(cases), label)
