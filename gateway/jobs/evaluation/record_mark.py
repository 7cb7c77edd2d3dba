"""What a row that was exported from the records says of where its labels came from."""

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


def mark_of(row: Row) -> RecordMark | None:
    """None for an ordinary row, which may have a `record` of another kind. A damaged mark is an error."""
    match next((row.data[name] for name in matching_names(MARK, row.fields())), None):
        case {"version": version, "id": str(decision), "random": dict(random), **others} if (
            version == _VERSION
        ):
            return RecordMark(decision, _true_in(random), _true_in(others.get("by_teacher")))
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
