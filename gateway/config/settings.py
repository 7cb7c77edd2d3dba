"""Every setting, once. Each is a flag (--max-reads) and an environment variable (SYSTEMONE_MAX_READS)."""

import codecs
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from gateway.core.errors import ConfigurationError
from gateway.core.prompts import NEWEST_PROMPT_VERSION, PROMPT_TEMPLATES

T = TypeVar("T")

ENVIRONMENT_PREFIX = "SYSTEMONE_"
DEFAULT_EMBEDDED_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
MEBIBYTE = 1024 * 1024


def _setting(default: T, group: str, description: str, **rules: Any) -> T:
    """Rules: `choices`, `least`, `most`, and `secret` for what must not appear on a command line."""
    return field(
        default=default, repr=not rules.get("secret"), metadata={"group": group, "help": description, **rules}
    )


@dataclass(frozen=True)
class Settings:
    upstream: str | None = _setting(None, "backend", "vLLM's URL. Without it the embedded engine runs")
    upstream_api_key: str | None = _setting(None, "backend", "the key that vLLM wants", secret=True)
    backend: str = _setting(
        "auto", "backend", "how the model is run and read",
        choices=("auto", "nemotron", "nemotron-ar", "gemma", "ar"),
    )  # fmt: skip
    model: str | None = _setting(None, "backend", "the served name, or the embedded engine's model or folder")
    tokenizer: str | None = _setting(None, "backend", "a Hugging Face name, a folder or a tokenizer.json")
    mask_token_id: int = _setting(100, "backend", "Nemotron's mask token", least=0)
    canvas: int | None = _setting(
        None, "backend", "the widest canvas to use (default: the served or the checkpoint's)", least=1
    )
    canvas_step: int = _setting(16, "backend", "DiffusionGemma's widths are multiples of this", least=1)
    narrow_canvas: bool = _setting(
        False, "backend", "Nemotron's canvases get no padding, where the server allows it; answers change"
    )
    constrained: bool = _setting(
        False, "backend", "DiffusionGemma scores only the labels; label mass is lost"
    )
    media: tuple[str, ...] = _setting((), "backend", "what the model takes", choices=("image", "audio"))
    scores: str = _setting(
        "auto", "backend", "get scores with logprob_token_ids, or from top-k for speculative servers",
        choices=("auto", "ids", "top-k"),
    )  # fmt: skip
    warm_prefix: str = _setting(
        "auto", "backend", "send a shared prefix first, as hybrid models need", choices=("auto", "on", "off")
    )
    one_prompt_per_call: bool = _setting(False, "backend", "for routers that refuse lists of prompts")
    session_header: str = _setting("X-Session-ID", "backend", "the header that a router hashes")
    device: str = _setting("auto", "backend", "the embedded engine's device: auto, cpu, cuda or cuda:N")
    dtype: str = _setting(
        "auto", "backend", "the embedded engine's precision",
        choices=("auto", "float32", "bfloat16", "float16"),
    )  # fmt: skip
    prefix_cache_mb: int = _setting(1024, "backend", "the embedded engine's prefix cache", least=0)

    family: str | None = _setting(
        None, "answers", "whose default read styles to use (default: by the model's name)",
        choices=("generic", "nemotron", "diffusion-gemma", "smollm2"),
    )  # fmt: skip
    prompt_version: int = _setting(
        NEWEST_PROMPT_VERSION, "answers", "the prompts of questions that no profile has fitted",
        choices=tuple(PROMPT_TEMPLATES),
    )  # fmt: skip
    profile: tuple[str, ...] = _setting((), "answers", "a calibration profile; may be repeated")
    joint: bool = _setting(False, "answers", "questions share canvases unless a request says otherwise")
    result_cache: int = _setting(0, "answers", "how many reads to remember; 0 is none", least=0)

    host: str = _setting("127.0.0.1", "server", "the address to listen on")
    port: int = _setting(8011, "server", "the port to listen on", least=0, most=65535)
    workers: int = _setting(1, "server", "processes; each has its own limits and caches", least=1)
    compat: str | None = _setting(None, "server", "answer as another gateway does", choices=("vllm-example",))
    tls_cert: str | None = _setting(None, "server", "a PEM certificate chain")
    tls_key: str | None = _setting(None, "server", "its PEM private key")
    keep_alive: float = _setting(120.0, "server", "seconds that an idle connection stays open", least=1)
    log_level: str = _setting(
        "info", "server", "info logs each request", choices=("debug", "info", "warning", "error")
    )
    otel: bool = _setting(False, "server", "export OpenTelemetry spans; needs the otel extra")

    api_key: str | None = _setting(
        None, "server", "one key, named default; also read from API_KEY", secret=True
    )
    api_keys: str | None = _setting(
        None, "server", "name:key[:requests a minute], comma-separated", secret=True
    )
    api_keys_file: str | None = _setting(None, "server", "a file of name:key[:requests a minute] lines")
    rate_limit: int | None = _setting(None, "server", "requests a minute for keys that state none", least=1)
    no_auth: bool = _setting(False, "server", "listen beyond loopback with no key")

    max_body_bytes: int = _setting(32 * MEBIBYTE, "limits", "a body, before and after decompression", least=1)
    max_depth: int = _setting(64, "limits", "levels of JSON nesting", least=8, most=190)
    max_json_values: int = _setting(250_000, "limits", "values in a JSON body", least=1)
    max_questions: int = _setting(400, "limits", "questions a request", least=1)
    max_reads: int = _setting(4096, "limits", "reads a request", least=1)
    max_media: int = _setting(16, "limits", "images and recordings a request", least=0)
    max_media_bytes: int = _setting(20 * MEBIBYTE, "limits", "one image or recording, decoded", least=1)
    upload_timeout: float = _setting(30.0, "limits", "seconds for a body to arrive", least=0.001)
    timeout: float = _setting(120.0, "limits", "seconds for a decision", least=0.001)
    max_pending_requests: int = _setting(1024, "limits", "requests admitted at once", least=1)
    max_pending_reads: int = _setting(16_384, "limits", "reads admitted at once", least=1)
    max_pending_bytes: int = _setting(128 * MEBIBYTE, "limits", "bytes of bodies held at once", least=1)
    max_backend_reads: int = _setting(1024, "limits", "reads at the backend at once", least=1)


def read_settings_file(path: Path) -> str:
    """A file that a setting names, in any Unicode encoding that an editor may have saved it in."""
    try:
        data = path.expanduser().read_bytes()
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise ConfigurationError(f"{path} can't be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ConfigurationError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text
