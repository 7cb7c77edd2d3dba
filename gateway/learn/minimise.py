"""Limited-memory BFGS, as the base install has no numerical library."""

from collections import deque
from collections.abc import Callable, Sequence
from operator import mul

Vector = list[float]
Objective = Callable[[Vector], tuple[float, Vector]]

_MEMORY = 8
_MOST_STEPS = 100
_LONGEST_STEP = 2.0
# In nats over all rows: far less than any sample can tell apart.
_ENOUGH = 1e-3


def minimise(objective: Objective, point: Vector, curvature: Sequence[float]) -> Vector:
    """`objective` gives a value and its gradient. `curvature` is a guess at the Hessian's diagonal."""
    value, gradient = objective(point)
    history: deque[tuple[Vector, Vector, float]] = deque(maxlen=_MEMORY)
    for _ in range(_MOST_STEPS):
        direction = _direction(gradient, history, curvature)
        slope = _dot(gradient, direction)
        if -slope < _ENOUGH:
            break
        length = min(1.0, _LONGEST_STEP / max(map(abs, direction)))
        while True:
            moved = _add(point, length, direction)
            new_value, new_gradient = objective(moved)
            if new_value <= value + 1e-4 * length * slope:
                break
            length /= 3
            if length < 1e-9:
                return point
        step, change = _add(moved, -1, point), _add(new_gradient, -1, gradient)
        if (agreement := _dot(step, change)) > 1e-12:
            history.append((step, change, agreement))
        point, value, gradient = moved, new_value, new_gradient
    return point


def _direction(
    gradient: Vector, history: Sequence[tuple[Vector, Vector, float]], curvature: Sequence[float]
) -> Vector:
    direction = [-part for part in gradient]
    weights = []
    for step, change, agreement in reversed(history):
        weights.append(_dot(step, direction) / agreement)
        direction = _add(direction, -weights[-1], change)
    scale = 1.0
    if history:
        _, change, agreement = history[-1]
        scale = agreement / sum(part * part / bend for part, bend in zip(change, curvature, strict=True))
    direction = [scale * part / bend for part, bend in zip(direction, curvature, strict=True)]
    for (step, change, agreement), weight in zip(history, reversed(weights), strict=True):
        direction = _add(direction, weight - _dot(change, direction) / agreement, step)
    return direction


def _dot(first: Vector, second: Vector) -> float:
    return float(sum(map(mul, first, second)))


def _add(first: Vector, times: float, second: Vector) -> Vector:
    return [a + times * b for a, b in zip(first, second, strict=True)]
