"""Writes a fit's profile, and says how to use it."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from gateway.core.errors import shorten
from gateway.policy.profile import Profile
from gateway.policy.profile_file import write_profile


def save_profile(path: Path, profile: Profile, model: str = "", private_rows: bool = True) -> list[str]:
    """`model` is its model's name in the config file. Returns what to tell the user."""
    copy = write_profile(path, profile, private_rows)
    serve = f"systemone-gateway serve{'' if profile.identity else ' --backend none'} --profile {path}"
    if profile.identity:
        serve += " (and the --upstream or --model that it was fitted with)"
    use = f"Use it with: {serve}"
    if model:
        use = f"To use it, add `profile: {path.absolute()}` under {shorten(model)} in the config file."
    return [*([f"The profile that was there is now {copy}."] if copy else []), f"Wrote {path}. {use}"]


def next_commands(path: Path, profile: Profile, file: str, model_flags: Sequence[str]) -> list[str]:
    """For the rows of a file that `label` was given. `model_flags` name the language model, if one is needed."""
    flags = [*(model_flags if profile.identity else ["--backend", "none"]), "--profile", str(path)]
    out = f"{Path(file).stem}-labelled.csv"
    return [
        shlex.join(["systemone-gateway", *words, *flags])
        for words in (["batch", file, "--out", out], ["serve"])
    ]
