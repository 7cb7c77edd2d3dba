"""Takes one request to its model, and the outcome to its record and its reply."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from gateway.api.requests import Submission
from gateway.core.errors import InvalidRequestError
from gateway.dialects.shared.requests import Json, ParsedRequest, RawRequest
from gateway.engines.base import Call
from gateway.models.admission import share_for
from gateway.models.registry import ModelRegistry
from gateway.models.served import ServedModel

Parse = Callable[[RawRequest], ParsedRequest]


async def answer(registry: ModelRegistry, submission: Submission, parse: Parse) -> tuple[ParsedRequest, Json]:
    with routed(registry, submission) as (served, raw):
        parsed = await submission.parse(partial(parse, raw), served.settings.timeout)
        check_request(registry, served, raw, parsed)
        decision = parsed.decision
        call = call_for(submission, parsed, decision.state)
        submission.outcome = await served.answer(decision, call, submission.received)
        decision_id = submission.record and await submission.record(submission, served, decision)
    return parsed, with_id(parsed.render(submission.outcome), decision_id)


@contextmanager
def routed(registry: ModelRegistry, submission: Submission) -> Iterator[tuple[ServedModel, RawRequest]]:
    """Picks the model, and keeps a reload from closing it meanwhile."""
    served = registry.select(submission.document.get("model"))
    served.start()
    submission.model = served.config_name
    # The bodies that wait for a stalled model must leave room for those of the others.
    share = share_for(0, submission.low_priority) / len(registry.models)
    with served.admission.body_bytes.holding(submission.size, share), served.in_use():
        document, attachments, profiles = submission.document, submission.attachments, served.profiles
        raw = RawRequest(
            document, served.settings, served.has_canvas, attachments, profiles.questions, profiles.renamed
        )
        yield served, raw


def check_request(
    registry: ModelRegistry, served: ServedModel, raw: RawRequest, parsed: ParsedRequest
) -> None:
    if any(one.media not in parsed.decision.media for one in raw.attachments):
        raise InvalidRequestError(
            (), "this form of request takes no files. Put them inline, as content parts."
        )
    if parsed.model is not None:
        registry.require(parsed.model, served)


def call_for(submission: Submission, parsed: ParsedRequest, shared_text: str) -> Call:
    """`shared_text` is what its prompts start with, after any media."""
    media = parsed.decision.media
    affinity = shared_text + (media[0].data_url[-4096:] if media else "")
    return submission.call(affinity, parsed.cache_salt, parsed.low_priority)


def with_id(reply: Json, decision_id: str | None) -> Json:
    if decision_id:
        reply["x_decision_id"] = decision_id
    return reply
