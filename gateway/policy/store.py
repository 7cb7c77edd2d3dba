"""The profiles that one model is served with, and the check that they were fitted to it."""

import hashlib
import json
import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from gateway.core.errors import ConfigurationError
from gateway.core.guarantee import Guarantee
from gateway.core.layers.calibration import Fit, question_key
from gateway.core.layers.matching import NO_FITS, Fits
from gateway.core.prompts import PROMPT_TEMPLATES
from gateway.policy.format import Profile, ProfileIdentity, ProfileModel, ProfileQuestion, read_profile

log = logging.getLogger("gateway")

_ADDED_LATER = ("adapter", "canvas_tokens", "mask_token")


class ProfileStore:
    """Reads the files once. A reload makes a new store."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.profiles = {path: read_profile(Path(path)) for path in paths}
        fits: dict[str, Fit] = {}
        entries = [
            (path, profile, entry) for path, profile in self.profiles.items() for entry in profile.questions
        ]
        for path, profile, entry in entries:
            fit = profile.fit_of(entry)
            if fits.setdefault(question_key(entry.question), fit) != fit:
                raise ConfigurationError(
                    f"The question {entry.id!r} in {path} is fitted twice. Keep one fit."
                )
        self.fits = Fits(fits, [(entry.id, entry.question) for _, _, entry in entries]) if fits else NO_FITS
        # These two are by question_key.
        self.guarantees = {
            question_key(entry.question): _guarantee(profile, entry, profile.max_error)
            for _, profile, entry in entries
            if profile.max_error is not None and entry.threshold is not None
        }
        self.teachers = {
            question_key(entry.question): profile.teacher for _, profile, entry in entries if profile.teacher
        }
        # By id, as a request would have them. None for an id that different questions share.
        self.questions: dict[str, dict[str, Any] | None] = {}
        for _, _, entry in entries:
            if self.questions.setdefault(entry.id, entry.wire) != entry.wire:
                self.questions[entry.id] = None
        # The columns that the states were made of, if the profiles say and agree.
        stated = {tuple(profile.state or ()) for profile in self.profiles.values()}
        self.state = list(stated.pop()) if len(stated) == 1 else []

    def check(self, served: Mapping[str, Any], prompt_versions: Collection[int]) -> None:
        """Takes the identity of the model that is served."""
        for path, profile in self.profiles.items():
            if profile.identity:
                # Its questions get the prompts that it was fitted to.
                _require_version(path, profile.identity.prompt_version, prompt_versions)
                _require_identity(path, profile.identity, served, "this server")

    def check_stages(self, stages: Sequence[str]) -> None:
        """Takes the names of the cascade's stages, or none for a single model."""
        for path, profile in self.profiles.items():
            fitted = [stage.name for stage in profile.stages or ()]
            if stages and not fitted:
                raise ConfigurationError(
                    f"The profile {path} was fitted to one model. Put it under that stage, or fit the cascade."
                )
            if fitted != [name for name in stages if name in fitted]:
                raise ConfigurationError(
                    f"The profile {path} was fitted to a cascade of {', '.join(fitted)}. "
                    "Put it under a model with that `cascade`, or fit it again."
                )

    def check_models(self, served: Mapping[str, Mapping[str, Any] | None]) -> None:
        """Takes the identity of each of a cascade's stages, if it has been up."""
        for path, profile in self.profiles.items():
            for stage in profile.stages or ():
                if identity := served[stage.name]:
                    require_model(path, stage, identity, is_teacher=stage == profile.teacher)


def require_model(path: str, fitted: ProfileModel, served: Mapping[str, Any], is_teacher: bool) -> None:
    _require_identity(path, fitted.identity, served, fitted.name)
    # A teacher answers as it is served, so that counts too.
    if is_teacher and (fitted.profiles, fitted.identity.prompt_version) != (
        served["profile"],
        served["prompt_version"],
    ):
        raise ConfigurationError(
            f"The profile {path} learned from {fitted.name}, which now has other profiles or prompts. Fit it again."
        )


def _require_identity(path: str, identity: ProfileIdentity, served: Mapping[str, Any], holder: str) -> None:
    for name, fitted in identity:
        if name in _ADDED_LATER and name not in identity.model_fields_set:
            if name == "adapter" and served.get(name):
                reason = "It doesn't say which adapter it was fitted with. If another, run calibrate again."
                log.warning("profile unverified", extra={"fields": {"profile": path, "reason": reason}})
        elif name != "prompt_version" and fitted != served.get(name):
            raise ConfigurationError(
                f"The profile {path} was fitted with {name.replace('_', ' ')} {fitted}, but {holder} "
                f"has {served.get(name)}. Fit it again."
            )


def _guarantee(profile: Profile, entry: ProfileQuestion, max_error: float) -> Guarantee:
    # Alarms are stored by this key, so a field that a later release adds must not change it.
    fitted = [
        entry.model_dump(exclude={"id", "evidence"}, exclude_defaults=True),
        profile.created,
        profile.rows_sha256,
        max_error,
    ]
    key = hashlib.sha256(json.dumps(fitted, sort_keys=True).encode()).hexdigest()[:16]
    # People may edit the evidence.
    mix = entry.evidence.get("mix")
    sound = (
        isinstance(mix, list) and len(mix) == len(entry.options) and all(type(one) is float for one in mix)
    )
    teacher = profile.teacher.name if profile.teacher else None
    return Guarantee(key, entry.id, max_error, teacher, tuple(mix) if mix and sound else None)


def _require_version(path: str, version: int, known: Collection[int]) -> None:
    if version not in known:
        fix = "Run" if version in PROMPT_TEMPLATES else "Upgrade, or run"
        raise ConfigurationError(
            f"The profile {path} was fitted with prompt version {version}, which this server doesn't have. "
            f"{fix} calibrate again."
        )
