"""Turns a SmolLM2 checkpoint into a GGUF file.

python -m tests.support.gguf_files NAME FILE [F32 | F16 | Q8_0]
"""

import json
import sys
from pathlib import Path

import gguf
from huggingface_hub import snapshot_download
from safetensors import safe_open

_FILE_TYPES = {"F32": "ALL_F32", "F16": "MOSTLY_F16", "Q8_0": "MOSTLY_Q8_0"}


def convert(name: str, path: Path, precision: str = "F32") -> None:
    folder = Path(
        snapshot_download(name, allow_patterns=["model.safetensors", "config.json", "tokenizer*.json"])
    )
    config = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(path, "llama", use_temp_file=True)
    writer.add_name(name.rpartition("/")[2])
    writer.add_file_type(gguf.LlamaFileType[_FILE_TYPES[precision]])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    _add_vocabulary(writer, folder)
    _add_weights(writer, folder, config, gguf.GGMLQuantizationType[precision])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_vocabulary(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    vocabulary, control = (
        tokenizer["model"]["vocab"],
        {token["content"] for token in tokenizer["added_tokens"]},
    )
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType["CONTROL" if token in control else "NORMAL"] for token in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def _add_weights(writer, folder, config, precision):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(folder / "model.safetensors", "pt") as tensors:
        for name in tensors.keys():  # noqa: SIM118
            weight = tensors.get_tensor(name).float().numpy()
            if count := heads.get(name.split(".")[-2]):
                # llama.cpp rotates neighbouring rows of a head, and transformers its two halves.
                weight = weight.reshape(count, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
            kind = precision if weight.ndim == 2 else gguf.GGMLQuantizationType.F32
            writer.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(weight, kind), raw_dtype=kind)


if __name__ == "__main__":
    convert(sys.argv[1], Path(sys.argv[2]), *sys.argv[3:])
