"""All that a model's answers depend on, besides the request. Profiles, batch runs and caches trust it.

Files hold these values, so a key may be added, but none may change how it is made.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gateway.config.settings import Settings
from gateway.core.decision import ScoringConfig
from gateway.core.model_info import ChatTemplate, Family, ModelInfo
from gateway.engines.systemone.server import RemoteInfo
from gateway.policy.store import ProfileStore

Identity = dict[str, Any]

# A slot, and the end of the turn.
_ONE_ANSWER = 2


def identity_of(model: ModelInfo, settings: Settings) -> Identity:
    canvas = model.canvas
    return {
        # The checkpoint, not its served name: an alias may move to other weights.
        "model": model.source,
        "adapter": model.adapter,
        "tokenizer": model.tokenizer.digest,
        "backend": model.backend,
        "dtype": model.dtype,
        "prompt_version": model.prompt_version,
        # Version 1 keeps a template's date, which would change this every night.
        "chat_template": _template_digest(model.chat_template) if model.prompt_version > 1 else None,
        "mask_token": canvas.mask if canvas else next(iter(model.suffix), None),
        "canvas": canvas and [canvas.width, canvas.width_step],
        "canvas_tokens": canvas and canvas.width_for(_ONE_ANSWER),
        "narrow_canvas": bool(canvas and canvas.mask is not None and canvas.width_step),
        "family": model.family.name,
        "styles": scoring_digest(model.family),
        "joint": settings.joint,
    }


def remote_identity(model: RemoteInfo) -> Identity:
    """Of a System One server we know only what it says."""
    stated = {"model": model.name, "upstream": model.identity}
    return {
        "backend": "systemone",
        **stated,
        "tokenizer": None,
        "prompt_version": 1,
        "narrow_canvas": False,
    }


def cascade_identity(stages: Mapping[str, Identity | None], settings: Settings) -> Identity:
    """A stage that has never been up has no identity."""
    return {
        "backend": "cascade",
        "stages": [[name, identity and _digest(identity)] for name, identity in stages.items()],
        "escalate_below": settings.escalate_below,
        "joint": settings.joint,
    }


def served_identity(own: Identity, settings: Settings, profiles: ProfileStore) -> Identity:
    fitted = {key: question.digest for key, question in profiles.fitted.items()}
    return own | {"compat": settings.compat, "profile": _digest(fitted) if fitted else None}


def scores_identity(model: ModelInfo, settings: Settings) -> list[object]:
    """What the scores of given tokens depend on, however the prompt was made."""
    names = [model.source, model.name, model.tokenizer.digest, model.backend, model.dtype]
    adapter = [model.adapter] if model.adapter else []
    return ["model", *names, settings.constrained, settings.scores, _files(model.source), *adapter]


def scoring_digest(family: Family) -> str:
    scorings = [_fields(scoring) for scoring in (family.choice, family.score, family.noul)]
    return _digest(
        [scorings, [[least, _fields(scoring)] for least, scoring in family.long_choices], family.max_labels]
    )


def _fields(scoring: ScoringConfig) -> list[object]:
    return [scoring.method, scoring.layout, scoring.variants, scoring.orders, float(scoring.prior)]


def _template_digest(template: ChatTemplate) -> str:
    thinking = template.thinking and [
        template.thinking.head,
        template.thinking.tail,
        template.thinking.closing,
    ]
    return _digest(
        [template.head, template.lead, template.trail, template.tail, template.reply_lead, thinking]
    )


def _files(source: str) -> list[tuple[str, int, int]]:
    """A checkpoint in a folder can be trained further in place, by too little for the canary to show."""
    try:
        found = [(path.name, path.stat()) for path in Path(source).expanduser().iterdir() if path.is_file()]
    except (OSError, RuntimeError):
        return []
    return sorted((name, status.st_size, status.st_mtime_ns) for name, status in found)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
