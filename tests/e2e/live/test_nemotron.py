"""A tiny Nemotron in ar_mode on vLLM. The plug-in is loaded, and must leave it alone."""

import httpx
import pytest

from gateway.config.settings import Settings
from gateway.core.reads import flatten
from tests.e2e.live.decisions import TICKET, assert_answers_over_http, decide, shares_by_word
from tests.e2e.live.real_vllm import TINY, real_vllm
from tests.support import tiny_models
from tests.support.serving import served
from tests.support.standin import MASK
from tests.support.standin.connect import opened

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    # Neither the folder nor the served name says what the model is.
    folder = tiny_models.nemotron(tmp_path_factory.mktemp("tiny"))
    return lambda *flags: real_vllm(folder, *TINY, "--served-model-name", "m", *flags)


async def test_in_ar_mode_all_three_types_are_read_at_a_trailing_mask(serve):
    with serve("--hf-overrides", '{"ar_mode": true}') as url:
        with served(upstream=url) as gateway:
            assert_answers_over_http(gateway)
        [outcome] = await decide(Settings(upstream=url), {})
        async with opened(url) as (_, model), httpx.AsyncClient(timeout=120, trust_env=False) as client:
            noul = outcome.answers[1].read
            body = {"prompt": flatten(noul.prompt), "max_tokens": 1, "temperature": 0, "logprobs": 0}
            body["logprob_token_ids"] = noul.candidates
            reply = (await client.post(f"{url}/v1/completions", json=body)).json()
    assert outcome.backend == "nemotron-ar"
    assert dict(model.findings)["scores"] == "by logprob_token_ids, up to 256 a call"
    for item, answer in zip(TICKET.items, outcome.answers, strict=True):
        assert flatten(answer.read.prompt)[-1] == MASK
        assert len(set(answer.probabilities)) == len(item.question.options)
    [row] = reply["choices"][0]["logprobs"]["top_logprobs"]
    assert outcome.answers[1].probabilities == pytest.approx(shares_by_word(row, ("yes", "no")), abs=1e-4)
