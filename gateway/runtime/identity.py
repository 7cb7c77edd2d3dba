"""All that a server's answers depend on, besides the request.

A batch run stores this and resumes only on the same. So a key may be added, but none may change how it is made.
"""

import hashlib
import json
from typing import Any

from gateway.config.settings import Settings
from gateway.core.decision import ScoringConfig
from gateway.core.layers.calibration import Fit, Fits
from gateway.core.model import Family
from gateway.profiles.format import Identity
from gateway.runtime.supervisor import Session


def identity_of(session: Session, settings: Settings) -> dict[str, Any]:
    model = session.model
    return {
        **Identity.of(model).model_dump(),
        "family": model.family.name,
        "styles": scoring_digest(model.family),
        "dtype": dict(model.findings).get("dtype"),
        "joint": settings.joint,
        "compat": settings.compat,
        "profile": fits_digest(session.fits) if session.fits else None,
    }


def scoring_digest(family: Family) -> str:
    scorings = [_fields(scoring) for scoring in (family.choice, family.score, family.noul)]
    return _digest(
        [scorings, [[least, _fields(scoring)] for least, scoring in family.long_choices], family.max_labels]
    )


def fits_digest(fits: Fits) -> str:
    return _digest({key: _fit_fields(fit) for key, fit in fits.items()})


def _fit_fields(fit: Fit) -> list[object]:
    # Resume states hold the digest, so an optional field counts only when it is set.
    optional: list[object] = [fit.smoothing] if fit.smoothing else []
    if fit.scoring.prompt_version not in (None, 1):
        optional.append({"prompt_version": fit.scoring.prompt_version})
    return [_fields(fit.scoring), fit.temperature, fit.bias, fit.threshold, *optional]


def _fields(scoring: ScoringConfig) -> list[object]:
    return [scoring.method, scoring.layout, scoring.variants, scoring.orders, float(scoring.prior)]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
