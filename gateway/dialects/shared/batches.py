"""What a dialect makes of a request that asks the same questions about many states."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gateway.config.settings import Settings
from gateway.core.decision import Decision
from gateway.core.errors import GatewayError, InvalidRequestError
from gateway.dialects.shared.requests import Json, ParsedRequest
from gateway.strict_json import encode

# The least that a state can be. What fails with it is no state's fault.
LEAST_STATE = "."


@dataclass(frozen=True, slots=True)
class ParsedBatch:
    # The request's field that lists the states.
    field: str
    # All that they share, as a request about LEAST_STATE. It renders each one's outcome.
    shared: ParsedRequest
    # An error stands for a state that is at fault.
    decisions: Sequence[Decision | GatewayError]
    # Makes the reply of the model's name and each state's result.
    render: Callable[[str, Sequence[Json | GatewayError]], Json]
    # Given a state's position and its fault, returns the error that takes its result's place. It raises
    # instead if the call has no use for a part of the results. No position means that what they share is at fault.
    blame: Callable[[int | None, GatewayError], GatewayError] = lambda _, error: error
    # For records: a state's request as if it had been sent alone. Without it nothing is recorded.
    alone: Callable[[int], Json] | None = None
    # The text that every prompt starts with, if a router should keep them together for it.
    prefix: str | None = None


def check_state_count(states: object, field: str, settings: Settings) -> None:
    """Comes before validation, which takes time for each state."""
    if isinstance(states, list) and len(states) > settings.max_states:
        raise _too_many(field, len(states), settings.max_states, f"the limit is {settings.max_states}")


def check_repetition(batch: ParsedBatch, reads_a_state: int, settings: Settings) -> None:
    """The prompts and the reply repeat what the states share. Repeated, it must fit one request's limits."""
    decision, count = batch.shared.decision, len(batch.decisions)
    asked = [(item.key, item.question) for item in decision.items]
    size = len(encode([decision.context, asked])) + sum(len(one.data_url) for one in decision.media)
    options = sum(len(item.question.options) for item in decision.items)
    limits = [
        ("could take {} reads", reads_a_state, settings.max_reads, "too_many_reads"),
        ("repeats {} bytes of questions, instructions and media", size, settings.max_body_bytes, "too_long"),
        ("has {} options", options, settings.max_json_values, "too_long"),
    ]
    cost, each, limit, code = min(limits, key=lambda one: one[2] // one[1])
    # One state is always as good as a single request, which has checks of its own.
    if count > (most := max(1, limit // each)):
        raise _too_many(
            batch.field, count, most, f"each {cost.format(each)}, and the cap is {limit} in all", code
        )


def without_frames(error: GatewayError) -> GatewayError:
    """For an error that is kept. Its traceback would keep its prompt too."""
    error.__traceback__ = error.__context__ = error.__cause__ = None
    return error


def _too_many(field: str, count: int, most: int, reason: str, code: str = "too_long") -> InvalidRequestError:
    return InvalidRequestError((field,), f"{count} are too many: {reason}. Send at most {most} a call.", code)
