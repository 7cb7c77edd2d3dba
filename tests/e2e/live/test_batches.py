"""Batches and reranking on SmolLM2-135M with its trained weights, where states share forwards and a cache."""

import pytest

from gateway import Choice, Gateway, Noul
from tests.e2e.live.real_vllm import SMOLLM2

pytestmark = pytest.mark.live

STATES = [
    "Where is my invoice?",
    "You thieves! I am furious!",
    {"text": "My parcel never came."},
    "Thanks.",
    "Worst service ever.",
    "Where is my parcel?",
]
QUESTIONS = {"angry": Noul("Is the customer angry?"), "team": Choice("Which team?", ["billing", "shipping"])}


@pytest.fixture(scope="module")
def embedded():
    with Gateway(model=SMOLLM2, device="cpu", dtype="float32") as gateway:
        yield gateway


def test_each_state_gets_what_it_gets_alone(embedded):
    def numbers(reply):
        return [reply.nouls["angry"].noul, reply.choices["team"].probabilities["billing"]]

    together = list(map(numbers, embedded.decide_many(STATES, QUESTIONS, cache_salt="together")))
    for state, found in zip(STATES, together, strict=True):
        assert found == pytest.approx(numbers(embedded.decide(state, QUESTIONS)), abs=1e-4)
    # Otherwise results in the wrong order would pass.
    assert len({round(angry, 3) for angry, _ in together}) == len(STATES)


def test_each_document_scores_as_it_does_alone(embedded):
    documents = ["Refunds take a week.", "Parcels take three days.", "We sell cards."]
    for result in embedded.rerank("Where is my refund?", documents, cache_salt="together").results:
        (alone,) = embedded.rerank("Where is my refund?", [documents[result.index]]).results
        assert result.relevance_score == pytest.approx(alone.relevance_score, abs=1e-4)
