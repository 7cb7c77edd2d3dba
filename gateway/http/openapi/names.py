"""Gives names to the OpenAPI document's inline schemas.

Generators make a class of each inline object or enum and name it by its path, as in
`ChoiceQuestionCriteriaAdditionalPropertyType1`. A named schema is generated once.
"""

from copy import deepcopy
from typing import Any

from gateway.dialects.shared.requests import Json

_FIRST = ("anyOf", 0)
_VALUE = "additionalProperties"

# Each name, and one place where its shape stands: a model, a field and the way into it. Inner shapes come first.
_PLACES: dict[str, tuple[str, *tuple[str | int, ...]]] = {
    "JsonObject": ("ModelList", "x_identity"),
    "Content": ("SystemOneRequest", "state"),
    "OptionalContent": ("SystemOneRequest", "instructions"),
    "ReadMethod": ("SystemOneRequest", "read", *_FIRST),
    "Layout": ("SystemOneRequest", "layout", *_FIRST),
    "ChunkPrompt": ("SystemOneRequest", "chunk_prompt", *_FIRST),
    "Overflow": ("SystemOneRequest", "overflow", *_FIRST),
    "Combine": ("ChoiceQuestion", "combine", *_FIRST),
    "ChoiceCriteria": ("ChoiceQuestion", "criteria"),
    "Conditions": ("ChoiceQuestion", "ask_if", *_FIRST),
    "Question": ("SystemOneRequest", "questions", _VALUE, *_FIRST),
    "QuestionReference": ("SystemOneRequest", "questions", _VALUE, "anyOf", 1),
    "Questions": ("SystemOneRequest", "questions"),
    "Probabilities": ("ChoiceAnswer", "probabilities"),
    "AnswerSource": ("ChoiceAnswer", "x_source", *_FIRST),
    "Legend": ("ScoreAnswer", "legend"),
    "Answer": ("SystemOneResponse", "answers", _VALUE),
    "Answers": ("SystemOneResponse", "answers"),
    "BatchResult": ("BatchResponse", "results", "items"),
    "RerankDocument": ("RerankRequest", "documents", "items"),
    "DecisionQuestion": ("DecisionsRequest", "questions", "items"),
    "DecisionAnswer": ("DecisionsResponse", "answers", "items"),
    "TokenCounts": ("DecisionsUsage", "output_tokens_details"),
    "ValueProbabilities": ("ChatResponse", "x_probabilities", *_FIRST, _VALUE),
    "FieldProbabilities": ("ChatResponse", "x_probabilities", *_FIRST),
    "FieldReviews": ("ChatResponse", "x_review", *_FIRST),
    "FieldEvidence": ("ChatResponse", "x_evidence", *_FIRST),
    "FieldTexts": ("ChatResponse", "x_source", *_FIRST),
    "Label": ("RecordedAnswer", "answer"),
    "Labels": ("FeedbackResponse", "labels"),
    "QuestionType": ("ReviewQuestion", "type"),
    "RecordedAnswers": ("DecisionRecord", "answers"),
    "FeedbackLabels": ("FeedbackRequest", "labels"),
    "ReviewLabels": ("LabelItemRequest", "labels"),
    "RecordedQuestions": ("DecisionRecord", "questions"),
    "RecordsHealth": ("Health", "records", *_FIRST),
    "Labellers": ("FeedbackResponse", "labelled_by"),
}


def reference_to(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def with_names(models: Json) -> Json:
    schemas = deepcopy(models)
    for name, (model, *path) in _PLACES.items():
        place: Any = schemas[model]["properties"]
        for step in path:
            place = place[step]
        shape = _shape(place)
        schemas = {**_replace(schemas, shape, reference_to(name)), name: shape}
    for question in (*schemas["Question"]["oneOf"], *schemas["DecisionQuestion"]["oneOf"]):
        # With a default, a generated ChoiceQuestion need not be told that it is a choice.
        tag = schemas[question["$ref"].rpartition("/")[2]]["properties"]["type"]
        tag["default"] = tag["const"]
    return dict(sorted(schemas.items()))


def _shape(schema: Json) -> Json:
    return {key: value for key, value in schema.items() if key != "description"}


def _replace(node: Any, shape: Json, reference: Json) -> Any:
    if isinstance(node, list):
        return [_replace(child, shape, reference) for child in node]
    if not isinstance(node, dict):
        return node
    if _shape(node) == shape:
        return reference | {key: value for key, value in node.items() if key not in shape}
    return {key: _replace(child, shape, reference) for key, child in node.items()}
