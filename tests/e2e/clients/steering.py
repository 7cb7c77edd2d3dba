"""A gateway whose answers a test chooses."""

import contextlib
import math
import tempfile
from pathlib import Path

from gateway.core.decision import ScoringConfig
from gateway.core.layers.orders import canonical_order
from gateway.dialects.shared.questions import items_of
from gateway.dialects.systemone.models import SystemOneRequest
from gateway.policy.calibration import Calibration
from gateway.policy.pins import ProfileIdentity
from gateway.policy.policy import OWN_MODEL, Policy, Stage
from gateway.policy.profile import Profile, ProfileOption, ProfileQuestion
from gateway.policy.profile_file import write_profile
from tests.support.serving import served, stack


@contextlib.contextmanager
def steered(questions, probabilities, threshold=0.8, **settings):
    """A profile so hot that only its biases count. `probabilities` lists them for each question's id."""
    items = items_of(SystemOneRequest(state="", questions=questions).questions)
    fits = []
    for item in items:
        question, own = item.question, probabilities[item.key]
        bias = tuple(math.log(own[option]) for option in canonical_order(question))
        stage = Stage(OWN_MODEL, threshold, threshold, Calibration(ScoringConfig(variants=False), 1e9, bias))
        options = [ProfileOption(**option._asdict()) for option in question.options]
        heading = {
            "id": item.key,
            "type": question.kind,
            "instructions": question.instructions,
            "options": options,
        }
        fits.append(ProfileQuestion(**heading, policy=Policy((stage,))))
    with stack() as (backend, plain), tempfile.TemporaryDirectory() as folder:
        identity = ProfileIdentity.within(plain.get("/v1/models").json()["x_identity"])
        path = Path(folder) / "profile.json"
        write_profile(path, Profile(identity=identity, max_error=0.05, confidence=0.9, questions=fits))
        with served(upstream=backend.url, profile=(str(path),), **settings) as client:
            yield client
