"""What llama-server says about itself."""

from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import orjson

from gateway.core.errors import BackendError, ConfigurationError
from gateway.engines.http.probes import Probes, accepted, require_key_accepted, require_up


class Card(NamedTuple):
    """If any of it changes, the server is no longer the one that was probed."""

    names: tuple[str, ...]
    path: str
    weight_bytes: int
    parameters: int
    vocabulary: int
    # What a slot can use. The server calls a reply truncated if it takes the very last position.
    context: int
    slots: int
    build: str
    chat_template: str
    # The server draws it at random as it starts, so it shows even a restart with the same files.
    media_marker: str

    @property
    def source(self) -> str:
        """The server names no quantization, and a file may be called anything. The size tells them apart."""
        return f"{_file_name(self.path)} ({self.weight_bytes} bytes)"

    @property
    def precision(self) -> str:
        return f"{8 * self.weight_bytes / self.parameters:.1f} bits a weight"


class Adapter(NamedTuple):
    id: int
    file: str
    scale: float


async def read_card(client: Probes) -> Card:
    reply = await client.get("/props")
    require_key_accepted(reply)
    require_up(reply)
    props = accepted(reply, "/props, where llama-server describes itself")
    if props.get("role") == "router":
        raise ConfigurationError(
            "The llamacpp backend does not support llama-server's router mode, which unloads models as it "
            "likes. Start it with one model: llama-server -m FILE.gguf."
        )
    models = accepted(await client.get("/v1/models"), "/v1/models")
    try:
        [listed] = models["data"]
        meta = listed["meta"]
        return Card(
            names=tuple(map(_text, (listed["id"], *listed.get("aliases", ())))),
            path=_text(props["model_path"]),
            weight_bytes=_count(meta["size"]),
            parameters=_count(meta["n_params"]),
            vocabulary=_count(meta["n_vocab"]),
            context=_count(props["default_generation_settings"]["n_ctx"]) - 1,
            slots=_count(props["total_slots"]),
            build=str(props.get("build_info", "version unknown")),
            chat_template=str(props.get("chat_template")),
            media_marker=str(props.get("media_marker")),
        )
    except (KeyError, TypeError, ValueError, AttributeError):
        raise BackendError("The backend does not describe its model as llama-server does.") from None


async def read_adapters(client: Probes) -> tuple[Adapter, ...]:
    reply = await client.get("/lora-adapters")
    accepted(reply, "/lora-adapters")
    try:
        return tuple(
            Adapter(int(one["id"]), _file_name(one["path"]), float(one["scale"]))
            for one in orjson.loads(reply.content)
        )
    except (KeyError, TypeError, ValueError):
        raise BackendError("The backend does not list its adapters as llama-server does.") from None


def _file_name(path: str) -> str:
    # This class splits at either kind of slash, and the server may run on any system.
    return PureWindowsPath(path).name


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError
    return value


def _count(value: Any) -> int:
    if type(value) is not int or value < 1:
        raise ValueError
    return value
