"""What --device means, for the embedded engine and for sentence encoders."""

import torch

from gateway.core.errors import ConfigurationError


def device_named(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, colon, number = name.partition(":")
    if name != "cpu" and (kind != "cuda" or (colon and not number.isdecimal())):
        raise ConfigurationError(f"--device is {name!r}. Use auto, cpu, cuda or cuda:N.")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise ConfigurationError(
            f"--device is {name}, but torch {torch.__version__} sees {torch.cuda.device_count()} GPUs. "
            "Use --device cpu, or check the driver and that torch is a CUDA build."
        )
    return torch.device(name)
