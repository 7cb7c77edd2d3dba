"""Gradient-boosted trees that correct some logits. scikit-learn grows each tree, and numpy alone runs them.

Its own boosting can't start from given logits, grows a tree for each option, and has no public form to store.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from gateway.learners.learner import FOLDS, Indices, Labels, TrainingSet, Vectors
from gateway.learners.logits import Floats, losses, probabilities_of
from gateway.policy.profile import NumberType, StoredArray


class Growth(NamedTuple):
    depth: int
    # It holds back the values of small leaves.
    damping: float


class Tried(NamedTuple):
    loss: float
    growth: Growth
    trees: int
    # Each row's, out of fold.
    probabilities: Floats


# The first suits noisy labels, and the second sharp rules on several fields.
_GROWTHS = (Growth(1, 5.0), Growth(4, 1.0))
_DEEPEST = max(growth.depth for growth in _GROWTHS)
_MOST_ROUNDS, _LEAF_ROWS, _RATE = 150, 3, 0.3
STEPS = len(_GROWTHS) * _MOST_ROUNDS
# Rounds that may pass with no gain of so many nats a row.
_PATIENCE, _LEAST_GAIN = 10, 1e-4
# A tree is grown on at most so many, drawn anew each round.
_MOST_ROWS = 10_000
_TYPES: Mapping[str, NumberType] = {
    "roots": "<i4", "columns": "<i4", "thresholds": "<f4", "branches": "<i4", "values": "<f4",
}  # fmt: skip


class Trees(NamedTuple):
    """All but `roots` have an entry for each node."""

    roots: Indices
    columns: Indices
    thresholds: Vectors
    # The next node for a value up to the threshold, one above it, and a missing one. A leaf leads to itself.
    branches: Indices
    # What a leaf adds to each logit.
    values: Vectors

    @classmethod
    def joined(cls, parts: Sequence["Trees"]) -> "Trees":
        starts = numpy.cumsum([0, *(len(part.columns) for part in parts)])
        moved = [
            part._replace(roots=part.roots + start, branches=part.branches + start)
            for part, start in zip(parts, starts, strict=False)
        ]
        return cls(*map(numpy.concatenate, zip(*moved, strict=True)))

    @classmethod
    def constant(cls, logits: Floats) -> "Trees":
        zeros = numpy.zeros((1, 3), numpy.intp)
        return cls(
            zeros[0, :1],
            zeros[0, :1],
            numpy.zeros(1, numpy.float32),
            zeros,
            logits[None].astype(numpy.float32),
        )

    @classmethod
    def load(cls, arrays: Mapping[str, StoredArray], columns: int, options: int) -> "Trees":
        trees = cls(**{name: arrays[f"tree_{name}"].load() for name in _TYPES})
        if trees.values.shape != (len(trees.branches), options) or trees.columns.max() >= columns:
            raise ValueError
        return trees

    def stored(self) -> dict[str, StoredArray]:
        return {f"tree_{name}": StoredArray.of(getattr(self, name), kind) for name, kind in _TYPES.items()}

    def logits(self, table: Vectors) -> Floats:
        logits = numpy.zeros((len(table), self.values.shape[1]))
        nodes = numpy.tile(self.roots, (len(table), 1))
        for _ in range(_DEEPEST):
            values = numpy.take_along_axis(table, self.columns[nodes], 1)
            nodes = self.branches[nodes, numpy.where(numpy.isnan(values), 2, values > self.thresholds[nodes])]
        for leaves in nodes.T:
            logits += self.values[leaves]
        return logits


def cross_validate(table: Vectors, start: Floats, rows: TrainingSet, advance: Callable[[], None]) -> Tried:
    """The best way of growing them. It calls `advance` STEPS times."""
    return min(
        (_tried(table, start, rows, growth, advance) for growth in _GROWTHS), key=lambda tried: tried.loss
    )


def grow(table: Vectors, start: Floats, labels: Labels, tried: Tried) -> Trees:
    return Trees.joined(list(islice(_grown(table, start, labels, tried.growth), tried.trees)))


def _tried(
    table: Vectors, start: Floats, rows: TrainingSet, growth: Growth, advance: Callable[[], None]
) -> Tried:
    folds, judged = rows.folds, rows.firsts
    held_out = [folds == fold for fold in range(FOLDS)]
    growing = [_grown(table[~own], start[~own], rows.labels[~own], growth) for own in held_out]
    logits, best = start.copy(), Tried(numpy.inf, growth, 0, start)
    for count in range(1, _MOST_ROUNDS + 1):
        advance()
        if count > best.trees + _PATIENCE:
            continue
        for own, trees in zip(held_out, growing, strict=True):
            logits[own] += next(trees).logits(table[own])
        probabilities = probabilities_of(logits, rows.labels.ndim == 2)
        if (loss := float(losses(probabilities, rows.labels)[judged].mean())) < best.loss - _LEAST_GAIN:
            best = Tried(loss, growth, count, probabilities)
    return best


def _grown(table: Vectors, start: Floats, labels: Labels, growth: Growth) -> Iterator[Trees]:
    """The first is a lone leaf, which sets how common each option is."""
    # Imported late: serving doesn't need it.
    from sklearn.tree import DecisionTreeRegressor

    of_tags, options, random = labels.ndim == 2, start.shape[1], numpy.random.default_rng(0)
    wanted = labels.astype(float) if of_tags else numpy.eye(options)[labels]
    trees = Trees.constant(_log_odds(wanted, of_tags) - _log_odds(probabilities_of(start, of_tags), of_tags))
    # Options that compete each take a step, which would add up to too much (Friedman, 2001).
    rate, logits = _RATE * (1 if of_tags else 1 - 1 / options), start.copy()
    while True:
        yield trees
        logits += trees.logits(table)
        drawn = random.permutation(len(table))[:_MOST_ROWS]
        probabilities = probabilities_of(logits[drawn], of_tags)
        slopes = wanted[drawn] - probabilities
        regressor = DecisionTreeRegressor(max_depth=growth.depth, min_samples_leaf=_LEAF_ROWS, random_state=0)
        leaves = regressor.fit(table[drawn], slopes).apply(table[drawn])
        sums, curvatures = numpy.zeros((2, regressor.tree_.node_count, options))
        numpy.add.at(sums, leaves, slopes)
        numpy.add.at(curvatures, leaves, probabilities * (1 - probabilities))
        trees = _as_trees(regressor.tree_, rate * sums / (curvatures + growth.damping))


def _log_odds(shares: NDArray[Any], of_tags: bool) -> Floats:
    counts = shares.sum(0) + 0.5
    return numpy.asarray(numpy.log(counts / (len(shares) + 1 - counts if of_tags else len(shares))))


def _as_trees(tree: Any, values: Floats) -> Trees:
    left, right = tree.children_left, tree.children_right
    branches = numpy.column_stack([left, right, numpy.where(tree.missing_go_to_left, left, right)])
    return Trees(
        numpy.zeros(1, numpy.intp),
        numpy.maximum(tree.feature, 0),
        tree.threshold.astype(numpy.float32),
        numpy.where(branches < 0, numpy.arange(len(branches))[:, None], branches),
        values.astype(numpy.float32),
    )
