"""A second learner, with no encoder. It shows that a learner is one file, and that nothing else knows its kind."""

import zlib
from typing import NamedTuple

import numpy
from scipy.special import softmax

from gateway.core.decision import Estimate
from gateway.learners.learner import FOLDS, Trained
from gateway.policy import doubts
from gateway.policy.profile import StoredArray, StoredHead

_BUCKETS = 2**14


def _buckets(state):
    return [zlib.crc32(word.encode()) % _BUCKETS for word in state.split()]


class _NaiveBayes(NamedTuple):
    counts: numpy.ndarray

    def classify(self, states, vectors):
        logs = numpy.log((self.counts + 1) / (self.counts + 1).sum(1, keepdims=True))
        return [
            Estimate(
                tuple(softmax(logs[:, own].sum(1)).tolist()),
                None,
                "head",
                doubt=None if self.counts[:, own].any() else doubts.UNFAMILIAR,
            )
            for own in map(_buckets, states)
        ]


class _WordCounts:
    uses_encoder = False

    def takes(self, rows, encoder):
        return not rows.of_tags

    def may_help(self, rows, best):
        return True

    def fit(self, rows, encoder, steps):
        counts = numpy.zeros((FOLDS, len(rows.question.options), _BUCKETS))
        with steps("Counting", len(rows.states)) as advance:
            for state, label, fold in zip(rows.states, rows.labels, rows.folds, strict=True):
                numpy.add.at(counts[fold, label], _buckets(state), 1)
                advance()
        whole = counts.sum(0)
        out_of_fold = [
            _NaiveBayes(whole - counts[fold]).classify([state], None)[0]
            for state, fold in zip(rows.states, rows.folds, strict=True)
        ]
        arrays = {"counts": StoredArray.of(whole, "<i4")}
        return Trained(StoredHead(learner="word_counts", encoder=None, arrays=arrays), out_of_fold)

    def load(self, head, question):
        return _NaiveBayes(head.arrays["counts"].load().reshape(len(question.options), _BUCKETS))


LEARNER = _WordCounts()
