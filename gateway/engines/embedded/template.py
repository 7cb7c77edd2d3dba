"""Loads a checkpoint's tokenizer and chat template."""

from pathlib import Path
from typing import Any

import transformers

from gateway.config.settings import Settings
from gateway.core.errors import ConfigurationError, cause_of
from gateway.core.model_info import ChatTemplate
from gateway.engines.templates.learn import learn_chat_templates
from gateway.engines.templates.probes import PLAIN, PROBES, Rendered
from gateway.engines.tokenizer import PlainTokenizer


def load_template(settings: Settings, source: str) -> tuple[PlainTokenizer, dict[int, ChatTemplate]]:
    chosen = settings.tokenizer
    # A lone tokenizer.json has no chat template, so the model's is used with it.
    path = Path(chosen or source).expanduser()
    home = source if path.is_file() else str(path) if path.is_dir() else chosen or source
    try:
        templater = transformers.AutoTokenizer.from_pretrained(home, trust_remote_code=False)
    except Exception as error:
        raise ConfigurationError(
            f"The tokenizer of {home!r} could not be loaded ({cause_of(error)}). "
            "Pass --tokenizer with a Hugging Face name or a folder that has one."
        ) from error
    if not templater.chat_template:
        raise ConfigurationError(
            f"{home} has no chat template. Use a chat model (often named -Instruct or -it), "
            "or pass --tokenizer with one that has its template."
        )
    try:
        tokenizer = PlainTokenizer.load(chosen or source)
    except ConfigurationError:
        if path.is_file():
            raise
        # Older checkpoints have no tokenizer.json, and transformers has just converted what they do have.
        tokenizer = PlainTokenizer(home, templater.backend_tokenizer.to_str())
    return tokenizer, learn_chat_templates(render_probes(templater), tokenizer, settings.prompt_version)


def render_probes(templater: Any) -> Rendered:
    rendered = {}
    for probe in PROBES:
        request = probe.request
        try:
            encoded = templater.apply_chat_template(
                request.pop("messages"), **request, enable_thinking=probe.thinking, return_dict=True
            )
            rendered[probe] = tuple(encoded["input_ids"])
        except Exception:
            if probe in PLAIN:
                raise
    return rendered
