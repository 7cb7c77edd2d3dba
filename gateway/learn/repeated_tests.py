"""Keeps a bound true although `label`'s reserved rows may be tested by one fit after another.

Whoever tests until a fit passes gets a chance each time. So the tests share the chance that the confidence leaves.
"""

import hashlib

from gateway.core.decision import options_in
from gateway.jobs.evaluation.examples import Labelled
from gateway.learn.options import FitOptions
from gateway.strict_json import encode

# Most people need one test.
_FIRST_SHARE = 0.7


def share_for(earlier_tests: int) -> float:
    """The shares of any number of tests add up to less than 1."""
    return (1 - _FIRST_SHARE) / (earlier_tests * (earlier_tests + 1)) if earlier_tests else _FIRST_SHARE


def digest_of_test(labelled: Labelled, options: FitOptions, encoder: str | None) -> str:
    """The same fit again is no new test."""
    labels = [
        [one.record or one.request["state"], name, label.key, sorted(options_in(label.option))]
        for one in labelled.examples
        for name, label in one.labels.items()
    ]
    bounds = [options.max_error, options.confidence, dict(options.min_recall), dict(options.min_precision)]
    ways = [
        list(options.methods),
        list(options.learners),
        dict(options.rename),
        dict(options.fields),
        encoder,
    ]
    return hashlib.sha256(encode([labels, bounds, ways])).hexdigest()[:16]
