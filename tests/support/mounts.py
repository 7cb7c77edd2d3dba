"""A folder that changes as Kubernetes changes a mounted ConfigMap or Secret."""

import shutil
import tempfile
from pathlib import Path


def project(folder: Path, files: dict[str, str]) -> Path:
    """Each file is a link into `..data`, and one rename swaps that for a link to a new folder."""
    folder.mkdir(parents=True, exist_ok=True)
    data, version = folder / "..data", Path(tempfile.mkdtemp(prefix="..", dir=folder))
    for name, text in files.items():
        (version / name).write_text(text)
    old = data.resolve() if data.exists() else None
    (folder / "..data_tmp").symlink_to(version.name)
    (folder / "..data_tmp").replace(data)
    for name in files:
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"..data/{name}")
    if old:
        shutil.rmtree(old)
    return folder
