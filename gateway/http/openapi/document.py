"""The OpenAPI document: FastAPI's, from the routes, with the schemas of the bodies that they name."""

from collections.abc import Mapping
from copy import deepcopy
from functools import cache
from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema

from gateway.dialects.shared.requests import Json
from gateway.http.openapi.names import with_names
from gateway.http.openapi.operations import BODIES

_BEARER = {"type": "http", "scheme": "bearer", "description": "Needed once the server has a key."}


class PlainSchema(GenerateJsonSchema):
    """Field titles and null defaults make generated clients clumsy, and say nothing."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        result = super().default_schema(schema)
        return {key: value for key, value in result.items() if (key, value) != ("default", None)}


def openapi_document(app: FastAPI) -> Json:
    document = FastAPI.openapi(app)
    components = document.get("components", {})
    return document | {
        "components": components
        | {
            "schemas": components.get("schemas", {}) | _schemas(),
            "securitySchemes": components.get("securitySchemes", {}) | {"bearer": _BEARER},
        }
    }


def with_examples(document: Json, examples: Mapping[str, Json]) -> Json:
    """A copy in which the request bodies of these paths have these examples."""
    paths = document["paths"] | {path: deepcopy(document["paths"][path]) for path in examples}
    for path, example in examples.items():
        paths[path]["post"]["requestBody"]["content"]["application/json"]["example"] = example
    return document | {"paths": paths}


@cache
def _schemas() -> Json:
    _, schemas = models_json_schema(
        [(model, "validation") for model in BODIES],
        ref_template="#/components/schemas/{model}",
        schema_generator=PlainSchema,
    )
    return with_names(schemas["$defs"])
