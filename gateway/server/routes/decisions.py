"""The handler of every route that answers a decision."""

from collections.abc import Callable

from gateway.core.errors import InvalidRequest, Refused
from gateway.dialects.openai.structured import dialect as structured
from gateway.dialects.shared.requests import Exchange, Received
from gateway.dialects.vllm_example import chat as example_chat
from gateway.server.context import Visit, WhileConnected, encode_json
from gateway.server.middleware.requests import Handler
from gateway.server.service import Service

Parse = Callable[[Received], Exchange]


def deciding(parse: Parse) -> Handler:
    def parse_whole(received: Received) -> Exchange:
        exchange = parse(received)
        if not set(received.attachments).issubset(exchange.decision.media):
            raise InvalidRequest(
                (), "this form of request takes no files. Put them inline, as content parts."
            )
        return exchange

    async def handle(service: Service, visit: Visit) -> None:
        exchange = await service.receive(visit, parse_whole)
        if exchange.model is not None:
            _require_model(service, exchange.model)
        decision = exchange.decision
        affinity = decision.state + (decision.media[0].data_url[-4096:] if decision.media else "")
        call = service.call_for(visit, affinity, exchange.cache_salt, exchange.low_priority)
        with WhileConnected(visit):
            visit.outcome = await service.decider.decide(decision, call, show_prompts=exchange.show_prompts)
        reply = exchange.render(visit.outcome)
        if exchange.as_events is None:
            await visit.reply_json(reply)
            return
        events = [*map(encode_json, exchange.as_events(reply)), b"[DONE]"]
        await visit.reply(b"".join(b"data: %b\n\n" % event for event in events), b"text/event-stream")

    return handle


def _require_model(service: Service, wanted: str) -> None:
    model = service.decider.supervisor.session().model
    # An adapter's answers are not those of the checkpoint beneath it.
    if wanted not in (model.name, model.adapter or model.source):
        raise Refused(
            400, "api_usage_error", f"model: this gateway serves {model.name}. Send that name, or jev-latest."
        )


def parse_chat(received: Received) -> Exchange:
    return (structured.parse if structured.is_constrained(received.document) else example_chat.parse)(
        received
    )
