"""Loads a checkpoint's tokenizer and chat template."""

from pathlib import Path

import transformers

from gateway.core.errors import Misconfigured, cause_of
from gateway.core.model import Frame
from gateway.engines.frame import PROBE_MESSAGES, learn_frame
from gateway.engines.tokenizer import PlainTokenizer


def load_template(chosen: str | None, source: str) -> tuple[PlainTokenizer, Frame]:
    # A lone tokenizer.json has no chat template, so the model's is used with it.
    path = Path(chosen or source).expanduser()
    home = source if path.is_file() else str(path) if path.is_dir() else chosen or source
    try:
        templater = transformers.AutoTokenizer.from_pretrained(home, trust_remote_code=False)
    except Exception as error:
        raise Misconfigured(
            f"The tokenizer of {home!r} could not be loaded ({cause_of(error)}). "
            "Pass --tokenizer with a Hugging Face name or a folder that has one."
        ) from error
    if not templater.chat_template:
        raise Misconfigured(
            f"{home} has no chat template. Use a chat model (often named -Instruct or -it), "
            "or pass --tokenizer with one that has its template."
        )
    try:
        tokenizer = PlainTokenizer.load(chosen or source)
    except Misconfigured:
        if path.is_file():
            raise
        # Older checkpoints have no tokenizer.json, and transformers has just converted what they do have.
        tokenizer = PlainTokenizer(home, templater.backend_tokenizer.to_str())
    first, second = (
        templater.apply_chat_template(
            [{"role": "user", "content": message}],
            add_generation_prompt=True,
            enable_thinking=False,
            return_dict=True,
        )["input_ids"]
        for message in PROBE_MESSAGES
    )
    return tokenizer, learn_frame(first, second, tokenizer)
