"""A question's accuracy for each of its options, and for each stage that answered."""

from collections import Counter, defaultdict

from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation import metrics
from gateway.jobs.evaluation.groups import Group

# An option is weak when the whole interval of its accuracy is below this, and not for a single mistake.
WEAK_BELOW = 0.9


def by_option(group: Group) -> list[Json]:
    answers: dict[str, Counter[str]] = defaultdict(Counter)
    answered: Counter[str] = Counter()
    for label, answer in map(group.names, group.observations):
        answers[label][answer] += 1
        answered[answer] += 1
    return [_option(name, answers[name], answered[name]) for name in group.options]


def weak_options(question: Json) -> list[Json]:
    """The clearest case first."""
    weak = (option for option in question["options"] if option["weak"])
    return sorted(weak, key=lambda option: option["accuracy_interval"][1])


def by_stage(group: Group) -> list[Json]:
    """The busiest first, and empty unless several answered."""
    seen = group.observations
    rows = Counter(one.stage for one in seen)
    right = Counter(one.stage for one in seen if one.prediction.right)
    if len(rows) < 2:
        return []
    return [
        {"name": stage, "share": count / len(seen), **accuracy_of(right[stage], count)}
        for stage, count in rows.most_common()
    ]


def accuracy_of(right: int, rows: int) -> Json:
    return {
        "rows": rows,
        "right": right,
        "accuracy": right / rows if rows else None,
        "accuracy_interval": metrics.wilson_interval(right, rows) if rows else None,
    }


def _option(name: str, answers: Counter[str], answered: int) -> Json:
    rows, right = answers.total(), answers[name]
    return {
        "name": name,
        **accuracy_of(right, rows),
        "answered": answered,
        "precision": right / answered if answered else None,
        "mistaken_for": [
            {"name": other, "rows": count} for other, count in answers.most_common() if other != name
        ],
        "weak": rows - right > 1 and metrics.wilson_interval(right, rows)[1] < WEAK_BELOW,
    }
