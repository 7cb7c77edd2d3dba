"""The profiles that one model is served with, and the check that they were fitted to it."""

import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gateway.core.errors import ConfigurationError, shorten
from gateway.core.prompts import PROMPT_TEMPLATES
from gateway.core.question_key import question_key
from gateway.policy.guarantee import Guarantee, Provenance
from gateway.policy.matching import Matcher
from gateway.policy.pins import ProfileIdentity, ProfileModel
from gateway.policy.profile import Profile, ProfileQuestion, short_digest
from gateway.policy.profile_file import read_profile
from gateway.policy.report import refit_advice

log = logging.getLogger("gateway")

_ADDED_LATER = ("adapter", "canvas_tokens", "mask_token", "dtype")


class Fitted(NamedTuple):
    """One question of a profile that is served."""

    path: str
    profile: Profile
    entry: ProfileQuestion
    # Of all that its answers depend on.
    digest: object


class ProfileStore:
    """Reads the files once. A reload makes a new store."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.profiles = {path: read_profile(Path(path)) for path in paths}
        # These two are by question_key.
        self.fitted: dict[str, Fitted] = {}
        self.guarantees: dict[str, Guarantee] = {}
        # By id, as a request would have them. None for an id that questions of different files share.
        self.questions: dict[str, dict[str, Any] | None] = {}
        for path, profile in self.profiles.items():
            for entry in profile.questions:
                self._add(Fitted(path, profile, entry, entry.answers_digest))
        self.matcher = Matcher(
            {key: one.entry.policy for key, one in self.fitted.items()},
            [(one.entry.id, one.entry.question) for one in self.fitted.values()],
        )
        self.renamed = {one.entry.id: one.entry.renamed for one in self.fitted.values() if one.entry.renamed}
        self.has_heads = any(one.entry.head for one in self.fitted.values())
        # The columns that the states were made of, if the profiles say and agree.
        stated = {tuple(profile.state or ()) for profile in self.profiles.values()}
        self.state = list(stated.pop()) if len(stated) == 1 else []

    def _add(self, fitted: Fitted) -> None:
        path, profile, entry, digest = fitted
        key = question_key(entry.question)
        if self.fitted.setdefault(key, fitted).digest != digest:
            raise ConfigurationError(f"The question {entry.id!r} in {path} is fitted twice. Keep one fit.")
        if self.questions.setdefault(entry.id, entry.wire) != entry.wire:
            self.questions[entry.id] = None
        if profile.max_error is not None and entry.policy.is_certified:
            self.guarantees[key] = _guarantee(fitted, profile.max_error)
        if advice := refit_advice(entry):
            log.warning(
                "refit due", extra={"fields": {"profile": path, "question": entry.id, "reason": advice}}
            )

    def alarm(self, question: str, suspended: Mapping[str, str]) -> str | None:
        """Why the guarantee of the question with this key doesn't hold at present."""
        guarantee = self.guarantees.get(question)
        return suspended.get(guarantee.key) if guarantee else None

    def check_ids(self, before: "ProfileStore") -> None:
        """On a reload, an id that callers may `use` must go on naming one question."""
        for name, question in self.questions.items():
            if question is None and before.questions.get(name):
                raise ConfigurationError(
                    f"The profiles have different questions called {shorten(name)!r}, so callers could no longer "
                    "`use` it. Keep one."
                )

    def check_alone(self) -> None:
        """For a gateway with no language model."""
        for path, profile, entry, _ in self.fitted.values():
            if profile.teacher and any(stage.is_teacher for stage in entry.policy.stages):
                name = profile.teacher.name
                raise ConfigurationError(
                    f"The profile {path} was certified together with its teacher, {name}, which answers the hard "
                    f"rows. Serve it with {name}, and not with --backend none. For a head alone, fit a model that "
                    "has `backend: none`."
                )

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


def _guarantee(fitted: Fitted, max_error: float) -> Guarantee:
    _, profile, entry, digest = fitted
    key = short_digest([question_key(entry.question), digest, profile.rows_sha256, max_error])
    last, mix = entry.policy.stages[-1], entry.evidence.mix
    return Guarantee(
        entry.upgraded.guarantee_key if entry.upgraded else key,
        entry.id,
        entry.question,
        max_error,
        Provenance(created=profile.created, rows_sha256=profile.rows_sha256, rows=entry.rows),
        profile.teacher,
        last.calibration.scoring if last.is_teacher and last.calibration else None,
        tuple(mix) if mix and len(mix) == len(entry.options) else None,
        tuple(threshold.risk for threshold in entry.policy.option_thresholds),
    )


def _require_version(path: str, version: int, known: Collection[int]) -> None:
    if version not in known:
        fix = "Run" if version in PROMPT_TEMPLATES else "Upgrade, or run"
        raise ConfigurationError(
            f"The profile {path} was fitted with prompt version {version}, which this server doesn't have. "
            f"{fix} calibrate again."
        )
