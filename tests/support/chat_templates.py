"""Real chat templates, each on its own tokenizer or on the nearest one that can be had without a licence."""

import functools
import json
import shutil
import tempfile
from importlib.metadata import distribution
from pathlib import Path

import transformers
from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.protocol.instruct.validator import ValidationMode
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer
from tokenizers import Tokenizer, decoders, normalizers
from transformers.integrations.mistral.tokenizer import convert_tekken_tokenizer

TEMPLATES = Path(distribution("trl").locate_file("trl/chat_templates"))
_MISTRAL = Path(distribution("mistral-common").locate_file("mistral_common/data"))
_SENTENCEPIECE = _MISTRAL / "mistral_instruct_tokenizer_240323.model.v3"
_TEKKEN = _MISTRAL / "tekken_240718.json"

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMOLLM3 = "HuggingFaceTB/SmolLM3-3B"
GRANITE = "ibm-granite/granite-4.0-350m"

_CHATML = ("<|im_start|>", "<|im_end|>")
_THINK = ("<think>", "</think>")
_HARMONY = ("<|start|>", "<|end|>", "<|message|>", "<|channel|>", "<|return|>")
_GEMMA = ("<start_of_turn>", "<end_of_turn>", "<|turn>", "<turn|>", "<|channel>", "<channel|>", "<|think|>")


class Templated:
    """`definition` is the tokenizer.json, and `apply_chat_template` gives the ids that the model is meant to get."""

    def __init__(self, definition, template, *controls, without=()):
        spec = json.loads(definition)
        spec["added_tokens"] = [token for token in spec["added_tokens"] if token["content"] not in without]
        tokenizer = Tokenizer.from_str(json.dumps(spec))
        tokenizer.add_special_tokens([*controls, "<s>", "</s>"])
        self.definition = tokenizer.to_str()
        self.full = transformers.PreTrainedTokenizerFast(
            tokenizer_object=tokenizer, chat_template=template, bos_token="<s>", eos_token="</s>"
        )
        self.apply_chat_template = self.full.apply_chat_template

    def ids(self, message, reply, thinking=False):
        """`reply` follows the template's own prompt."""
        text = self.apply_chat_template(
            [{"role": "user", "content": message}],
            add_generation_prompt=True,
            enable_thinking=thinking,
            tokenize=False,
        )
        return self.full(text + reply, add_special_tokens=False)["input_ids"]


class Mistral:
    """Mistral's own library, which builds ids with no text in between. vLLM uses it for these models."""

    def __init__(self, definition, file):
        self.definition = definition
        self._own = MistralTokenizer.from_file(str(file), ValidationMode.test)

    def apply_chat_template(self, messages, continue_final_message=False, **_):
        if continue_final_message:
            messages = [*messages[:-1], messages[-1] | {"prefix": True}]
        return {
            "input_ids": self._own.encode_chat_completion(ChatCompletionRequest(messages=messages)).tokens
        }

    def ids(self, message, reply):
        turns = [{"role": "user", "content": message}, {"role": "assistant", "content": reply.lstrip()}]
        return self.apply_chat_template(turns if reply else turns[:1], bool(reply))["input_ids"]


def template(name):
    return (TEMPLATES / f"{name}.jinja").read_text()


@functools.cache
def _published(name):
    return transformers.AutoTokenizer.from_pretrained(name)


def definition(name):
    return _published(name).backend_tokenizer.to_str()


@functools.cache
def _sentencepiece():
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(_SENTENCEPIECE, Path(folder, "tokenizer.model"))
        return transformers.LlamaTokenizer.from_pretrained(folder).backend_tokenizer.to_str()


@functools.cache
def _tekken():
    return convert_tekken_tokenizer(str(_TEKKEN), chat_template="").backend_tokenizer.to_str()


def _like_gemma():
    """SentencePiece with no space put before the text, and with a token for each run of line breaks."""
    tokenizer = Tokenizer.from_str(_sentencepiece())
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Replace(" ", "▁"), None
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    )
    tokenizer.add_tokens(["\n" * count for count in (1, 2, 3)])
    return tokenizer.to_str()


def _as_published(name):
    return Templated(definition(name), _published(name).chat_template)


_FAMILIES = {
    "chatml": lambda: _as_published(SMOLLM2),
    "granite": lambda: _as_published(GRANITE),
    "smollm3": lambda: _as_published(SMOLLM3),
    # SmolLM3 has Llama 3's tokenizer.
    "llama3": lambda: Templated(definition(SMOLLM3), template("llama3_1")),
    "llama3.2": lambda: Templated(definition(SMOLLM3), template("llama3_2")),
    "gemma3": lambda: Templated(_like_gemma(), template("gemma3"), *_GEMMA),
    "gemma4": lambda: Templated(_like_gemma(), template("gemma4_v10"), *_GEMMA),
    "mistral-sentencepiece": lambda: Mistral(_sentencepiece(), _SENTENCEPIECE),
    "mistral-tekken": lambda: Mistral(_tekken(), _TEKKEN),
    "mistral-in-text": lambda: Templated(
        _sentencepiece(), template("mistral"), without=("[INST]", "[/INST]")
    ),
    # Tekken splits text much as gpt-oss's tokenizer does, and Granite's as Qwen's and Olmo's do.
    "gpt-oss": lambda: Templated(_tekken(), template("gptoss"), *_HARMONY),
    "qwen3": lambda: Templated(definition(GRANITE), template("qwen3"), *_CHATML, *_THINK),
    "qwen3.5": lambda: Templated(definition(GRANITE), template("qwen3_5_think"), *_CHATML, *_THINK),
    "qwen3-thinking": lambda: Templated(
        definition(GRANITE), template("qwen3_thinking_2507"), *_CHATML, *_THINK
    ),
    "r1-distill": lambda: Templated(
        definition(GRANITE), template("deepseek_r1_distill"), "<｜User｜>", "<｜Assistant｜>", *_THINK
    ),
    # Its marks for a thought are plain text.
    "olmo3-think": lambda: Templated(definition(GRANITE), template("olmo3_think"), *_CHATML, without=_THINK),
}
FAMILIES = tuple(_FAMILIES)


@functools.cache
def family(name):
    return _FAMILIES[name]()
