"""Float32 linear layers on oneDNN, with their weights laid out for it once instead of at every call."""

import ctypes
import platform

import torch
from torch import Tensor, nn

# The number of tokens that oneDNN should expect when it picks a layout. Any number works with it.
_TYPICAL_ROWS = 128


class PrepackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _TYPICAL_ROWS)
        self.bias = None if linear.bias is None else linear.bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")
        return outputs

    def unpacked(self) -> nn.Linear:
        linear = nn.Linear(self.weight.shape[1], self.weight.shape[0], bias=False, device="meta")
        linear.weight = nn.Parameter(self.weight.to_dense(), requires_grad=False)
        if self.bias is not None:
            linear.bias = nn.Parameter(self.bias, requires_grad=False)
        return linear


def can_prepack(device: torch.device, dtype: torch.dtype) -> bool:
    on_x86 = device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64")
    return on_x86 and dtype == torch.float32 and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")


def prepack(module: nn.Module) -> None:
    _replace_linears(module)
    # glibc would keep the smaller of the replaced weights, a fifth of the model's size, for good.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _replace_linears(module: nn.Module) -> None:
    """One layer at a time, so that the model is never in memory twice."""
    for name, child in module.named_children():
        # A subclass may compute something else.
        if type(child) is nn.Linear:
            setattr(module, name, PrepackedLinear(child))
        else:
            _replace_linears(child)


def unpack(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, PrepackedLinear):
            setattr(module, name, child.unpacked())
        else:
            unpack(child)
