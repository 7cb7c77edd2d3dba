"""Takes one request to its model, and the outcome to its record and its reply."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from gateway.api.requests import Submission
from gateway.core.errors import InvalidRequestError
from gateway.dialects.shared.requests import Json, ParsedRequest, RawRequest
from gateway.engines.base import Call
from gateway.models.admission import share_for
from gateway.models.base import Runtime
from gateway.models.registry import ModelRegistry

Parse = Callable[[RawRequest], ParsedRequest]


async def answer(registry: ModelRegistry, submission: Submission, parse: Parse) -> tuple[ParsedRequest, Json]:
    with routed(registry, submission) as (runtime, raw):
        parsed = await submission.parse(partial(parse, raw), runtime.settings.timeout)
        check_request(registry, runtime, raw, parsed)
        decision = parsed.decision
        call = call_for(submission, parsed, decision.state)
        submission.outcome = await runtime.decide(
            decision, call, show_prompts=parsed.show_prompts, received=submission.received
        )
        decision_id = submission.record and await submission.record(submission, runtime, decision, call)
    return parsed, with_id(parsed.render(submission.outcome), decision_id)


@contextmanager
def routed(registry: ModelRegistry, submission: Submission) -> Iterator[tuple[Runtime, RawRequest]]:
    """Picks the model, and keeps a reload from closing it meanwhile."""
    runtime = registry.select(submission.document.get("model"))
    runtime.start()
    submission.model = runtime.config_name
    # The bodies that wait for a stalled model must leave room for those of the others.
    share = share_for(0, submission.low_priority) / len(registry.runtimes)
    with runtime.admission.body_bytes.holding(submission.size, share), runtime.in_use():
        document, questions = submission.document, runtime.profiles.questions
        yield (
            runtime,
            RawRequest(document, runtime.settings, runtime.has_canvas, submission.attachments, questions),
        )


def check_request(registry: ModelRegistry, runtime: Runtime, raw: RawRequest, parsed: ParsedRequest) -> None:
    if any(one.media not in parsed.decision.media for one in raw.attachments):
        raise InvalidRequestError(
            (), "this form of request takes no files. Put them inline, as content parts."
        )
    if parsed.model is not None:
        registry.require(parsed.model, runtime)


def call_for(submission: Submission, parsed: ParsedRequest, shared_text: str) -> Call:
    """`shared_text` is what its prompts start with, after any media."""
    media = parsed.decision.media
    affinity = shared_text + (media[0].data_url[-4096:] if media else "")
    return submission.call(affinity, parsed.cache_salt, parsed.low_priority)


def with_id(reply: Json, decision_id: str | None) -> Json:
    if decision_id:
        reply["x_decision_id"] = decision_id
    return reply
