"""A question's accuracy for each of its options, and for each stage that answered."""

from collections import Counter, defaultdict

from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation import metrics
from gateway.jobs.evaluation.groups import Group
from gateway.jobs.evaluation.option_figures import figures_by_option
from gateway.policy.evidence import OptionFigures
from gateway.policy.risks import Risk, Tally

# An option is weak when the whole interval of its accuracy is below this, and not for a single mistake.
WEAK_BELOW = 0.9


def by_option(group: Group) -> list[Json]:
    rows = list(map(group.answered, group.observations))
    mistaken: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for label, answer, _ in rows:
        # A tag that is left out has not been taken for another.
        if isinstance(label, int) and isinstance(answer, int) and label != answer:
            mistaken[label][group.options[answer]] += 1
    overall = figures_by_option(group.options, [row._replace(automated=True) for row in rows])
    automated = figures_by_option(group.options, list(map(group.answered, group.representative)))
    return [
        _option(own, mistaken[at]) | {"automation": automated[at].model_dump(exclude={"name"})}
        for at, own in enumerate(overall)
    ]


def by_bound(group: Group) -> list[Json]:
    rows = [group.answered(one) for one in group.observations if one.label.random]
    return [bound_figures(risk, risk.tally(rows)) for risk in group.option_risks]


def bound_figures(risk: Risk, tally: Tally) -> Json:
    counted, missed = tally
    return {
        "measure": risk.measure,
        "option": risk.name,
        "least": risk.least,
        "rows": counted,
        "missed": missed,
        "value": 1 - missed / counted if counted else None,
        "interval": metrics.wilson_interval(counted - missed, counted) if counted else None,
    }


def automation_by_option(question: Json) -> tuple[list[OptionFigures], bool]:
    """Also whether any answer was automated."""
    by_profile = question["automation"] and question["automation"]["profile"]
    options = [OptionFigures(name=option["name"], **option["automation"]) for option in question["options"]]
    return options, bool(by_profile and by_profile["rows"])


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


def _option(option: OptionFigures, mistaken_for: Counter[str]) -> Json:
    rows, right = option.rows, option.right
    return {
        "name": option.name,
        **accuracy_of(right, rows),
        "answered": option.answered,
        "precision": right / option.answered if option.answered else None,
        "mistaken_for": [{"name": other, "rows": count} for other, count in mistaken_for.most_common()],
        "weak": rows - right > 1 and metrics.wilson_interval(right, rows)[1] < WEAK_BELOW,
    }
