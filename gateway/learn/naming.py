"""Gives each fitted question its id. Callers `use` it, so a refit must keep it."""

from collections import Counter
from collections.abc import Mapping, Sequence

from gateway.core.errors import shorten
from gateway.data import FileError
from gateway.jobs.evaluation.examples import Example, Labelled
from gateway.policy.profile import distinct_ids


def name_questions(
    labelled: Labelled, questions: Mapping[str, Sequence[tuple[Example, str]]], known_ids: Mapping[str, str]
) -> dict[str, str]:
    """All are by question_key. Each question has its rows, with each row's name for it."""
    names, in_file = {}, set()
    for key, rows in questions.items():
        # A record may have the name that its caller gave the question.
        if written := [name for example, name in rows if not example.record]:
            in_file.add(key)
        counts = Counter(written or [name for _, name in rows])
        usual = min(counts, key=lambda name: (-counts[name], name))
        names[key] = usual if written else known_ids.get(key, usual)
    for key in names.keys() - in_file:
        if any(names[other] == names[key] for other in in_file):
            raise FileError(
                labelled.name,
                f"the file and the records have different questions called {shorten(names[key])!r}: their options or "
                "wording differ. Give the file the records' question with --questions, or fit one of the two alone.",
            )

    def claim(key: str) -> tuple[str, int]:
        """The question that was asked last, or else most often, keeps its id."""
        return max(example.record or "" for example, _ in questions[key]), len(questions[key])

    keys = sorted(sorted(names), key=claim, reverse=True)
    ids = dict(zip(keys, distinct_ids([names[key] for key in keys]), strict=True))
    labelled.notes += [
        f"Different questions are called {shorten(names[key])!r}, so one of them is now {shorten(name)!r}."
        for key, name in ids.items()
        if name != names[key]
    ]
    return ids
