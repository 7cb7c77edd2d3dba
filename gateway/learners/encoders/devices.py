"""Where an encoder runs."""

import ctypes
from importlib.util import find_spec

from gateway.config.settings import Settings
from gateway.extras import needing_extra


def device_for(settings: Settings) -> str:
    """With an upstream, the GPU is taken only if it is named: vLLM claims nearly all of its memory."""
    if settings.device == "cpu" or (settings.device == "auto" and (settings.upstream or settings.cascade)):
        return "cpu"
    # torch takes seconds to import, so it is asked only where there is a driver.
    if settings.device == "auto" and not (find_spec("torch") and _has_driver()):
        return "cpu"
    with needing_extra("tune", f"--device {settings.device}"):
        from gateway.torch_devices import device_named
    return str(device_named(settings.device))


def _has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True
