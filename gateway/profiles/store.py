"""The profiles that one model is served with, and the check that they were fitted to it."""

import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from gateway.core.errors import ConfigurationError
from gateway.core.layers.calibration import NO_FITS, Fit, Fits, question_key
from gateway.core.prompts import PROMPT_TEMPLATES
from gateway.profiles.format import read_profile

log = logging.getLogger("gateway")

_ADDED_LATER = ("adapter", "canvas_tokens", "mask_token")


class ProfileStore:
    """Reads the files once. A reload makes a new store."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._profiles = {path: read_profile(Path(path)) for path in paths}
        fits: dict[str, Fit] = {}
        for path, profile in self._profiles.items():
            for entry in profile.questions:
                fit = entry.fit(profile.identity.prompt_version)
                if fits.setdefault(question_key(entry.question), fit) != fit:
                    raise ConfigurationError(
                        f"The question {entry.id!r} in {path} is fitted twice. Keep one fit."
                    )
        self.fits = Fits(fits) if fits else NO_FITS

    def check(self, served: Mapping[str, Any], prompt_versions: Collection[int]) -> None:
        """Takes the identity of the model that is served."""
        for path, profile in self._profiles.items():
            for name, fitted in profile.identity:
                if name == "prompt_version":
                    # Its questions get the prompts that it was fitted to.
                    _require_version(path, fitted, prompt_versions)
                elif name in _ADDED_LATER and name not in profile.identity.model_fields_set:
                    if name == "adapter" and served[name]:
                        reason = "It doesn't say which adapter it was fitted with. If another, run calibrate again."
                        log.warning(
                            "profile unverified", extra={"fields": {"profile": path, "reason": reason}}
                        )
                elif fitted != served[name]:
                    raise ConfigurationError(
                        f"The profile {path} was fitted with {name.replace('_', ' ')} {fitted}, but this server "
                        f"has {served[name]}. Run calibrate again."
                    )


def _require_version(path: str, version: int, known: Collection[int]) -> None:
    if version not in known:
        fix = "Run" if version in PROMPT_TEMPLATES else "Upgrade, or run"
        raise ConfigurationError(
            f"The profile {path} was fitted with prompt version {version}, which this server doesn't have. "
            f"{fix} calibrate again."
        )
