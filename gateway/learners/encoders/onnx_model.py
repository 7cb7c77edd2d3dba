"""Writes the few messages of ONNX's format that a graph needs. The onnx package would add 0.6 s to every start.

The numbers are those of the fields in onnx.proto.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence

_OPSET, _IR_VERSION = 23, 11
_FLOAT, _INT, _EXTERNAL = 1, 2, 1


def node(kind: str, inputs: Sequence[str], outputs: Sequence[str], attributes: Mapping[str, float]) -> bytes:
    settings = (
        _message((1, name), (3, value), (20, _INT))
        if isinstance(value, int)
        else _message((1, name), (2, value), (20, _FLOAT))
        for name, value in attributes.items()
    )
    return _message(*_each(1, inputs), *_each(2, outputs), (4, kind), *_each(5, settings))


def model(
    nodes: Sequence[bytes], inputs: Iterable[str], output: str, weights: Mapping[str, Sequence[int]]
) -> bytes:
    """All values are floats. It has only the shapes of the `weights`, which are given to the session."""
    place = _message((1, "location"), (2, "memory"))
    tensors = (
        _message(*_each(1, shape), (2, _FLOAT), (8, name), (13, place), (14, _EXTERNAL))
        for name, shape in weights.items()
    )
    graph = _message(
        *_each(1, nodes),
        (2, "encoder"),
        *_each(5, tensors),
        *_each(11, map(_value, inputs)),
        (12, _value(output)),
    )
    return _message((1, _IR_VERSION), (7, graph), (8, _message((1, ""), (2, _OPSET))))


def _value(name: str) -> bytes:
    return _message((1, name), (2, _message((1, _message((1, _FLOAT))))))


def _each(number: int, values: Iterable[float | str | bytes]) -> list[tuple[int, float | str | bytes]]:
    return [(number, value) for value in values]


def _message(*fields: tuple[int, float | str | bytes]) -> bytes:
    return b"".join(_field(number, value) for number, value in fields)


def _field(number: int, value: float | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value % 2**64)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
