# Triton comes only with CUDA builds of torch, and it reads a kernel's annotations as its own.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators
# mypy: disable-error-code="import-not-found, import-untyped"
"""The same steps as in `kernels`, each as one GPU kernel. None is compiled again for another number of tokens."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from gateway.engines.embedded.fused.inputs import BLOCK
from gateway.engines.embedded.fused.kernels import Kernels, Norm, Rotation

_GATE_BLOCK = 2048
_ROTATED_HEADS = 8
_ATTENTION_LAUNCH = {"num_warps": 4, "num_stages": 3}


class TritonKernels(Kernels):
    def add_and_norm(self, hidden: Tensor, update: Tensor | None, norm: Norm) -> Tensor:
        tokens, width = hidden.shape
        output = torch.empty_like(hidden)
        padded = triton.next_power_of_2(width)
        _add_and_norm[tokens,](hidden, update, norm.weight, output, norm.epsilon, width, padded, num_warps=8)
        return output

    def gate(self, gate_and_up: Tensor) -> Tensor:
        tokens, width = len(gate_and_up), gate_and_up.shape[1] // 2
        output = gate_and_up.new_empty(tokens, width)
        _gate[triton.cdiv(width, _GATE_BLOCK), tokens](gate_and_up, output, width, _GATE_BLOCK, num_warps=8)
        return output

    def rotate_and_store(
        self, layer: int, projected: Tensor, rotation: Rotation, norms: tuple[Norm, Norm] | None
    ) -> None:
        inputs, heads = self._inputs, self._heads
        weights, epsilon = (
            ([norm.weight for norm in norms], norms[0].epsilon) if norms else ([None, None], 0.0)
        )
        _rotate_and_store[len(projected), triton.cdiv(heads.queries + 2 * heads.keys, _ROTATED_HEADS)](
            projected, rotation.cos, rotation.sin, inputs.written_slots, inputs.addresses, layer,
            *weights, epsilon, *heads, _ROTATED_HEADS, num_warps=2,
        )  # fmt: skip

    def attend(self, layer: int, projected: Tensor, rotation: Rotation) -> Tensor:
        inputs, heads, tokens = self._inputs, self._heads, len(projected)
        output = projected.new_empty(tokens, heads.queries * heads.size)
        _attend[heads.queries, triton.cdiv(tokens, BLOCK)](
            projected, output, rotation.scale, inputs.viewpoints, inputs.list_starts, inputs.addresses, layer,
            tokens, *heads, BLOCK, **_ATTENTION_LAUNCH,
        )  # fmt: skip
        return output


@triton.jit
def _pointer(addresses, index, dtype: tl.constexpr):
    return tl.multiple_of(tl.load(addresses + index).to(tl.pointer_type(dtype)), 16)


@triton.jit
def _add_and_norm(hidden, update, weight, output, epsilon, WIDTH: tl.constexpr, PADDED: tl.constexpr):
    across = tl.arange(0, PADDED)
    inside = across < WIDTH
    places = tl.program_id(0) * WIDTH + across
    dtype = hidden.dtype.element_ty
    values = tl.load(hidden + places, inside, 0.0).to(tl.float32)
    if update is not None:
        total = (values + tl.load(update + places, inside, 0.0).to(tl.float32)).to(dtype)
        tl.store(hidden + places, total, inside)
        values = total.to(tl.float32)
    values *= tl.rsqrt(tl.sum(values * values) / WIDTH + epsilon)
    tl.store(output + places, values * tl.load(weight + across, inside).to(tl.float32), inside)


@triton.jit
def _gate(gate_and_up, output, WIDTH: tl.constexpr, STEP: tl.constexpr):
    across = tl.program_id(0) * STEP + tl.arange(0, STEP)
    inside = across < WIDTH
    row = tl.program_id(1) * WIDTH
    gate = tl.load(gate_and_up + 2 * row + across, inside).to(tl.float32)
    up = tl.load(gate_and_up + 2 * row + WIDTH + across, inside).to(tl.float32)
    tl.store(output + row + across, gate * tl.sigmoid(gate) * up, inside)


@triton.jit(do_not_specialize=["layer"])
def _rotate_and_store(
    projected, cosines, sines, written_slots, addresses, layer, query_weight, key_weight, epsilon,
    QUERIES: tl.constexpr, KEYS: tl.constexpr, SIZE: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    token = tl.program_id(0)
    head = (tl.program_id(1) * STEP + tl.arange(0, STEP))[:, None]
    is_query, is_value, exists = head < QUERIES, head >= QUERIES + KEYS, head < QUERIES + 2 * KEYS
    HALF: tl.constexpr = SIZE // 2
    across = tl.arange(0, HALF)[None, :]
    source = projected + (token * (QUERIES + 2 * KEYS) + head) * SIZE + across
    raw_first = tl.load(source, exists, 0.0).to(tl.float32)
    raw_second = tl.load(source + HALF, exists, 0.0).to(tl.float32)
    first, second = raw_first, raw_second
    if query_weight is not None:
        scale = tl.rsqrt(tl.sum(first * first + second * second, 1) / SIZE + epsilon)[:, None]
        first *= scale * tl.where(is_query, tl.load(query_weight + across), tl.load(key_weight + across))
        later = HALF + across
        second *= scale * tl.where(is_query, tl.load(query_weight + later), tl.load(key_weight + later))
    cos = tl.load(cosines + token * SIZE + across).to(tl.float32)
    sin = tl.load(sines + token * SIZE + across).to(tl.float32)
    first, second = first * cos - second * sin, second * cos + first * sin
    tl.store(source, first, is_query)
    tl.store(source + HALF, second, is_query)

    slot = tl.load(written_slots + token)
    if slot >= 0:
        place = (slot * KEYS + head - QUERIES) * SIZE + across
        keys = _pointer(addresses, 1 + 2 * layer, projected.dtype.element_ty) + place
        tl.store(keys, first, ~is_query & ~is_value)
        tl.store(keys + HALF, second, ~is_query & ~is_value)
        values = _pointer(addresses, 2 + 2 * layer, projected.dtype.element_ty) + place - KEYS * SIZE
        tl.store(values, raw_first, is_value & exists)
        tl.store(values + HALF, raw_second, is_value & exists)


@triton.jit(do_not_specialize=["layer", "tokens"])
def _attend(
    projected, output, scales, viewpoints, list_starts, addresses, layer, tokens,
    QUERIES: tl.constexpr, KEYS: tl.constexpr, SIZE: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    """Flash attention for one head and one block of queries, over the blocks of columns on its list."""
    head = tl.program_id(0)
    # Later queries see more, and the longest work should start first.
    block = tl.num_programs(1) - 1 - tl.program_id(1)
    dtype = projected.dtype.element_ty
    within, across = tl.arange(0, STEP), tl.arange(0, SIZE)[None, :]
    rows = block * STEP + within
    inside = rows < tokens
    queries = tl.load(
        projected + (rows[:, None] * (QUERIES + 2 * KEYS) + head) * SIZE + across, inside[:, None], 0.0
    )
    viewpoint = tl.load(viewpoints + rows, inside, -1).to(tl.int32)[:, None]
    # In base 2, in which the exponential is quicker.
    scale = tl.load(scales + rows, inside, 0.0)[:, None] * 1.4426950408889634
    columns = _pointer(addresses, 0, tl.int32)
    own_head = head // (QUERIES // KEYS) * SIZE + across
    keys = _pointer(addresses, 1 + 2 * layer, dtype) + own_head
    values = _pointer(addresses, 2 + 2 * layer, dtype) + own_head

    # Finite, so that a row which has seen nothing yet gives no NaN.
    highest = tl.full((STEP,), -1e30, tl.float32)
    total = tl.zeros((STEP,), tl.float32)
    mixed = tl.zeros((STEP, SIZE), tl.float32)
    for entry in range(
        tl.load(list_starts + block).to(tl.int32), tl.load(list_starts + block + 1).to(tl.int32)
    ):
        first = tl.load(columns + entry) * STEP
        places = tl.load(columns + 2 * first + within).to(tl.int64)[:, None] * (KEYS * SIZE)
        stops = tl.load(columns + 2 * first + STEP + within)[None, :]
        scores = tl.dot(queries, tl.trans(tl.load(keys + places)), input_precision="ieee") * scale
        visible = (first + within[None, :] <= viewpoint) & (viewpoint < stops)
        scores = tl.where(visible, scores, float("-inf"))
        higher = tl.maximum(highest, tl.max(scores, 1))
        weights = tl.exp2(scores - higher[:, None])
        decay = tl.exp2(highest - higher)
        total = total * decay + tl.sum(weights, 1)
        mixed = tl.dot(
            weights.to(dtype), tl.load(values + places), mixed * decay[:, None], input_precision="ieee"
        )
        highest = higher
    mixed /= tl.where(total == 0, 1.0, total)[:, None]
    tl.store(output + (rows[:, None] * QUERIES + head) * SIZE + across, mixed, inside[:, None])
