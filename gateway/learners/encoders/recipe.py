"""How sentence-transformers would run an encoder, from its config files. What can't be done alike is refused."""

from collections.abc import Callable
from typing import Any

from gateway.core.errors import ConfigurationError, shorten

_USUAL_WINDOW = 256
_USUAL_MODULES = [{"type": "Transformer"}, {"type": "Pooling", "path": "1_Pooling"}]
# By their names in newer config files, and in older ones' flags.
_POOLINGS = {
    "mean": "mean", "mean_tokens": "mean", "cls": "cls", "cls_token": "cls",
    "max": "max", "max_tokens": "max", "lasttoken": "lasttoken",
}  # fmt: skip
_FLAG = "pooling_mode_"

# Takes a JSON file's name, and gives None if there is no such file.
Read = Callable[[str], Any]


def read_recipe(source: str, read: Read) -> dict[str, Any]:
    """Fields of an EncoderPin."""
    try:
        return _recipe(read)
    except _UnsupportedError as error:
        reason = f"it {error}, which the gateway can't do"
    except (AttributeError, KeyError, TypeError):
        reason = "its config files are not those of sentence-transformers"
    raise ConfigurationError(f"The encoder {source} can't be used: {reason}. Name another with --encoder.")


class _UnsupportedError(Exception):
    pass


def _recipe(read: Read) -> dict[str, Any]:
    modules = {one["type"].rpartition(".")[2]: one for one in read("modules.json") or _USUAL_MODULES}
    if others := modules.keys() - {"Transformer", "Pooling", "Normalize"}:
        raise _UnsupportedError(f"needs a {shorten(min(others))} module run after its network")
    pooling = (read(f"{modules['Pooling']['path']}/config.json") if "Pooling" in modules else None) or {}
    general, network = (
        read("config_sentence_transformers.json") or {},
        read("sentence_bert_config.json") or {},
    )
    # It adds any other prompt only when its caller asks.
    prompt = general["prompts"][name] if (name := general.get("default_prompt_name")) else ""
    if prompt and not pooling.get("include_prompt", True):
        raise _UnsupportedError("needs its prompt left out of the pooling")
    truncation = read("tokenizer.json").get("truncation") or {}
    return {
        "window": network.get("max_seq_length") or truncation.get("max_length") or _USUAL_WINDOW,
        "pooling": _pooling(pooling),
        "prompt": prompt,
        "lowercase": bool(network.get("do_lower_case")),
    }


def _pooling(config: dict[str, Any]) -> str:
    flagged = [name.removeprefix(_FLAG) for name, is_on in config.items() if name.startswith(_FLAG) and is_on]
    modes = config.get("pooling_mode") or flagged or "mean"
    mode = modes if isinstance(modes, str) else " and ".join(modes)
    if mode not in _POOLINGS:
        raise _UnsupportedError(f"needs {shorten(mode)} pooling")
    return _POOLINGS[mode]
