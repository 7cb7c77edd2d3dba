"""Who may read a new file: one that holds users' text is no more open than the file that the text came from."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gateway.data.folder import Folder, folder_of
from gateway.data.source import STANDARD_INPUT


def is_private(path: str | Path) -> bool:
    """Unless everyone may read it. A group's right can't be passed on, as a new file may have another group."""
    if str(path) == STANDARD_INPUT:
        return True
    folder = folder_of(path)
    return any_is_private([folder, *Folder(Path(path), folder).parts] if folder else [Path(path)])


def any_is_private(paths: Iterable[Path]) -> bool:
    try:
        return not all(one.stat().st_mode & stat.S_IROTH for one in paths)
    except OSError:
        return True


def new_mode(private: bool) -> int:
    """For `os.open`, which takes the umask off."""
    return 0o600 if private else 0o666


def copy_access(old: Path, new: Path) -> None:
    """To the file that is to take its place. A group that can't be kept loses its rights."""
    status = old.stat()
    # Only root may give a file away, while any member may give it to a group.
    for owner in (status.st_uid, -1) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(new, owner, status.st_gid)
            break
    mode = stat.S_IMODE(status.st_mode)
    if new.stat().st_gid != status.st_gid:
        mode = mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    new.chmod(mode)
