"""How profiles and records know a question."""

import hashlib
import json

from gateway.core.decision import Question
from gateway.core.layers.orders import canonical_order, reorder


def question_key(question: Question) -> str:
    """The same for any id and any listing of a Choice. Records store it, so it must never change."""
    listed = reorder(question, canonical_order(question))
    content = [listed.kind, listed.instructions, [list(option) for option in listed.options]]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
