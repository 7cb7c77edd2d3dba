"""Config files for tests."""

import json

import yaml

from tests.support import ROOT

URGENT = {"type": "noul", "instructions": "Is it urgent?"}


def write_config(path, models, **top):
    path.write_text(yaml.safe_dump({**top, "models": models}, sort_keys=False))
    return path


def model_on(backend, /, **more):
    return {"upstream": backend.url, "tokenizer": str(backend.tokenizer_dir), **more}


def write_profile(path, threshold):
    """For a stand-in whose root is "standin". It has fitted URGENT."""
    document = json.loads((ROOT / "tests/policy/profile-v1.json").read_text())
    document["questions"][1]["threshold"] = threshold
    path.write_text(json.dumps(document))
    return path
