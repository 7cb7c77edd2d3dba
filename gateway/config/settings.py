"""Every setting, once: a flag (--max-reads), a variable (SYSTEMONE_MAX_READS) and a key (max_reads)."""

import os
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from gateway.core.prompts import NEWEST_PROMPT_VERSION

DEFAULT_EMBEDDED_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
MEBIBYTE = 1024 * 1024
DEFAULT_RECORDS_DAYS = 90.0


def base_url(url: str) -> str:
    """People paste a server's URL with its route, or without its scheme. Raises ValueError."""
    url = url if "://" in url else f"http://{url}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.query or parts.fragment or not url.isprintable():
        raise ValueError("must be a URL such as http://127.0.0.1:8000")
    if parts.username or parts.password:
        raise ValueError("must hold no password. Keys go in the environment")
    return url.rstrip("/").removesuffix("/systemone").removesuffix("/v1")


def _origin(origin: str) -> str:
    parts = urlsplit(origin)
    if origin != "*" and not (parts.scheme and parts.netloc and parts.path in ("", "/")):
        raise ValueError("takes origins such as https://app.example.com, or *")
    return origin.rstrip("/").lower()


def _host_name(name: str) -> str:
    if "/" in name or ":" in name:
        raise ValueError("takes names such as gateway.example.com, with no scheme or port")
    return name.lower()


def _root_path(path: str) -> str:
    if path and not path.startswith("/"):
        raise ValueError("must start with a slash, as in /decisions")
    return path.rstrip("/")


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str | os.PathLike) else value


def _comma_separated(value: Any) -> Any:
    values = _one_or_many(value)
    if isinstance(values, list | tuple) and all(isinstance(one, str) for one in values):
        return [part.strip() for one in values for part in one.split(",") if part.strip()]
    return values


_Path = Annotated[
    str, BeforeValidator(lambda path: os.fspath(path) if isinstance(path, os.PathLike) else path)
]
_Listed = BeforeValidator(_comma_separated)
_Digits = BeforeValidator(lambda value: int(value) if isinstance(value, str) and value.isdecimal() else value)


def _setting(default: Any, description: str, **rules: Any) -> Any:
    return Field(default, description=description, **rules)


def _secret(description: str) -> Any:
    """It has no flag, since other users can see a command line."""
    return Field(None, description=description, repr=False)


class _Group(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, hide_input_in_errors=True
    )


class BackendSettings(_Group):
    upstream: Annotated[str, AfterValidator(base_url)] | None = _setting(
        None, "the URL of vLLM, llama.cpp or a System One server. Without it the embedded engine runs"
    )
    upstream_api_key: str | None = _secret("the key that the upstream wants")
    backend: Literal["auto", "nemotron", "nemotron-ar", "gemma", "ar", "llamacpp", "systemone", "none"] = (
        _setting("auto", "how the model is run and read; none leaves only a profile's heads")
    )
    model: _Path | None = _setting(None, "the served name, or the embedded engine's model or folder")
    tokenizer: _Path | None = _setting(None, "a Hugging Face name, a folder or a tokenizer.json")
    mask_token_id: int = _setting(100, "Nemotron's mask token", ge=0)
    canvas: int | None = _setting(None, "the widest canvas (default: the server's or the checkpoint's)", ge=1)
    canvas_step: int = _setting(16, "DiffusionGemma's widths are multiples of this", ge=1)
    narrow_canvas: bool = _setting(False, "Nemotron's canvases get no padding, where the server allows it")
    constrained: bool = _setting(False, "DiffusionGemma scores only the labels; label mass is lost")
    media: Annotated[tuple[Literal["image", "audio"], ...], _Listed] = _setting((), "what the model takes")
    scores: Literal["auto", "ids", "top-k"] = _setting("auto", "top-k is for speculative servers")
    warm_prefix: Literal["auto", "on", "off"] = _setting(
        "auto", "send a shared prefix first, for hybrid models"
    )
    one_prompt_per_call: bool = _setting(False, "for routers that refuse lists of prompts")
    session_header: str = _setting("X-Session-ID", "the header that a router hashes")
    device: str = _setting(
        "auto", "where the embedded engine and the heads' encoder run: auto, cpu, cuda or cuda:N"
    )
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = _setting(
        "auto", "the embedded engine's precision"
    )
    prefix_cache_mb: int = _setting(1024, "the embedded engine's prefix cache", ge=0)


class AnswerSettings(_Group):
    family: Literal["generic", "nemotron", "diffusion-gemma", "smollm2"] | None = _setting(
        None, "whose default ways of scoring to use (default: by the model's name)"
    )
    prompt_version: Annotated[Literal[1, 2], _Digits] = _setting(
        NEWEST_PROMPT_VERSION, "the prompts of questions that no profile has fitted"
    )
    profile: Annotated[tuple[_Path, ...], BeforeValidator(_one_or_many)] = _setting(
        (), "answer with a profile that fit or calibrate wrote; may be repeated"
    )
    encoder: _Path | None = _setting(
        None,
        "the heads' sentence encoder: a Hugging Face name or a folder "
        "(default: the one that a profile names; fit chooses by the rows' language)",
    )
    joint: bool = _setting(False, "questions share canvases unless a request says otherwise")
    result_cache: int = _setting(0, "how many reads to remember; 0 is none", ge=0)


class CascadeSettings(_Group):
    """They speak of other models, so only a config file has them."""

    cascade: Annotated[tuple[str, ...], _Listed] = _setting(
        (), "the models to ask in turn, the cheapest first"
    )
    escalate_below: float = _setting(0.8, "the top probability below which a question goes on", ge=0, le=1)
    cost: float | None = _setting(None, "of one answer, in any unit, for fitting a cascade", ge=0)


class ModelLimits(_Group):
    """Each model counts these for itself."""

    timeout: float = _setting(120.0, "seconds for a decision", ge=0.001)
    max_questions: int = _setting(400, "questions a request", ge=1)
    max_states: int = _setting(1000, "states a batch, or documents to rerank", ge=1)
    max_reads: int = _setting(4096, "reads a request", ge=1)
    max_pending_requests: int = _setting(1024, "requests admitted at once", ge=1)
    max_pending_reads: int = _setting(16_384, "reads admitted at once", ge=1)
    max_backend_reads: int = _setting(1024, "reads at the backend at once", ge=1)


class BodyLimits(_Group):
    max_body_bytes: int = _setting(32 * MEBIBYTE, "a body, before and after decompression", ge=1)
    max_depth: int = _setting(64, "levels of JSON nesting", ge=8, le=190)
    max_json_values: int = _setting(250_000, "values in a JSON body", ge=1)
    max_media: int = _setting(16, "images and recordings a request", ge=0)
    max_media_bytes: int = _setting(20 * MEBIBYTE, "one image or recording, decoded", ge=1)
    upload_timeout: float = _setting(
        30.0, "seconds for a body to arrive, and for a reply to be read", ge=0.001
    )
    max_pending_bytes: int = _setting(
        128 * MEBIBYTE, "bytes of bodies held at once, and as many of unread replies", ge=1
    )


class ServerSettings(_Group):
    host: str = _setting("127.0.0.1", "the address to listen on")
    port: int = _setting(8011, "the port to listen on", ge=0, le=65535)
    workers: int = _setting(1, "processes; each has its own limits and caches", ge=1)
    root_path: Annotated[str, AfterValidator(_root_path)] = _setting(
        "", "the prefix that a proxy serves us under"
    )
    cors_origins: Annotated[tuple[Annotated[str, AfterValidator(_origin)], ...], _Listed] = _setting(
        (), "web origins whose pages may call the API"
    )
    allowed_hosts: Annotated[tuple[Annotated[str, AfterValidator(_host_name)], ...], _Listed] = _setting(
        (), "more host names to answer to when there is no key: gateway.example.com, *.example.com or *"
    )
    forwarded_allow_ips: Annotated[tuple[str, ...], _Listed] = _setting(
        (), "proxies whose X-Forwarded-For and -Proto are trusted: addresses, networks or *"
    )
    compat: Literal["vllm-example"] | None = _setting(None, "answer as another gateway does")
    tls_cert: _Path | None = _setting(None, "a PEM certificate chain")
    tls_key: _Path | None = _setting(None, "its PEM private key")
    keep_alive: float = _setting(120.0, "seconds that an idle connection stays open", ge=1)
    reload_interval: float = _setting(
        0.0, "seconds between looks for a changed config file, keys or profiles; 0 waits for SIGHUP", ge=0
    )
    log_level: Literal["debug", "info", "warning", "error"] = _setting("info", "info logs each request")
    otel: bool = _setting(False, "export OpenTelemetry spans; needs the otel extra")
    no_auth: bool = _setting(False, "listen beyond loopback with no key")


class KeySettings(_Group):
    api_key: str | None = _secret("one key, named default; also read from API_KEY")
    api_keys: str | None = _secret("name:key[:requests a minute][:reviewer], comma-separated")
    api_keys_file: _Path | None = _setting(None, "a file of name:key[:requests a minute][:reviewer] lines")
    rate_limit: int | None = _setting(None, "requests a minute for keys that state none", ge=1)
    auditing_keys: Annotated[tuple[str, ...], _Listed] = _setting(
        (), "keys whose feedback covers every draw, right or wrong, and so settles audits: names, or *"
    )


class RecordSettings(_Group):
    records: _Path | None = _setting(
        None, "keep a record of each decision, in a SQLite file or at a postgresql:// URL"
    )
    records_state: Literal["full", "none"] = _setting("full", "none keeps no state's text")
    records_days: float | None = _setting(
        None,
        "days after which a record with no label is erased; the database remembers it "
        f"(default: {DEFAULT_RECORDS_DAYS:g} for a new one)",
        ge=0.001,
    )
    labels_days: float | None = _setting(
        None, "the same for a record with a label (default: never, for a new database)", ge=0.001
    )
    records_grace: float = _setting(
        60.0, "seconds that automation goes on while no record can be stored", ge=0
    )
    audit_rate: float = _setting(0.02, "the share of answers that is drawn for an audit", ge=0, le=1)


class Settings(
    RecordSettings,
    KeySettings,
    ServerSettings,
    BodyLimits,
    ModelLimits,
    CascadeSettings,
    AnswerSettings,
    BackendSettings,
):
    """One model, and the server around it."""

    def part(self, *groups: type[BaseModel]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names_in(*groups)}


def names_in(*groups: type[BaseModel]) -> list[str]:
    return [name for group in groups for name in group.model_fields]


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
