"""The profiles that one model is served with, and the check that they were fitted to it."""

import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from gateway.core.errors import ConfigurationError
from gateway.core.layers.calibration import Fit, question_key
from gateway.core.layers.matching import NO_FITS, Fits
from gateway.core.prompts import PROMPT_TEMPLATES
from gateway.profiles.format import read_profile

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
            fit = entry.fit(profile.identity.prompt_version if profile.identity else None, profile.encoder)
            if fits.setdefault(question_key(entry.question), fit) != fit:
                raise ConfigurationError(
                    f"The question {entry.id!r} in {path} is fitted twice. Keep one fit."
                )
        self.fits = Fits(fits, [(entry.id, entry.question) for _, _, entry in entries]) if fits else NO_FITS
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
            identity = profile.identity
            for name, fitted in identity or ():
                if name == "prompt_version":
                    # Its questions get the prompts that it was fitted to.
                    _require_version(path, fitted, prompt_versions)
                elif identity and name in _ADDED_LATER and name not in identity.model_fields_set:
                    if name == "adapter" and served[name]:
                        reason = "It doesn't say which adapter it was fitted with. If another, run calibrate again."
                        log.warning(
                            "profile unverified", extra={"fields": {"profile": path, "reason": reason}}
                        )
                elif fitted != served[name]:
                    raise ConfigurationError(
                        f"The profile {path} was fitted with {name.replace('_', ' ')} {fitted}, but this server "
                        f"has {served[name]}. Fit it again."
                    )


def _require_version(path: str, version: int, known: Collection[int]) -> None:
    if version not in known:
        fix = "Run" if version in PROMPT_TEMPLATES else "Upgrade, or run"
        raise ConfigurationError(
            f"The profile {path} was fitted with prompt version {version}, which this server doesn't have. "
            f"{fix} calibrate again."
        )
