"""Two models' answers to the same rows, side by side."""

from collections.abc import Sequence

from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation import metrics
from gateway.jobs.evaluation.automation import automated
from gateway.jobs.evaluation.examples import NO_LABEL
from gateway.jobs.evaluation.groups import Group, Observation
from gateway.jobs.evaluation.summary import origin_of

Pair = tuple[Observation, Observation]


def compare(ours: Group, theirs: Group) -> Json:
    """Over the rows that both answered. A difference is ours less theirs."""
    pairs = _pairs(ours, theirs)
    labelled = [pair for pair in pairs if pair[0].label.option != NO_LABEL]
    changed = changed_pairs(ours, theirs)
    agreed = len(pairs) - len(changed)
    skipped = sum(
        a.result is None and b.result is None for a, b in zip(ours.outcomes, theirs.outcomes, strict=True)
    )
    return {
        "rows": len(pairs),
        # Failed on either side, or skipped by one alone.
        "unpaired": len(ours.outcomes) - len(pairs) - skipped,
        "not_random": sum(not one.label.random for one, _ in labelled),
        "agreed": agreed,
        "agreement": agreed / len(pairs) if pairs else None,
        "agreement_interval": metrics.wilson_interval(agreed, len(pairs)) if pairs else None,
        "accuracy": _paired([(a.prediction.right, b.prediction.right) for a, b in labelled]),
        "automated": _paired([(a.review is False, b.review is False) for a, b in pairs])
        if any(one.review is not None for pair in pairs for one in pair)
        else None,
        "if_automated": {
            "this": automated([one for one, _ in labelled]),
            "other": automated([other for _, other in labelled]),
        },
        "changed": [_change(ours, *pair) for pair in changed],
    }


def changed_pairs(ours: Group, theirs: Group) -> list[Pair]:
    """The rows with another answer: first those that only the other has right, then the surest."""
    changed = [(a, b) for a, b in _pairs(ours, theirs) if a.prediction.picked != b.prediction.picked]
    return sorted(changed, key=lambda pair: (not pair[1].prediction.right, -pair[0].prediction.confidence))


def _pairs(ours: Group, theirs: Group) -> list[Pair]:
    return [
        (one, other)
        for (_, one), (_, other) in zip(ours.outcomes, theirs.outcomes, strict=True)
        if isinstance(one, Observation) and isinstance(other, Observation)
    ]


def _paired(hits: Sequence[tuple[bool, bool]]) -> Json | None:
    if not (rows := len(hits)):
        return None
    gained, lost, both = hits.count((True, False)), hits.count((False, True)), hits.count((True, True))
    return {
        "rows": rows,
        "this": (both + gained) / rows,
        "other": (both + lost) / rows,
        "gained": gained,
        "lost": lost,
        "difference": (gained - lost) / rows,
        "difference_interval": metrics.paired_interval(gained, lost, rows),
    }


def _change(group: Group, ours: Observation, theirs: Observation) -> Json:
    def answer(seen: Observation) -> Json:
        name = group.name_of(seen.label, seen.prediction.picked)
        return {"answer": name, "probability": seen.prediction.confidence, "review": seen.review}

    return {
        **origin_of(ours.example),
        "label": None if ours.label.option == NO_LABEL else group.name_of(ours.label, ours.label.option),
        "this": answer(ours),
        "other": answer(theirs),
    }
