"""A gateway whose answers a test chooses."""

import contextlib
import math
import tempfile
from pathlib import Path

from gateway.dialects.shared.questions import items_of
from gateway.dialects.systemone.models import SystemOneRequest
from gateway.policy.format import Profile, ProfileIdentity
from tests.support.serving import served, stack

_STYLE = {"method": "label", "layout": "state_first", "variants": False, "orders": 1, "prior": 0}


@contextlib.contextmanager
def steered(questions, probabilities, threshold=0.8, **settings):
    """A profile so hot that only its biases count. `probabilities` lists them for each question's id."""
    items = items_of(SystemOneRequest(state="", questions=questions).questions)
    fits = [
        {
            "id": item.key,
            "type": item.question.kind,
            "instructions": item.question.instructions,
            "options": [
                {**option._asdict(), "bias": math.log(probability)}
                for option, probability in zip(item.question.options, probabilities[item.key], strict=True)
            ],
            "style": _STYLE,
            "temperature": 1e9,
            "threshold": threshold,
        }
        for item in items
    ]
    with stack() as (backend, plain), tempfile.TemporaryDirectory() as folder:
        identity = ProfileIdentity.within(plain.get("/v1/models").json()["x_identity"])
        path = Path(folder) / "profile.json"
        path.write_text(
            Profile(identity=identity, max_error=0.05, confidence=0.9, questions=fits).model_dump_json()
        )
        with served(upstream=backend.url, profile=(str(path),), **settings) as client:
            yield client
