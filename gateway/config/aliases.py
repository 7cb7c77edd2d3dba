"""The hosted service's model names, which existing clients send. They stand for the default model."""

DEFAULT_MODEL = "jev-latest"
# Routers put the maker's name first, and a tilde before a name that follows the newest version.
_PREFIXES = ("jev-", "typesafe/jev-", "~typesafe/jev-", "typesafe-ai/jev")


def is_alias(name: str) -> bool:
    return name.startswith(_PREFIXES)
