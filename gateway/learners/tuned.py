"""N-grams beside the vectors of an encoder that is tuned to the question. It is for questions that take judgement."""

from functools import partial
from typing import TYPE_CHECKING

import numpy

from gateway.extras import needing_extra
from gateway.learners import ngrams
from gateway.learners.head import adapter_of
from gateway.learners.learner import Steps, Trained, TrainingSet
from gateway.learners.linear import Linear, logits_by
from gateway.learners.logits import Floats
from gateway.policy.profile import StoredArray

if TYPE_CHECKING:
    from gateway.learners.encoders.encoder import Encoder

# Of the options' recalls. Above it there is too little to gain for minutes of work.
_GOOD_MEAN_RECALL = 0.88
_ROWS_TO_COUNT = 10
# Tuning five times over would take too long, so the first rows are held out to judge it.
_HELD_OUT_SHARE, _HELD_OUT_ROWS = 1 / 8, (300, 2000)


class Tuned(ngrams.Ngrams):
    def takes(self, rows: TrainingSet, encoder: "Encoder | None") -> bool:
        return super().takes(rows, encoder) and bool(encoder and encoder.checkpoint)

    def may_help(self, rows: TrainingSet, best: Floats | None) -> bool:
        if not rows.are_many or best is None:
            return False
        options = numpy.arange(len(rows.question.options))
        labelled, answered = (
            (rows.labels, best > 0.5)
            if rows.of_tags
            else (rows.labels[:, None] == options, best.argmax(1)[:, None] == options)
        )
        counts, found = labelled[rows.firsts].sum(0), (labelled & answered)[rows.firsts].sum(0)
        counted = counts >= _ROWS_TO_COUNT
        return bool(counted.any() and (found[counted] / counts[counted]).mean() < _GOOD_MEAN_RECALL)

    def fit(self, rows: TrainingSet, encoder: "Encoder | None", steps: Steps) -> Trained:
        with needing_extra("tune", "Tuning the encoder"):
            from gateway.learners.encoders.tuning import tune

        assert encoder is not None
        count = len(rows.states)
        held_out = min(int(numpy.clip(count * _HELD_OUT_SHARE, *_HELD_OUT_ROWS)), len(rows.firsts) // 3)
        teaching = rows.only(numpy.flatnonzero(~numpy.isin(rows.groups, rows.groups[:held_out])))
        tuning = tune(encoder, teaching, partial(steps, "Tuning"))
        # As a profile holds it, so that all which follows is of the encoder that will be served.
        stored = {
            part: (StoredArray.of(up, "<f2"), StoredArray.of(down, "<f2"))
            for part, (up, down) in tuning.adapter.items()
        }
        vectors = encoder.tuned(adapter_of(stored)).encode(rows.states)
        by_vectors = Linear(
            tuning.weights, logits_by(tuning.weights, vectors[:held_out]).astype(numpy.float64)
        )
        head, out_of_fold = ngrams.blended(
            "tuned", rows, encoder, vectors, by_vectors, ngrams.by_ngrams(rows, steps)
        )
        settings = head.settings | {"tuned_on_rows": tuning.rows}
        return Trained(head.model_copy(update={"adapter": stored, "settings": settings}), out_of_fold)


LEARNER = Tuned()
