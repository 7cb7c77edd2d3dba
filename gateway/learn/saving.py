"""The profile's file, before a fit and after it."""

from contextlib import suppress
from pathlib import Path

from gateway.core.errors import ConfigurationError, shorten
from gateway.core.question_key import question_key
from gateway.policy.profile import Profile
from gateway.policy.profile_file import read_profile, write_profile


def ids_in(path: Path) -> dict[str, str]:
    """Those of the profile that is about to be replaced, if there is one, by question_key."""
    with suppress(ConfigurationError):
        return (
            {question_key(entry.question): entry.id for entry in read_profile(path).questions}
            if path.is_file()
            else {}
        )
    return {}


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
