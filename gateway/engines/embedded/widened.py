"""Float32 arithmetic on weights that stay in 16 bits. Widening is exact, so the answers are float32's."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional


class _Widened(nn.Module):
    def __init__(self, module: nn.Linear | nn.Embedding) -> None:
        super().__init__()
        # No parameter, so that casting the model leaves it alone.
        self._stored = module.weight.detach()

    @property
    def weight(self) -> Tensor:
        """For models that reach into their layers."""
        return self._stored.float()


class WidenedEmbedding(_Widened):
    def __init__(self, embedding: nn.Embedding) -> None:
        super().__init__(embedding)
        self.num_embeddings = embedding.num_embeddings

    def forward(self, tokens: Tensor) -> Tensor:
        return functional.embedding(tokens, self._stored).float()


class WidenedLinear(_Widened):
    def __init__(self, linear: nn.Linear, scratch: Tensor) -> None:
        super().__init__(linear)
        self.bias = linear.bias
        self._scratch = scratch

    def forward(self, inputs: Tensor) -> Tensor:
        rows = len(self._scratch) // self._stored.shape[1]
        outputs = torch.cat([self._product(inputs, chunk) for chunk in torch.split(self._stored, rows)], -1)
        return outputs if self.bias is None else outputs.add_(self.bias)

    def _product(self, inputs: Tensor, chunk: Tensor) -> Tensor:
        return functional.linear(inputs, self._scratch[: chunk.numel()].view(chunk.shape).copy_(chunk))


def kept_weights(module: nn.Module) -> int:
    """How many of its weights `widen_on_use` leaves in 16 bits."""
    return sum(weight.numel() for weight in {child.weight for _, _, child in _matrices(module)})


def widen_on_use(module: nn.Module, weights_at_once: int) -> None:
    """Takes a model in 16 bits, and makes it compute in float32."""
    matrices = list(_matrices(module))
    scratch = torch.empty(max([weights_at_once, *(child.weight.shape[1] for _, _, child in matrices)]))
    for parent, name, child in matrices:
        widened = WidenedLinear(child, scratch) if isinstance(child, nn.Linear) else WidenedEmbedding(child)
        setattr(parent, name, widened)
    module.float()


def is_widened(module: nn.Module) -> bool:
    return any(isinstance(child, _Widened) for child in module.modules())


def _matrices(module: nn.Module) -> Iterator[tuple[nn.Module, str, nn.Linear | nn.Embedding]]:
    for parent in module.modules():
        for name, child in parent.named_children():
            # A subclass may compute something else.
            if type(child) is nn.Linear or type(child) is nn.Embedding:
                yield parent, name, child
