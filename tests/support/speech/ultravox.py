"""An Ultravox of trained parts, whisper-tiny and SmolLM2-135M, joined by a random projector."""

import json
import math
import shutil
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch.nn import functional
from transformers import AutoModelForCausalLM, AutoTokenizer, WhisperFeatureExtractor, WhisperModel

WHISPER, SMOLLM2 = "openai/whisper-tiny", "HuggingFaceTB/SmolLM2-135M-Instruct"
_HEARD, _INNER, _READ, _STACK = 384, 256, 576, 8


def build(folder: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(SMOLLM2)
    tokenizer.add_special_tokens({"additional_special_tokens": ["<|audio|>"]})
    tokenizer.save_pretrained(folder)
    config = {"architectures": ["UltravoxModel"], "model_type": "ultravox"}
    config |= {"audio_model_id": WHISPER, "text_model_id": SMOLLM2, "vocab_size": len(tokenizer) - 1}
    config |= {"audio_token_index": len(tokenizer) - 1, "hidden_size": _INNER, "stack_factor": _STACK}
    (folder / "config.json").write_text(json.dumps(config))
    shutil.copy(Path(__file__).with_name("ultravox_processor.py"), folder)
    processor = {"auto_map": {"AutoProcessor": "ultravox_processor.UltravoxProcessor"}}
    (folder / "processor_config.json").write_text(
        json.dumps(processor | {"processor_class": "UltravoxProcessor"})
    )
    projector = {
        "ln_pre": torch.normal(1, 0.2, (_HEARD * _STACK,)),
        "linear_1": torch.normal(0, 0.02, (_INNER, _HEARD * _STACK)),
        "linear_2": torch.normal(0, 0.1, (_READ, _INNER // 2)),
        # About the size of SmolLM2's own embeddings.
        "ln_post": torch.normal(0.1, 0.02, (_READ,)),
    }
    weights = {f"multi_modal_projector.{name}.weight": tensor for name, tensor in projector.items()}
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})


def load(folder: Path):
    """transformers has both towers, but no Ultravox. So the join is written out here, apart from vLLM's."""
    tokenizer, extractor = AutoTokenizer.from_pretrained(SMOLLM2), WhisperFeatureExtractor()
    encoder = WhisperModel.from_pretrained(WHISPER, dtype=torch.float32, use_kernels=False).encoder
    reader = AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32, use_kernels=False)
    projector = {name.split(".")[1]: one for name, one in load_file(folder / "model.safetensors").items()}

    def hear(chunk: torch.Tensor, longest: int) -> torch.Tensor:
        mel = extractor(chunk.numpy(), sampling_rate=16_000, return_tensors="pt").input_features
        # WhisperEncoder.forward insists on 30 seconds, and Ultravox pads a chunk only to the longest beside it.
        x = functional.gelu(encoder.conv1(mel[..., : math.ceil(longest / extractor.hop_length)]))
        x = functional.gelu(encoder.conv2(x)).transpose(1, 2)
        x = x[:, : math.ceil(len(chunk) / extractor.hop_length / 2)]
        x = x + encoder.embed_positions.weight[: x.shape[1]]
        for layer in encoder.layers:
            x = layer(x, None)
        x = encoder.layer_norm(x)[0]
        x = functional.pad(x, (0, 0, 0, -len(x) % _STACK)).reshape(-1, _HEARD * _STACK)
        x = functional.rms_norm(x, x.shape[-1:], projector["ln_pre"], 1e-6)
        value, gate = (x @ projector["linear_1"].T).chunk(2, -1)
        x = (value * functional.silu(gate)) @ projector["linear_2"].T
        return functional.rms_norm(x, x.shape[-1:], projector["ln_post"], 1e-6)

    def read(text: str) -> torch.Tensor:
        return reader.model.embed_tokens(torch.tensor(tokenizer.encode(text), dtype=torch.long))

    def next_logits(prompt: str, recordings: list[torch.Tensor]) -> torch.Tensor:
        first, *others = prompt.split("<|audio|>")
        pieces = [read(first)]
        for samples, text in zip(recordings, others, strict=True):
            chunks = samples.split(extractor.n_samples)
            pieces += [*(hear(chunk, len(chunks[0])) for chunk in chunks), read(text)]
        return reader(inputs_embeds=torch.cat(pieces)[None], logits_to_keep=1).logits[0, -1]

    return next_logits
