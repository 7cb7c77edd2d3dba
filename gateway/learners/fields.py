"""For states with fields that are not text. Another learner reads the text, and trees correct it by the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy

from gateway.core.decision import Estimate, Question
from gateway.learners import learner_named, logistic, ngrams
from gateway.learners.features import features_of, table_of, typical_rows
from gateway.learners.learner import Classifier, Steps, Trained, TrainingSet, Vectors
from gateway.learners.logits import Floats, losses, probabilities_of, standard_error
from gateway.learners.trees import STEPS, Trees, cross_validate, grow
from gateway.policy import doubts
from gateway.policy.calibration import logits_of
from gateway.policy.profile import Feature, StoredArray, StoredHead
from gateway.policy.states import StateShape, fields_in, text_in

if TYPE_CHECKING:
    from gateway.learners.encoders.encoder import Encoder

# With no more options, the trees also see what the text says of each, and so can combine the two.
_MOST_OPTIONS_AS_COLUMNS = 12


class _Inputs(NamedTuple):
    table: Vectors
    start: Floats

    @classmethod
    def of(cls, table: Vectors, by_text: Sequence[Estimate] | None, options: int) -> "_Inputs":
        # A tree needs some column, and the zeros serve where there is no other.
        start = numpy.zeros((len(table), options))
        if by_text:
            start[:] = [logits_of(one.probabilities, one.of_tags) for one in by_text]
        shown = start if options <= _MOST_OPTIONS_AS_COLUMNS else numpy.zeros((len(table), 1))
        return cls(numpy.hstack([table, shown], dtype=numpy.float32), start)


@dataclass(frozen=True)
class FieldsHead:
    question: Question
    text_fields: Sequence[str]
    # None where the text was found to say nothing.
    by_text: Classifier | None
    features: Sequence[Feature]
    typical: Vectors
    trees: Trees

    def classify(self, states: Sequence[str], vectors: Vectors | None) -> list[Estimate]:
        of_tags, options = self.question.kind == "tags", len(self.question.options)
        by_text = (
            self.by_text.classify([text_in(one, self.text_fields) for one in states], vectors)
            if self.by_text
            else None
        )
        objects = list(map(fields_in, states))
        table, start = _Inputs.of(table_of(self.features, [one or {} for one in objects]), by_text, options)
        probabilities = probabilities_of(start + self.trees.logits(table), of_tags)
        # Where a field is taken out, as `explain` does, the answer is the mean over its usual values.
        lacking = numpy.isnan(table[:, : len(self.features)]) & ~numpy.isnan(self.typical).all(0)
        for row in numpy.flatnonzero(lacking.any(1)):
            filled, columns = numpy.tile(table[row], (len(self.typical), 1)), numpy.flatnonzero(lacking[row])
            filled[:, columns] = self.typical[:, columns]
            probabilities[row] = probabilities_of(start[row] + self.trees.logits(filled), of_tags).mean(0)
        return [
            answer._replace(doubt=doubts.UNFAMILIAR) if fields is None else answer
            for answer, fields in zip(_estimates(probabilities, by_text, of_tags), objects, strict=True)
        ]


class Fields:
    uses_encoder = True

    def takes(self, rows: TrainingSet, encoder: "Encoder | None") -> bool:
        return not rows.shape.is_all_text

    def may_help(self, rows: TrainingSet, best: Floats | None) -> bool:
        return True

    def fit(self, rows: TrainingSet, encoder: "Encoder | None", steps: Steps) -> Trained:
        fields, options = rows.shape.fields, len(rows.question.options)
        text_fields = [field.name for field in fields if field.kind == "text"]
        objects = [fields_in(state) or {} for state in rows.states]
        features = list(features_of(fields, objects))
        table = table_of(features, objects)
        text = _by_text(rows, text_fields, encoder, steps) if text_fields else None
        ways = [None, *([text] if text else [])] if features else [text]
        inputs = [_Inputs.of(table, way.out_of_fold if way else None, options) for way in ways]
        with steps("Learning", len(ways) * STEPS) as advance:
            tried = [cross_validate(*own, rows, advance) for own in inputs]
        first, last = (losses(one.probabilities, rows.labels)[rows.firsts] for one in (tried[0], tried[-1]))
        # A head that needn't read the text is many times as fast, and no new text can sway it.
        chosen = -1 if (first - last).mean() > standard_error(first - last) else 0
        text, probabilities = ways[chosen], tried[chosen].probabilities
        arrays = grow(*inputs[chosen], rows.labels, tried[chosen]).stored()
        arrays["typical"] = StoredArray.of(typical_rows(features, fields, table), "<f4")
        head = StoredHead(
            learner="fields",
            encoder=text.head.encoder if text else None,
            settings=text.head.settings | {"text_learner": text.head.learner} if text else {},
            arrays=(text.head.arrays if text else {}) | arrays,
            texts=list(rows.states[: len(text.head.texts)]) if text and text.head.texts else None,
            text_fields=text_fields if text else [],
            features=features,
        )
        whole = dict(zip(text.head.texts or (), head.texts or (), strict=True)) if text else {}
        out_of_fold = [
            one._replace(nearest=tuple(near._replace(text=whole[near.text]) for near in one.nearest))
            for one in _estimates(
                probabilities, text.out_of_fold if text else None, rows.question.kind == "tags"
            )
        ]
        return Trained(head, out_of_fold)

    def load(self, head: StoredHead, question: Question) -> FieldsHead:
        by_text = (
            learner_named(str(head.settings["text_learner"])).load(head, question)
            if head.text_fields
            else None
        )
        options, typical = len(question.options), head.arrays["typical"].load()
        columns = _Inputs.of(typical, None, options).table.shape[1]
        if typical.shape[1] != len(head.features):
            raise ValueError
        trees = Trees.load(head.arrays, columns, options)
        return FieldsHead(question, head.text_fields or [], by_text, head.features, typical, trees)


LEARNER = Fields()


def _by_text(rows: TrainingSet, fields: Sequence[str], encoder: "Encoder | None", steps: Steps) -> Trained:
    texts = replace(rows, states=[text_in(state, fields) for state in rows.states], shape=StateShape())
    # The fields often say what the gist of the text does. What is left to learn is in single words.
    by_words = ngrams.LEARNER.takes(texts, encoder)
    return (ngrams.LEARNER if by_words else logistic.LEARNER).fit(texts, encoder, steps)


def _estimates(probabilities: Floats, by_text: Sequence[Estimate] | None, of_tags: bool) -> list[Estimate]:
    """They keep the text's doubts and nearest rows."""
    answers = by_text or [Estimate((), None, "head", of_tags=of_tags)] * len(probabilities)
    return [
        one._replace(probabilities=tuple(own))
        for one, own in zip(answers, probabilities.tolist(), strict=True)
    ]
