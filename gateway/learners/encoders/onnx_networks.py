"""Runs an encoder on the CPU with onnxruntime: its own ONNX file, or a graph that is built of its safetensors."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy
import onnxruntime

from gateway.learners.cores import cores
from gateway.learners.encoders import onnx_model
from gateway.learners.encoders.checkpoint import Attention, Checkpoint
from gateway.learners.encoders.network import Mask, Tokens, by_length, pool
from gateway.learners.encoders.transformer import Adapter, adapted, transform
from gateway.learners.learner import Vectors

_HIDDEN = -1e30


class _OnCpu:
    step_tokens = 1024

    def batches(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        return by_length(lengths, self.step_tokens)


class OnnxFile(_OnCpu):
    def __init__(self, path: Path, pooling: str) -> None:
        self._session = onnxruntime.InferenceSession(str(path), _options(), ["CPUExecutionProvider"])
        self._inputs = {one.name for one in self._session.get_inputs()}
        self._pooling = pooling

    def forward(self, tokens: Tokens, mask: Mask) -> Vectors:
        inputs = {
            "input_ids": tokens,
            "attention_mask": mask.astype(numpy.int64),
            "token_type_ids": numpy.zeros_like(tokens),
            "position_ids": mask.cumsum(1) - 1,
        }
        states: Vectors = self._session.run(None, {name: inputs[name] for name in self._inputs})[0]
        return pool(states.astype(numpy.float32), mask, self._pooling) if states.ndim == 3 else states


class OnnxGraph(_OnCpu):
    """The table of tokens stays outside the graph, since it is most of a multilingual encoder and is shared."""

    def __init__(self, checkpoint: Checkpoint, pooling: str, adapter: Adapter) -> None:
        self._checkpoint = checkpoint
        self._pooling = pooling
        self._kinds = list(dict.fromkeys(checkpoint.architecture.layers))
        builder, options = _Builder(checkpoint, adapter, self._kinds), _options()
        model = builder.model(transform(checkpoint.architecture, builder, "embeddings"))
        # The session copies them. Inside the model they would be copied twice more, and be limited to 2 GB.
        weights = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, builder.weights.values()))
        options.add_external_initializers(list(builder.weights), weights)
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def forward(self, tokens: Tokens, mask: Mask) -> Vectors:
        checkpoint, (rows, length) = self._checkpoint, tokens.shape
        inputs = {"embeddings": checkpoint.tokens[tokens]}
        if checkpoint.positions is not None:
            inputs["embeddings"] += checkpoint.positions[:length]
        padding = numpy.where(mask, 0, _HIDDEN).astype(numpy.float32)[:, None, None].repeat(length, 2)
        for at, kind in enumerate(self._kinds):
            bias = checkpoint.attention_bias(kind, length)
            inputs[f"bias{at}"] = padding if bias is None else padding + bias
            if kind.theta:
                angles = checkpoint.angles(kind.theta, length)[None].repeat(rows, 0)
                inputs |= {f"cos{at}": numpy.cos(angles), f"sin{at}": numpy.sin(angles)}
        return pool(self._session.run(None, inputs)[0], mask, self._pooling)


class _Builder:
    """Each operation adds nodes, and a value is known by its name."""

    def __init__(self, checkpoint: Checkpoint, adapter: Adapter, kinds: Sequence[Attention]) -> None:
        self.weights: dict[str, Vectors] = {}
        self._checkpoint = checkpoint
        self._adapter = adapter
        self._kinds = kinds
        self._nodes: list[bytes] = []
        self._inputs = {"embeddings": None}

    def linear(self, states: str, part: str) -> str:
        weights = self._constant(adapted(self._checkpoint, self._adapter, part).T)
        product, bias = self._node("MatMul", states, weights)[0], self._bias(part)
        return self.add(product, *bias) if bias else product

    def norm(self, states: str, part: str) -> str:
        scale, epsilon = self._constant(self._checkpoint.read(part)), self._checkpoint.architecture.epsilon
        return self._node("LayerNormalization", states, scale, *self._bias(part), epsilon=epsilon)[0]

    def split(self, states: str, count: int) -> Sequence[str]:
        return self._node("Split", states, axis=-1, num_outputs=count)

    def attend(self, queries: str, keys: str, values: str, attention: Attention) -> str:
        at, heads = self._kinds.index(attention), self._checkpoint.architecture.heads
        self._inputs[f"bias{at}"] = None
        if attention.theta:
            self._inputs |= {f"cos{at}": None, f"sin{at}": None}
            queries, keys = (
                self._node("RotaryEmbedding", one, f"cos{at}", f"sin{at}", num_heads=heads)[0]
                for one in (queries, keys)
            )
        return self._node(
            "Attention", queries, keys, values, f"bias{at}", q_num_heads=heads, kv_num_heads=heads
        )[0]

    def gelu(self, states: str) -> str:
        return self._node("Gelu", states)[0]

    def multiply(self, first: str, second: str) -> str:
        return self._node("Mul", first, second)[0]

    def add(self, states: str, change: str) -> str:
        return self._node("Add", states, change)[0]

    def model(self, output: str) -> bytes:
        shapes = {name: array.shape for name, array in self.weights.items()}
        return onnx_model.model(self._nodes, self._inputs, output, shapes)

    def _node(self, kind: str, *inputs: str, **attributes: Any) -> list[str]:
        outputs = [f"value{len(self._nodes)}.{at}" for at in range(attributes.get("num_outputs", 1))]
        self._nodes.append(onnx_model.node(kind, inputs, outputs, attributes))
        return outputs

    def _constant(self, array: Vectors) -> str:
        self.weights[name := f"weights{len(self.weights)}"] = numpy.ascontiguousarray(array)
        return name

    def _bias(self, part: str) -> list[str]:
        return (
            [self._constant(self._checkpoint.read(part, "bias"))]
            if self._checkpoint.has(part, "bias")
            else []
        )


def _options() -> Any:
    options = onnxruntime.SessionOptions()
    # Idle threads would otherwise spin on the cores that the event loop needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Left to itself it counts the host's cores, whatever a container is given, and pins a thread to each.
    options.intra_op_num_threads = cores()
    options.log_severity_level = 3
    return options
