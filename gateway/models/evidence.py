"""A request that reads its state more than once: in windows, to explain its answers, or both."""

from dataclasses import replace

from gateway.core.decision import Decision, Outcome
from gateway.core.layers.matching import Fits
from gateway.core.layers.occlusion import MOST_REMOVALS, most_removals
from gateway.models.explained import explained
from gateway.models.variants import Variants
from gateway.models.windowed import WindowReader
from gateway.models.workload import HEAVY_CHARACTERS


async def decide_with_evidence(variants: Variants, fits: Fits, show_prompts: bool) -> Outcome:
    decision, removals = variants.decision, 0
    if decision.explain:
        removals = _most_removals(decision)
        apart = ', or "joint": false' if decision.joint else ""
        fix = f"It may ask each question {removals} more times. Send fewer questions{apart}."
        variants.require_reads(1 + removals, "explain", fix)
    if decision.windows:
        reader = WindowReader(variants, fits, show_prompts, removals)
        items, (outcome, windows) = reader.items, await reader.read()
    else:
        items, windows = decision.items, ()
        outcome = await variants.ask_as_sent(decision.about(decision.state), show_prompts)
    if decision.explain:
        outcome = await explained(variants, items, outcome, windows)
    return replace(outcome, usage=variants.usage, stage_calls=tuple(variants.stage_calls))


def _most_removals(decision: Decision) -> int:
    """With the intact state, which is asked about once more."""
    is_short = len(decision.state) <= HEAVY_CHARACTERS and not decision.windows
    if is_short and (removals := most_removals(decision.content)) < MOST_REMOVALS:
        return 1 + removals
    # Questions that share a canvas are all asked about each part that any of them wants.
    return (1 + MOST_REMOVALS) * (len(decision.items) if decision.joint else 1)
