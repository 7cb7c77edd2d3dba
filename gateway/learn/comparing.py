"""Takes the cheapest way to answer, unless a dearer one is clearly better."""

from collections.abc import Sequence

import numpy

from gateway.learners.learner import Labels
from gateway.learners.logits import Floats, losses, standard_error

# A dearer way must win by so many standard errors of the difference in log loss, and by so many nats.
CLEAR, _LEAST_GAIN = 1.645, 0.01


def cheapest_good(probabilities: Sequence[Floats], labels: Labels, errors: Sequence[float] = ()) -> int:
    """Of ways that are listed the cheapest first. `errors` take the place of CLEAR for each."""
    own = [losses(one, labels) for one in probabilities]
    best = min(own, key=numpy.sum)
    for place, gaps in enumerate(one - best for one in own):
        if gaps.mean() <= max(_LEAST_GAIN, (errors[place] if errors else CLEAR) * standard_error(gaps)):
            break
    return place
