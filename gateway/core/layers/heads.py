"""Answers that a profile's heads give, which take no read."""

from collections.abc import Mapping

from gateway.core.decision import HEAD_STAGE, NO_OVERRIDES, Decision, Estimate, Item
from gateway.core.errors import InvalidRequestError, shorten
from gateway.core.layers.calibration import Fit, HeadOutput
from gateway.core.layers.matching import Fits
from gateway.core.layers.orders import canonical_order, restore

# By the item's position.
HeadOutputs = Mapping[int, HeadOutput]


def hidden_from_heads(decision: Decision, item: Item) -> str | None:
    """The field that asks for more than a head can see, which is the state alone."""
    fields = {
        "instructions": decision.context,
        "images or audio": decision.media,
        "depends_on or ask_if": item.depends_on,
        "sequential": decision.sequential,
        "think": decision.think,
        "read, layout, variants, orders or prior": decision.overrides != NO_OVERRIDES,
    }
    return next((name for name, value in fields.items() if value), None)


def heads_wanted(decision: Decision, fits: Fits) -> dict[int, str]:
    """The question_key of each item whose head is to be run."""
    return {
        index: match.key
        for index, item in enumerate(decision.items)
        if (match := fits.match(item)).fit and match.fit.head and not hidden_from_heads(decision, item)
    }


def held_to_answerer(item: Item, head: HeadOutput) -> HeadOutput:
    if item.answerer is None:
        return head
    return head._replace(answers_alone=item.answerer.by_head and item.answerer.stage in (None, HEAD_STAGE))


def answer_by_head(item: Item, fit: Fit, head: HeadOutput) -> Estimate:
    verdict, order = fit.verdict(None, head), canonical_order(item.question)
    return Estimate(
        restore(verdict.probabilities, order),
        None,
        "head",
        # Where the model should have been read too, this is not the answer that was certified.
        review=fit.needs_read(head) or fit.needs_review(verdict.probabilities, verdict.novel),
        tiebreak=order,
        source="head",
        nearest=head.nearest if fit.shows_nearest else (),
    )


def sure_heads(decision: Decision, fits: Fits, heads: HeadOutputs) -> dict[int, Estimate]:
    """The answers for which no model need be read."""
    answers = {}
    for index, head in heads.items():
        item = decision.items[index]
        if (fit := fits.match(item).fit) and not fit.needs_read(head):
            answers[index] = answer_by_head(item, fit, head)
    return answers


def answers_without_model(decision: Decision, fits: Fits, heads: HeadOutputs) -> list[Estimate]:
    """For a gateway that has no language model."""
    return [
        answer_by_head(item, require_head(decision, item, fits), heads[index])
        for index, item in enumerate(decision.items)
    ]


def require_head(decision: Decision, item: Item, fits: Fits) -> Fit:
    _, fit, near_miss = fits.match(item)
    if fit and fit.head and (fit.method != "examples" or fit.head_first is not None):
        if not (field := hidden_from_heads(decision, item)):
            return fit
        reason = f"a head sees the state alone. Leave out {field}"
    elif near_miss:
        name = shorten(near_miss)
        reason = (
            f'this is not quite the profile\'s question {name!r}. Send that exactly, or {{"use": "{name}"}}'
        )
    else:
        reason = "no profile has a head for this question. Fit one, or start the gateway with a model"
    raise InvalidRequestError(
        ("questions", item.key),
        f"the gateway has no language model (--backend none), and {reason}.",
        "no_head",
    )
