"""Writes openapi.yaml and schemas/ into the current folder."""

import json
import re
from pathlib import Path

import yaml
from pydantic import BaseModel

from gateway.http.app import bare_app
from gateway.http.openapi.document import PlainSchema
from gateway.http.openapi.operations import BODIES
from gateway.policy.profile import Profile

FILE_FORMATS: list[type[BaseModel]] = [Profile]


def generated_files() -> dict[str, str]:
    # The round trip unshares objects, which YAML would otherwise write as aliases.
    document = json.loads(json.dumps(bare_app(servers=[{"url": "http://127.0.0.1:8011"}]).openapi()))
    files = {"openapi.yaml": yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=110)}
    for model in [*BODIES, *FILE_FORMATS]:
        name = re.sub(r"(?<!^)(?=[A-Z])", "-", model.__name__).lower()
        schema = {
            "$schema": PlainSchema.schema_dialect,
            **model.model_json_schema(schema_generator=PlainSchema),
        }
        files[f"schemas/{name}.json"] = json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
    return files


if __name__ == "__main__":
    Path("schemas").mkdir(exist_ok=True)
    for stale in Path("schemas").glob("*.json"):
        stale.unlink()
    for path, text in generated_files().items():
        Path(path).write_text(text, encoding="utf-8")
