"""A Gemma 4 with random weights. Its processor is the real one, which keeps only 30 seconds of a recording."""

from pathlib import Path

import transformers as hf

_MARKS = {"image": "<|image|>", "boi": "<|image>", "eoi": "<image|>"}
_MARKS |= {"audio": "<|audio|>", "boa": "<|audio>", "eoa": "<audio|>"}
# SmolLM2's tokens, and room for the marks.
VOCABULARY, WIDTH = 49_216, 64
_SMALL = {"hidden_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2}
_HEADS = {"intermediate_size": 128, "num_key_value_heads": 2, "head_dim": 32}


def build(folder: Path) -> None:
    marks = {f"{name}_token": text for name, text in _MARKS.items()}
    tokenizer = hf.AutoTokenizer.from_pretrained(
        "HuggingFaceTB/SmolLM2-135M-Instruct", extra_special_tokens=marks
    )
    processor = hf.Gemma4Processor(
        hf.Gemma4AudioFeatureExtractor(),
        hf.Gemma4ImageProcessorPil(),
        tokenizer,
        hf.Gemma4VideoProcessor(),
        tokenizer.chat_template,
    )
    processor.save_pretrained(folder)
    ids = {f"{name}_token_id": tokenizer.convert_tokens_to_ids(text) for name, text in _MARKS.items()}
    text = {"vocab_size": VOCABULARY, "hidden_size_per_layer_input": 0, "global_head_dim": 32}
    config = hf.Gemma4Config(
        text_config=_SMALL | _HEADS | text | {"initializer_range": 0.12},
        vision_config=_SMALL | _HEADS | {"default_output_length": 280},
        audio_config=_SMALL | {"output_proj_dims": 64, "subsampling_conv_channels": (128, 4)},
        eoa_token_index=ids.pop("eoa_token_id"),
        video_token_id=processor.video_token_id,
        **ids,
    )
    hf.Gemma4ForConditionalGeneration(config).save_pretrained(folder)
