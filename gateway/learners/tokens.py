"""N-grams beside the sum of the encoder's token vectors. It runs no layer of the encoder, which makes it very fast.

It learns from the labels, and also to imitate a head on the encoder, which tells it far more about each row.
"""

from typing import TYPE_CHECKING, Any

import numpy

from gateway.concurrency import stop_if_cancelled
from gateway.learners import ngrams
from gateway.learners.examples import UNFAMILIAR_SHARE, counts_peaks
from gateway.learners.learner import FOLDS, Steps, Trained, TrainingSet, Vectors
from gateway.learners.linear import Linear, logits_by
from gateway.learners.logits import Floats

if TYPE_CHECKING:
    from gateway.learners.encoders.encoder import Encoder

# Token vectors tell a foreign state less well than the encoder does, so that gets a second look at many.
_SHARE_PASSED_ON, _SHARE_PASSED_ON_WITH_FEW_OPTIONS = 0.1, 0.25
_PENALTY = 0.3
_TOLERANCE, _MOST_ITERATIONS = 0.01, 60


class Tokens(ngrams.Ngrams):
    def takes(self, rows: TrainingSet, encoder: "Encoder | None") -> bool:
        return super().takes(rows, encoder) and bool(encoder and encoder.checkpoint)

    def may_help(self, rows: TrainingSet, best: Floats | None) -> bool:
        return rows.are_many

    def fit(self, rows: TrainingSet, encoder: "Encoder | None", steps: Steps) -> Trained:
        assert encoder is not None
        encoded, teacher = ngrams.by_encoder(rows, encoder, steps)
        vectors, words = encoder.token_vectors(rows.states), ngrams.by_ngrams(rows, steps)
        folds, logits = rows.folds, numpy.empty_like(teacher.logits)
        with steps("Learning", FOLDS + 1) as advance:
            # In each fold it imitates a teacher that has not seen that fold either.
            for fold, taught in enumerate([*teacher.by_fold, teacher.weights]):
                seen, unseen = numpy.flatnonzero(folds != fold), numpy.flatnonzero(folds == fold)
                of_ngrams, weights = _ridge(
                    words.features[seen], vectors[seen], logits_by(taught, encoded[seen])
                )
                logits[unseen] = words.features[unseen] @ of_ngrams + logits_by(weights, vectors[unseen])
                advance()
        passed_on = _SHARE_PASSED_ON if counts_peaks(rows.question) else _SHARE_PASSED_ON_WITH_FEW_OPTIONS
        share = passed_on if rows.has_next_stage else UNFAMILIAR_SHARE
        head, out_of_fold = ngrams.blended(
            "tokens", rows, encoder, vectors, Linear(weights, logits), words, of_ngrams, share
        )
        return Trained(head.model_copy(update={"reads_tokens": True}), out_of_fold)


LEARNER = Tokens()


def _ridge(sparse: Any, dense: Vectors, targets: Vectors) -> tuple[Vectors, Vectors]:
    """The weights of the sparse features by column, and of the dense ones by row, with the bias.

    scikit-learn would take the targets one by one and the dense features as sparse, which is ten times as slow.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    centre, usual = dense.mean(0), targets.mean(0)
    dense = dense - centre

    def times(flat: Vectors) -> Vectors:
        stop_if_cancelled()
        duals = flat.reshape(targets.shape)
        return numpy.ravel(sparse @ (sparse.T @ duals) + dense @ (dense.T @ duals) + _PENALTY * duals)

    kernel = LinearOperator((targets.size, targets.size), times, dtype=numpy.float32)
    duals = cg(kernel, (targets - usual).ravel(), rtol=_TOLERANCE, maxiter=_MOST_ITERATIONS)[0].reshape(
        targets.shape
    )
    weights = duals.T @ dense
    return sparse.T @ duals, numpy.column_stack([weights, usual - weights @ centre])
