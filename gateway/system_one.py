"""System One's JSON from the side of whoever asks: questions to send, and answers that prove to fit them."""

import json
import time
from collections.abc import Mapping, Sequence
from email.utils import parsedate_to_datetime
from typing import Any

from gateway.core.decision import Question

# Hosted servers round each probability to two decimals.
_ROUNDING = 0.005
_LONGEST_RETRY_AFTER = 3600.0


def question_json(question: Question) -> dict[str, Any]:
    criteria: Any = {option.name: option.description for option in question.options}
    if question.kind == "score":
        criteria = [json.loads(one.name) if one.structured else one.name for one in question.options]
    elif question.kind == "noul":
        criteria = {"true": criteria["yes"], "false": criteria["no"]}
    return {"type": question.kind, "instructions": question.instructions, "criteria": criteria}


def probabilities_in(answer: Mapping[str, Any], kind: str, outcomes: Sequence[str]) -> list[float] | None:
    """In the order of `outcomes`, and as rounded as they came. None unless the answer fits its question."""
    if answer.get("type", kind) != kind:
        return None
    if kind == "noul":
        return [answer["noul"], 1 - answer["noul"]] if _within(answer.get("noul"), 1) else None
    given = answer.get("probabilities")
    if not isinstance(given, dict) or given.keys() != set(outcomes):
        return None
    if not all(_within(p, 1) for p in [*given.values(), answer.get("confidence", 0)]):
        return None
    if kind == "tags":
        return [given[name] for name in outcomes] if _tags_fit(answer.get("tags"), given) else None
    # Rounding takes from any option, but adds only to those that aren't 0.
    gained, lost = _ROUNDING * sum(p > 0 for p in given.values()), min(0.49, _ROUNDING * len(given))
    if not -lost - 0.01 <= sum(given.values()) - 1 <= gained + 0.01:
        return None
    if kind == "choice":
        choice = answer.get("choice")
        fits = isinstance(choice, str) and given.get(choice, -1) >= max(given.values()) - 2.001 * _ROUNDING
    else:
        fits = _within(answer.get("score"), len(outcomes) - 1)
    return [given[name] for name in outcomes] if fits else None


def retry_after(headers: Mapping[str, str]) -> float:
    """In seconds. 0 if the server doesn't say."""
    value = headers.get("retry-after", "0")
    try:
        seconds = float(headers["retry-after-ms"]) / 1000 if "retry-after-ms" in headers else float(value)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
        except ValueError:
            return 0.0
    return min(seconds, _LONGEST_RETRY_AFTER) if seconds > 0 else 0.0


def _tags_fit(tags: Any, probabilities: Mapping[str, float]) -> bool:
    likely = [name for name, probability in probabilities.items() if probability > 0.5]
    return isinstance(tags, list) and len(tags) == len(likely) and all(name in tags for name in likely)


def _within(value: Any, most: float) -> bool:
    return type(value) in (int, float) and -1e-6 <= value <= most + 1e-6
