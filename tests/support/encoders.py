"""Sentence encoders that are quicker than the default one."""

import atexit
import functools
import json
import shutil
import tempfile
from pathlib import Path

from gateway.learners import DEFAULT_ENCODER
from gateway.learners.encoders.files import find_encoder


@functools.cache
def two_layers():
    """The default one's lowest, with their real weights."""
    files, folder = find_encoder(DEFAULT_ENCODER), Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    for path in (files.network, files.tokenizer):
        (folder / path.name).symlink_to(path)
    config = json.loads(files.network.with_name("config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 2}))
    return str(folder)
