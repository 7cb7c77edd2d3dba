"""A stand-in for a hosted System One server. It knows only the hosted fields, and rounds as that does."""

import asyncio
import contextlib
import math

import httpx
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from gateway.config.settings import Settings
from gateway.engines.systemone.client import SystemOneClient
from tests.support.serving import serving
from tests.support.standin.decisions import leaning, outcomes_of

_CANARY = "The sky is blue."


class Hosted:
    def __init__(self, believe=None, model="jev-9.0.0"):
        # From a state, a question and its outcomes: the favourite, and its probability.
        self.believe = believe or (lambda state, question, outcomes: (outcomes[0], 0.9))
        self.model = model
        self.reset()

    def reset(self):
        # All but the canary's, each with its headers.
        self.requests, self.headers = [], []
        # Responses to give first. Then, one to give always, a change to each reply, or a stall.
        self.script, self.always, self.spoil, self.stalled = [], None, None, False
        self.longest_state = math.inf

    @property
    def asked(self):
        return [
            question.get("instructions") for body in self.requests for question in body["questions"].values()
        ]

    def as_model(self, **more):
        return {"backend": "systemone", "upstream": self.url, **more}

    async def decide(self, request):
        body = await request.json()
        assert body.keys() <= {"model", "state", "questions", "images"}
        assert all(one.keys() <= {"type", "instructions", "criteria"} for one in body["questions"].values())
        canary = body["state"] == _CANARY
        if not canary:
            self.requests.append(body)
            self.headers.append(request.headers)
            while self.stalled:  # noqa: ASYNC110 (another thread clears it)
                await asyncio.sleep(0.01)
            if self.script:
                return self.script.pop(0)
            if len(body["state"]) > self.longest_state:
                return failure(400, {"detail": {"error_type": "max_tokens_exceeded", "message": "Too long."}})
        if self.always:
            return self.always
        answers = {key: self._answer(body["state"], one, canary) for key, one in body["questions"].items()}
        reply = {"model": self.model, "answers": answers, "usage": {"input_tokens": 10, "output_tokens": 1}}
        if self.spoil and not canary:
            self.spoil(reply)
        return JSONResponse(reply)

    def _answer(self, state, question, canary):
        outcomes, kind = outcomes_of(question), question["type"]
        top, share = ("yes", 1.0) if canary else self.believe(state, question, outcomes)
        rounded = {name: round(p, 2) for name, p in leaning(outcomes, top, share).items()}
        if kind == "noul":
            return {"type": kind, "noul": rounded["yes"]}
        # The hosted service keeps no order.
        answer = {"type": kind, "confidence": 0.5, "probabilities": dict(reversed(rounded.items()))}
        return answer | ({"choice": top} if kind == "choice" else {"score": float(top)})


@contextlib.contextmanager
def hosted(*arguments, **options):
    server = Hosted(*arguments, **options)
    with serving(Starlette(routes=[Route("/v1/systemone", server.decide, methods=["POST"])])) as client:
        server.url = client.url
        try:
            yield server
        finally:
            server.stalled = False


def client_to(respond):
    """`respond` takes an httpx request, and gives a response."""
    return SystemOneClient(Settings(upstream="http://127.0.0.1"), transport=httpx.MockTransport(respond))


def failure(status, body=None, **headers):
    return JSONResponse(
        body or {}, status, {name.replace("_", "-"): value for name, value in headers.items()}
    )
