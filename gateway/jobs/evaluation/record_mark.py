"""What a row that was exported from the records says of where its labels came from."""

from collections.abc import Sequence
from typing import NamedTuple

from gateway.data import Row
from gateway.data.row import matching_names

MARK = "record"
_VERSION = 1


class RecordMark(NamedTuple):
    id: str
    # The questions whose labels were drawn at random.
    random: frozenset[str]
    by_teacher: frozenset[str]
    # Those that a profile had, under the same id.
    fitted: frozenset[str]
    # What their labels have that the questions lacked.
    new_options: Sequence[str]


def mark_of(row: Row) -> RecordMark | None:
    """None for an ordinary row, which may have a `record` of another kind. A damaged mark is an error."""
    match next((row.data[name] for name in matching_names(MARK, row.fields())), None):
        case {"version": version, "id": str(decision), "random": dict(random), **others} if (
            version == _VERSION
        ):
            by_teacher, fitted = (_true_in(others.get(name)) for name in ("by_teacher", "fitted"))
            new = list(map(str, names)) if isinstance(names := others.get("new_options"), list) else []
            return RecordMark(decision, _true_in(random), by_teacher, fitted, new)
        case {"version": int(version), "random": _} if version > _VERSION:
            raise row.error(
                f"a later release exported it (`{MARK}` has version {version}). Upgrade to read it."
            )
        case {"random": _}:
            raise row.error(
                f"its `{MARK}` is damaged, so it isn't known if it was drawn at random. Export it again."
            )
    return None


def _true_in(flags: object) -> frozenset[str]:
    return (
        frozenset(name for name, flag in flags.items() if flag is True)
        if isinstance(flags, dict)
        else frozenset()
    )
