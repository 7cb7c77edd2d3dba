"""The base of every wire model, and content: any JSON value that a model is to read."""

from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, WithJsonSchema
from pydantic_core import PydanticCustomError

from gateway.core.errors import InvalidRequestError, Location
from gateway.core.state.places import text_of as text_of

W = TypeVar("W", bound=BaseModel)

_MOST_PROBLEMS = 20
_CONTENT_FORMS = [
    {"type": "string"},
    {"type": "object", "additionalProperties": True},
    {"type": "array", "items": {}},
    {"type": "number"},
    {"type": "boolean"},
]
_PLAIN_WORDS = {
    "missing": "this field is required. Add it",
    "model_type": "send a JSON object here",
    "model_attributes_type": "send a JSON object here",
    "dict_type": "send a JSON object here",
    "list_type": "send a JSON array here",
    "extra_forbidden": "this key is not known here. Remove or correct it",
    "union_tag_not_found": "`type` is required. Add it",
}
_NO_BOXES = (
    "a `box` question asks where something lies in an image, and this gateway can't give coordinates. "
    "Ask a choice between named regions instead."
)


class Wire(BaseModel):
    # Every collection in a request needs `fail_fast`: an error takes a thousand times the bytes that cause it.
    # Strict, because "5" taken for 5 or "no" for true would be a guess.
    model_config = ConfigDict(strict=True, defer_build=True)


class InvalidFieldsError(InvalidRequestError):
    def __init__(self, problems: list[InvalidRequestError]) -> None:
        super().__init__(problems[0].location, problems[0].reason, problems[0].code)
        self.problems = problems


def _not_null(value: Any) -> Any:
    if value is None:
        raise PydanticCustomError("null", "null says nothing to the model. Send text, an object or an array")
    return value


Content = Annotated[Any, AfterValidator(_not_null), WithJsonSchema({"anyOf": _CONTENT_FORMS})]
OptionalContent = Annotated[Any, WithJsonSchema({"anyOf": [*_CONTENT_FORMS, {"type": "null"}]})]


def optional_text(content: Any) -> str | None:
    text = "" if content is None else text_of(content)
    return text if text and not text.isspace() else None


def validate(model: type[W], document: Any, at: Location = ()) -> W:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        found = error.errors(include_url=False, include_input=False)[:_MOST_PROBLEMS]
        raise InvalidFieldsError(
            [
                InvalidRequestError((*at, *problem["loc"]), _reason(problem), problem["type"])
                for problem in found
            ]
        ) from None


def _reason(problem: Any) -> str:
    if problem["type"] == "union_tag_invalid":
        if problem["ctx"]["tag"] == "box":
            return _NO_BOXES
        # Pydantic's own message would quote the caller's value, however long.
        return f"`type` must be one of {problem['ctx']['expected_tags']}."
    return f"{_PLAIN_WORDS.get(problem['type'], problem['msg'])}."
