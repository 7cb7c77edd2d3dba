"""A decision as a System One server can take it, and its answers as we serve them."""

from collections.abc import Collection, Sequence

from gateway.core.decision import Decision, Estimate, Item
from gateway.core.dependencies import Answers, ancestors, picked
from gateway.core.errors import InvalidRequestError, UnsupportedError
from gateway.core.layers.orders import canonical_order, in_callers_order, reorder
from gateway.core.prompts import NEWEST_PROMPT_VERSION, PROMPT_TEMPLATES
from gateway.core.reads import MEDIA_FIELDS
from gateway.core.scoring import normalise

# The most that rounding to two decimals can hide.
_HIDDEN_BY_ROUNDING = 0.005


def check_remote_features(decision: Decision, media: Collection[str]) -> None:
    overrides, sampling = decision.overrides, decision.sampling
    asked = {
        "read": overrides.method,
        "layout": overrides.layout,
        "variants": overrides.variants is not None,
        "orders": (overrides.orders or 1) > 1,
        "prior": overrides.prior,
        "joint": decision.joint,
        "think": decision.think,
        "samples": sampling and sampling.count > 1 and sampling.entropy_threshold is None,
        "steps": sampling and sampling.steps > 1,
        "show_prompts": decision.show_prompts,
    }
    for field, value in asked.items():
        if value:
            raise UnsupportedError((field,), f"`{field}`", "systemone")
    for one in decision.media:
        if one.kind not in media:
            fix = f"If the server takes them, start the gateway with --media {one.kind}."
            raise UnsupportedError((MEDIA_FIELDS[one.kind],), MEDIA_FIELDS[one.kind], "systemone", fix)
    for item in decision.items:
        options = item.question.options
        if item.question.kind == "choice" and len({option.name for option in options}) < len(options):
            raise UnsupportedError(
                ("questions", item.key), "options that read alike", "systemone", "Rename one."
            )


def stand_alone(
    decision: Decision, asked: Sequence[int], answers: Answers, most_characters: int
) -> list[Item]:
    """Most servers ignore shared instructions and `depends_on`, so each question carries what it is to see."""
    items = []
    for index in asked:
        item = decision.items[index]
        question = reorder(item.question, canonical_order(item.question))
        seen = list(answers) if decision.sequential else ancestors(decision.items, index)
        earlier = picked(decision.items, seen, answers)
        shown = PROMPT_TEMPLATES[NEWEST_PROMPT_VERSION].earlier(earlier).strip() if earlier else None
        instructions = "\n\n".join(filter(None, [decision.context, shown, question.instructions]))
        if (most_characters := most_characters - len(instructions)) < 0:
            raise InvalidRequestError(
                ("instructions",),
                "each question must repeat them and the earlier answers for this backend, which makes the request "
                "too large. Shorten them, or send fewer questions.",
                "too_long",
            )
        items.append(Item(item.key, question._replace(instructions=instructions or None)))
    return items


def as_served(item: Item, read: Estimate) -> Estimate:
    """`read` is the server's answer, in canonical order."""
    if item.scoring:
        read = read._replace(probabilities=_without_zeros(read.probabilities))
    return in_callers_order(read, canonical_order(item.question))


def _without_zeros(probabilities: tuple[float, ...]) -> tuple[float, ...]:
    """A rounded 0 means small. Taken for impossible, one mistake would outweigh every other row of a fit."""
    if not (zeros := probabilities.count(0)):
        return probabilities
    hidden = min(_HIDDEN_BY_ROUNDING, min(filter(None, probabilities)) / 2)
    return normalise([p or hidden / zeros for p in probabilities])
