"""The encoders that are run from safetensors, on tiny random weights, against transformers."""

import json

import numpy
import pytest
import tokenizers
import torch
import transformers
from safetensors.torch import load_file, save_file

from gateway.core.errors import ConfigurationError
from gateway.learners import MULTILINGUAL_ENCODER
from gateway.learners.encoders.checkpoint import FAMILIES
from gateway.learners.encoders.encoder import Encoder
from gateway.learners.encoders.files import find_encoder
from gateway.learners.encoders.network import padded
from gateway.learners.encoders.torch_network import TorchNetwork
from gateway.learners.learner import unit

WORDS = ["[UNK]", "[PAD]", *"abcdefghij"]
# The longest is past ModernBERT's local attention, and into MPNet's shared distances.
TEXTS = [" ".join(numpy.random.default_rng(size).choice(WORDS[2:], size)) for size in (1, 9, 10, 11, 150)]
# torch takes this for a device of its own, so it gets what a GPU would.
THROUGH_TORCH = "cpu:0"


def saved(folder, family, with_task=False):
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 3, "vocab_size": len(WORDS)}
    sizes |= {"intermediate_size": 24, "hidden_dim": 24, "embedding_size": 16, "pad_token_id": 1}
    marks = dict.fromkeys(["bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"], 0)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **sizes, **marks)
    model = (transformers.AutoModelForMaskedLM if with_task else transformers.AutoModel).from_config(config)
    for weights in model.parameters():
        torch.nn.init.normal_(weights, 0, 0.5)
    model.save_pretrained(folder)
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({w: at for at, w in enumerate(WORDS)}, "[UNK]")
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return model.base_model.eval()


def by_transformers(model, encoder, texts):
    with torch.no_grad():
        states = [model(torch.tensor(windows))[0][0] for windows in encoder.tokenizer.windows(texts)]
    return unit(numpy.stack([one.mean(0).numpy() for one in states]))


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gives_the_vectors_that_transformers_gives(tmp_path, family):
    model = saved(tmp_path, family, with_task=family != "mpnet")
    for device in ("cpu", THROUGH_TORCH):
        encoder = Encoder(find_encoder(str(tmp_path)), device)
        assert encoder.encode(TEXTS) == pytest.approx(by_transformers(model, encoder, TEXTS), abs=1e-4)


@pytest.mark.parametrize("pooling", ["mean", "cls", "max", "lasttoken"])
def test_an_adapter_is_served_as_it_was_tuned(tmp_path, pooling):
    saved(tmp_path, "modernbert")
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode": pooling}))
    encoder, random = Encoder(find_encoder(str(tmp_path))), numpy.random.default_rng(0)
    adapter = {"2.attention": tuple(random.normal(size=shape).astype("f4") for shape in ((48, 2), (2, 16)))}
    batch = padded([windows[0] for windows in encoder.tokenizer.windows(TEXTS)])
    learning = {part: tuple(map(torch.from_numpy, pair)) for part, pair in adapter.items()}
    in_tuning = unit(TorchNetwork(encoder.checkpoint, pooling, {}, "cpu").pooled(*batch, learning).numpy())
    assert encoder.tuned(adapter).encode(TEXTS) == pytest.approx(in_tuning, abs=1e-4)
    assert encoder.encode(TEXTS) != pytest.approx(in_tuning, abs=1e-2)


@pytest.mark.parametrize("device", ["cpu", THROUGH_TORCH])
@pytest.mark.parametrize("pooling", ["mean", "max"])
def test_a_text_with_no_token_has_no_direction_and_disturbs_no_other(tmp_path, pooling, device):
    # This tokenizer puts no marks around a text.
    saved(tmp_path, "bert")
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode": pooling}))
    encoder = Encoder(find_encoder(str(tmp_path)), device)
    assert not encoder.encode([""]).any()
    blank, other = encoder.encode([" ", "a b"])
    assert not blank.any() and other == pytest.approx(encoder.encode(["a b"])[0])


def test_old_names_and_bfloat16_are_read(tmp_path):
    model = saved(tmp_path, "bert").bfloat16().float()
    tensors = {
        key.replace("LayerNorm.weight", "LayerNorm.gamma").replace(
            "LayerNorm.bias", "LayerNorm.beta"
        ): one.bfloat16()
        for key, one in load_file(tmp_path / "model.safetensors").items()
    }
    save_file(tensors, tmp_path / "other")
    (tmp_path / "other").replace(tmp_path / "model.safetensors")
    encoder = Encoder(find_encoder(str(tmp_path)))
    assert encoder.encode(TEXTS) == pytest.approx(by_transformers(model, encoder, TEXTS), abs=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        {"model_type": "deberta-v2"},
        {"hidden_act": "relu"},
        {"position_embedding_type": "alibi"},
        {"auto_map": {"a": "b"}},
    ],
)
def test_what_would_be_run_otherwise_needs_its_onnx_file(tmp_path, change):
    saved(tmp_path, "bert")
    (tmp_path / "config.json").write_text(
        json.dumps(json.loads((tmp_path / "config.json").read_text()) | change)
    )
    with pytest.raises(ConfigurationError, match=r"Other kinds need onnx/model\.onnx"):
        find_encoder(str(tmp_path))


def test_weights_that_are_cut_short_are_refused(tmp_path):
    saved(tmp_path, "bert")
    (tmp_path / "model.safetensors").write_bytes((tmp_path / "model.safetensors").read_bytes()[:-100])
    with pytest.raises(ConfigurationError, match="does not run as a sentence encoder"):
        Encoder(find_encoder(str(tmp_path)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        MULTILINGUAL_ENCODER,
        "answerdotai/ModernBERT-base",
        "sentence-transformers/all-mpnet-base-v2",
        "distilbert/distilbert-base-uncased",
        "FacebookAI/roberta-base",
    ],
)
def test_real_weights_too(name):
    encoder, texts = Encoder(find_encoder(name)), ["Wo ist meine Karte?", "I was charged twice. " * 20]
    expected = by_transformers(transformers.AutoModel.from_pretrained(name), encoder, texts)
    assert encoder.encode(texts) == pytest.approx(expected, abs=1e-4)
