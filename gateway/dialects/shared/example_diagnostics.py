"""`diagnostics` as vLLM's example gateway words it."""

from collections.abc import Sequence

from gateway.core.decision import Decision, Estimate, Item, Outcome, Sampling, Skipped
from gateway.core.layers.generations import generations_of
from gateway.core.scoring import entropy
from gateway.dialects.shared.requests import Json


def example_diagnostics(decision: Decision, outcome: Outcome) -> Json:
    items, usage = decision.items, outcome.usage
    sampling = decision.sampling or Sampling()
    read = {index: answer for index, answer in enumerate(outcome.answers) if isinstance(answer, Estimate)}
    groups = [[(items[index], read[index]) for index in group] for group in outcome.groups]
    samples = [_samples(group, sampling) for group in groups]
    thoughts = [
        {"text": thought.text, "tokens": thought.tokens, "closed": thought.closed, "ms": thought.milliseconds}
        for group in groups
        if (thought := group[0][1].thought)
    ]
    generations = generations_of(items)
    conditioned = len(generations) > 1 or (decision.sequential and len(groups) > 1)
    return {
        "steps": sampling.steps,
        "stages": [[items[index].key for index in one] for one in generations],
        "skipped": {
            items[index].key: _why_skipped(answer, items)
            for index, answer in enumerate(outcome.answers)
            if isinstance(answer, Skipped)
        },
        "chunks": [[item.key for item, _ in group] for group in groups],
        "chunk_prompt": "shared" if decision.shared_chunk_prompt else "own",
        "sequential": decision.sequential,
        "conditioning": "restated" if conditioned else None,
        "thought": _one_or_all(thoughts) or None,
        "samples": {key: _one_or_all([one[key] for one in samples]) for key in ("n", "tops", "policy")},
        "timing": {"total_ms": usage.total_seconds * 1000, "reads": usage.reads},
        "prompt_tokens": usage.longest_prompt,
        "questions": {
            items[index].key: {
                "pos": answer.slot,
                "entropy": [entropy(draw) for draw in draws_of(answer)],
                "label_mass": answer.label_mass,
                "argmax_is_label": answer.argmax_is_label,
            }
            for index, answer in read.items()
        },
        "engine": outcome.engine,
    }


def draws_of(estimate: Estimate) -> Sequence[Sequence[float]]:
    return estimate.draws or (estimate.probabilities,)


def _samples(group: Sequence[tuple[Item, Estimate]], sampling: Sampling) -> Json:
    count = min(len(draws_of(answer)) for _, answer in group)
    tops = [{item.key: _top(item, draws_of(answer)[draw]) for item, answer in group} for draw in range(count)]
    policy: Json = {"mode": "fixed", "n": count}
    if sampling.entropy_threshold is not None:
        policy = {
            "mode": "auto",
            "max": sampling.count,
            "threshold": sampling.entropy_threshold,
            "extended": count > 1,
            "first_read_entropy": {item.key: entropy(draws_of(answer)[0]) for item, answer in group},
        }
    return {"n": count, "tops": tops, "policy": policy}


def _top(item: Item, draw: Sequence[float]) -> list[str | float]:
    return [item.question.options[draw.index(max(draw))].name, max(draw), entropy(draw)]


def _why_skipped(skipped: Skipped, items: Sequence[Item]) -> Json:
    options = items[skipped.because].question.options
    return {
        "because": items[skipped.because].key,
        "was": None if skipped.was is None else options[skipped.was].name,
        "wanted": [options[index].name for index in sorted(skipped.wanted)],
    }


def _one_or_all(values: Sequence[object]) -> object:
    return values[0] if len(values) == 1 else values
