"""vLLM's own /v1/systemone. A token is a word, and the first option is the favourite."""

import json

from tests.support.standin.options import Options
from tests.support.standin.rules import Body, Refusal, require

_FIELDS = {"model", "state", "questions", "instructions", "images", "audio", "cache_salt", "priority"}


def outcomes_of(question):
    if question["type"] == "noul":
        return ["yes", "no"]
    criteria = question["criteria"]
    return list(criteria) if question["type"] == "choice" else [str(level) for level in range(len(criteria))]


def leaning(outcomes, top, share):
    rest = (1 - share) / (len(outcomes) - 1)
    return {name: share if name == top else rest for name in outcomes}


def decide(body: Body, options: Options) -> Body:
    reader, state = options.decisions, body["state"]
    if options.decisions_fail:
        raise Refusal("Internal server error", status=options.decisions_fail)
    if reader is None:
        raise Refusal("The model does not support the structured decision API", status=501)
    require(body.keys() <= _FIELDS, "Extra inputs are not permitted")
    if body["model"] != options.name:
        raise Refusal(f"The model `{body['model']}` does not exist.", "model", 404)
    require(
        reader in ("common", "indented") or "instructions" not in body, "this model takes no instructions"
    )
    text = state if isinstance(state, str) else json.dumps(state, indent=2 if reader == "indented" else None)
    tokens, answers = 0, {}
    for key, question in body["questions"].items():
        length = len(f"{text} {question.get('instructions')}".split())
        too_long = f"question {key!r}: {length} prompt tokens exceed max_model_len - 1={options.context - 1}"
        require(reader == "cutting" or length < options.context, too_long)
        tokens += min(length, options.context)
        outcomes = outcomes_of(question)
        require(len(outcomes) <= 26, f"question {key!r}: at most 26 options for this model")
        answers[key] = {"type": question["type"], "probabilities": leaning(outcomes, outcomes[0], 0.9)}
        answers[key] |= {
            question["type"]: {"choice": outcomes[0], "noul": 0.9, "score": 0.2}[question["type"]]
        }
    return {
        "model": options.name,
        "answers": answers,
        "usage": {"input_tokens": tokens, "output_tokens": len(answers)},
        "diagnostics": {key: {"label_mass": 0.0097 if options.mass_elsewhere else 0.98} for key in answers},
    }
