"""Every engine keeps one contract. tests/e2e/live holds a real vLLM and a real llama-server to it too."""

import json

import pytest

from tests.engines.contract import check_contract
from tests.engines.llamacpp.standin import llama_standin
from tests.support.standin import StandIn
from tests.support.tiny_models import nemotron


@pytest.fixture
def vllm():
    with StandIn(mode="ar") as backend:
        yield {"upstream": backend.url}


@pytest.fixture
def llamacpp():
    with llama_standin() as backend:
        yield {"upstream": backend.url}


@pytest.fixture
def embedded(tmp_path):
    import torch
    import transformers

    # Another architecture takes the place of that checkpoint, and keeps its tokenizer and template.
    shape = json.loads((nemotron(tmp_path) / "config.json").read_text())
    sizes = {
        name: shape[name] for name in ("vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers")
    }
    torch.manual_seed(0)
    config = transformers.LlamaConfig(**sizes, num_attention_heads=2, initializer_range=0.2)
    transformers.LlamaForCausalLM(config).save_pretrained(tmp_path)
    return {"model": tmp_path, "device": "cpu"}


@pytest.fixture(params=["vllm", "llamacpp", "embedded"])
def settings(request):
    return request.getfixturevalue(request.param)


async def test_the_engine_keeps_the_contract(settings):
    await check_contract(**settings)
