"""The handler of every route that answers a decision."""

from collections.abc import Callable

from gateway.core.errors import HttpError, InvalidRequestError
from gateway.dialects.openai.structured import dialect as structured
from gateway.dialects.shared.requests import ParsedRequest, RawRequest
from gateway.dialects.vllm_example import chat as example_chat
from gateway.server.context import RequestContext, WhileConnected
from gateway.server.middleware.requests import Handler
from gateway.server.service import Service
from gateway.strict_json import encode

Parse = Callable[[RawRequest], ParsedRequest]


def deciding(parse: Parse) -> Handler:
    def parse_whole(raw: RawRequest) -> ParsedRequest:
        parsed = parse(raw)
        if not set(raw.attachments).issubset(parsed.decision.media):
            raise InvalidRequestError(
                (), "this form of request takes no files. Put them inline, as content parts."
            )
        return parsed

    async def handle(service: Service, context: RequestContext) -> None:
        parsed = await service.receive(context, parse_whole)
        if parsed.model is not None:
            _require_model(service, parsed.model)
        decision = parsed.decision
        affinity = decision.state + (decision.media[0].data_url[-4096:] if decision.media else "")
        call = service.call_for(context, affinity, parsed.cache_salt, parsed.low_priority)
        with WhileConnected(context):
            context.outcome = await service.runtime.decide(decision, call, show_prompts=parsed.show_prompts)
        reply = parsed.render(context.outcome)
        if parsed.as_events is None:
            await context.reply_json(reply)
            return
        events = [*map(encode, parsed.as_events(reply)), b"[DONE]"]
        await context.reply(b"".join(b"data: %b\n\n" % event for event in events), b"text/event-stream")

    return handle


def _require_model(service: Service, wanted: str) -> None:
    model = service.runtime.supervisor.session().model
    # An adapter's answers are not those of the checkpoint beneath it.
    if wanted not in (model.name, model.adapter or model.source):
        raise HttpError(
            400, "api_usage_error", f"model: this gateway serves {model.name}. Send that name, or jev-latest."
        )


def parse_chat(raw: RawRequest) -> ParsedRequest:
    return (structured.parse if structured.is_constrained(raw.document) else example_chat.parse)(raw)
