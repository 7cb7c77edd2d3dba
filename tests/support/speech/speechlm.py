"""A NeMo SpeechLM with random weights: NeMo's own SALM, of a tiny FastConformer and a tiny Qwen3."""

import json
from pathlib import Path

import torch
from nemo.collections.speechlm2 import SALM
from safetensors.torch import load_file, save_file
from transformers import AutoTokenizer, GenerationConfig, Qwen3Config

_WIDTH = 64
_PERCEPTION = {
    "output_dim": _WIDTH,
    "preprocessor": {
        "_target_": "nemo.collections.asr.modules.AudioToMelSpectrogramPreprocessor",
        "sample_rate": 16_000,
        "features": 80,
        "n_fft": 512,
        "window_size": 0.025,
        "window_stride": 0.01,
    },
    "encoder": {
        "_target_": "nemo.collections.asr.modules.ConformerEncoder",
        "feat_in": 80,
        "n_layers": 2,
        "d_model": 32,
        "n_heads": 2,
        "conv_kernel_size": 9,
        "subsampling": "dw_striding",
        "subsampling_factor": 8,
        "subsampling_conv_channels": 4,
    },
    "modality_adapter": {
        "_target_": "nemo.collections.speechlm2.modules.perception.IdentityConnector",
        "d_model": 32,
    },
}


def build(folder: Path) -> None:
    backbone = folder / "llm_backbone"
    # SmolLM2 pads with its end of turn, and NeMo hides padding from the model.
    tokenizer = AutoTokenizer.from_pretrained(
        "HuggingFaceTB/SmolLM2-135M-Instruct", pad_token="<|endoftext|>"
    )
    tokenizer.save_pretrained(backbone)
    Qwen3Config(
        architectures=["Qwen3ForCausalLM"],
        vocab_size=len(tokenizer),
        hidden_size=_WIDTH,
        intermediate_size=2 * _WIDTH,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        head_dim=32,
        initializer_range=0.12,
        eos_token_id=tokenizer.eos_token_id,
    ).save_pretrained(backbone)
    config = {"pretrained_llm": str(backbone), "pretrained_asr": "none", "pretrained_weights": False}
    config |= {"audio_locator_tag": "<|audio|>", "prompt_format": "qwen", "perception": _PERCEPTION}
    config |= {"encoder_chunk_size_seconds": 30.0}
    model = SALM(config)
    for name, weight in model.perception.named_parameters():
        # Or the random biases would drown what is heard.
        if name.endswith("bias"):
            weight.data.zero_()
    model.perception.encoder.pre_encode.out.weight.data *= 10
    save_file(model.state_dict(), folder / "model.safetensors", metadata={"format": "pt"})
    model.tokenizer.tokenizer.save_pretrained(folder)
    config |= {"architectures": ["NeMoSpeechLMForConditionalGeneration"], "model_type": "nemo_speechlm"}
    (folder / "config.json").write_text(json.dumps(config))


def load(folder: Path):
    """By NeMo's own `generate`, which shares nothing with vLLM's language model."""
    model = SALM(json.loads((folder / "config.json").read_text())).eval()
    model.load_state_dict(load_file(folder / "model.safetensors"))
    # NeMo's plug-in runs the encoder in bfloat16, whatever vLLM's --dtype.
    model.perception.to(torch.bfloat16)
    model.perception.proj.register_forward_hook(lambda module, given, heard: heard.float())
    one_token = GenerationConfig(max_new_tokens=1, output_logits=True, return_dict_in_generate=True)

    def next_logits(prompt: str, recordings: list[torch.Tensor]) -> torch.Tensor:
        tokens = torch.tensor([model.tokenizer.text_to_ids(prompt)])
        padded = torch.nn.utils.rnn.pad_sequence(recordings, batch_first=True)
        lengths = torch.tensor(list(map(len, recordings)))
        return model.generate(tokens, padded, lengths, one_token).logits[0][0]

    return next_logits
