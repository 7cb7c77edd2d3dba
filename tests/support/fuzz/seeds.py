"""Valid bodies for every POST route, which between them use every part of a request."""

import base64

from gateway.http.openapi import examples

PNG = b"\x89PNG\r\n\x1a\n" + bytes(24)
WAV = b"RIFF\0\0\0\0WAVE" + bytes(24)

_IMAGE = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
_AUDIO = base64.b64encode(WAV).decode()
_TEXT_PART = {"type": "text", "text": "a refund"}
_IMAGE_PART = {"type": "image_url", "image_url": {"url": _IMAGE}}
_AUDIO_PART = {"type": "input_audio", "input_audio": {"data": _AUDIO, "format": "wav"}}
_USER = {"role": "user", "content": "a refund"}
_STAGED = {
    "a": {"type": "noul", "criteria": {"true": "urgent", "false": {"not": "urgent"}}},
    "b": {"type": "choice", "criteria": {"card": "x", "card_fee": None, "Card": [1]}, "depends_on": ["a"]},
    "c": {"type": "score", "criteria": [1, "2", {"n": 3}], "ask_if": {"a": ["yes"]}, "alone": True},
}
_LISTED = [
    {"id": "a", "type": "noul", "instructions": "Urgent?"},
    {
        "id": 2,
        "type": "choice",
        "options": ["red", {"name": "blue", "description": "x"}],
        "depends_on": ["a"],
    },
    {"id": "c", "type": "score", "levels": ["low", "low", 3], "ask_if": {"a": [True]}},
]
_PET = {"type": "object", "properties": {"kind": {"const": "cat"}, "tame": {"type": "boolean"}}}
_MAPPING = {
    "type": "object",
    "propertyNames": {"enum": ["a", "b"]},
    "additionalProperties": {"type": "boolean"},
}
_UNIONS = {
    "type": "object",
    "properties": {
        "a": {
            "oneOf": [
                _PET,
                {"properties": {"kind": {"const": "dog"}}, "required": ["kind"]},
                {"type": "null"},
            ]
        },
        "b": {"anyOf": [{"$ref": "#/$defs/Pet"}, _MAPPING]},
    },
    "$defs": {"Pet": _PET},
}
_CLOSE = {"type": "function", "function": {"name": "close"}}
_TOOLS = [
    {"type": "function", "function": {"name": "fill", "description": "x", "parameters": _UNIONS}},
    _CLOSE,
]


class Embedded(dict):
    """JSON that travels inside a string, and is mutated before it is put there."""


def _chat(*messages, **fields):
    return {"messages": list(messages), **fields}


def _said(*parts):
    return {"role": "user", "content": list(parts)}


def constrained(schema):
    wrapper = {"name": "x", "description": "Fill it.", "schema": schema}
    return _chat(_USER, response_format={"type": "json_schema", "json_schema": wrapper})


SEEDS = {
    "/v1/systemone": [
        examples.SYSTEM_ONE,
        {"state": [1, None], "instructions": "Be fair.", "questions": _STAGED, "ask": ["a", "b", "c"]},
        {"state": "x", "questions": _STAGED, "joint": True, "diagnostics": True, "show_prompts": True},
        {"state": "x", "questions": _STAGED, "images": [_IMAGE], "cache_salt": "s", "priority": 1},
        examples.SYSTEM_ONE | {"audio": [{"content_type": "audio/wav", "base64": _AUDIO}]},
        {
            "state": ["<a>"],
            "questions": _STAGED,
            "assets": {"<a>": {"type": "image", "data_base64": _IMAGE.partition(",")[2]}},
            "metadata": {"file": ["a.csv"]},
        },
    ],
    "/v1/systemone/choice": [examples.alone("team")],
    "/v1/systemone/noul": [examples.alone("refund"), examples.alone("refund") | {"images": [_IMAGE]}],
    "/v1/systemone/score": [examples.alone("mood")],
    "/v1/systemone/batch": [
        examples.BATCH,
        {"states": ["x", None, [1]], "questions": _STAGED, "images": [_IMAGE], "show_prompts": True},
        {"states": ["A refund. " * 9, {"a": 1}], "questions": {"a": _STAGED["a"]}, "window_tokens": 16},
    ],
    "/v1/rerank": [
        examples.RERANK | {"instructions": "It names a fee.", "max_tokens_per_doc": 9, "priority": 1},
        {"query": "x", "documents": [{"a": "x", "b": 1}, {"b": [2]}], "rank_fields": ["b", "a"]},
    ],
    "/v2/rerank": [examples.RERANK | {"overflow": "windows", "explain": True, "return_documents": True}],
    "/rerank": [{"query": "x", "documents": "y", "instruction": "z", "use_activation": True}],
    "/v1/decisions": [
        examples.DECISIONS,
        {
            "input": [
                _said({"type": "input_text", "text": "x"}, {"type": "input_image", "image_url": _IMAGE}),
                {
                    "type": "function_call_output",
                    "call_id": "1",
                    "output": [{"type": "input_json", "data": 1}],
                },
            ],
            "questions": [
                {"type": "score", "instructions": [_TEXT_PART], "levels": [{"label": "a"}, {"label": "b"}]},
                {"type": "choice", "instructions": "?", "choices": [{"value": True}, {"value": "true"}]},
            ],
            "prompt_cache_key": "k",
        },
    ],
    "/v1/chat/completions": [
        examples.STRUCTURED,
        examples.STRUCTURED
        | _chat({"role": "system", "content": "Be fair."}, _said(_IMAGE_PART, _TEXT_PART)),
        _chat(_said(_AUDIO_PART), structured_outputs={"choice": ["red", "blue"]}, stream=True),
        _chat(_USER | {"images": [_IMAGE]}, tools=_TOOLS, tool_choice="required", stream=True),
        _chat(_USER, tools=_TOOLS, tool_choice={"allowed_tools": {"mode": "auto", "tools": [_CLOSE]}}),
        constrained(_UNIONS),
        _chat(_USER, guided_json=Embedded(type="array", items={"enum": ["red", 1, None]}, maxItems=2)),
        _chat({"role": "system", "content": Embedded(questions=_LISTED)}, _USER),
        _chat({"role": "system", "content": Embedded(questions=_LISTED)}, _said(_IMAGE_PART, _TEXT_PART)),
    ],
    "/v1/raw/chat/completions": [
        examples.RAW_CHAT,
        _chat(_said(_IMAGE_PART, _TEXT_PART), stream=True, cache_salt="s"),
    ],
}

# Valid by themselves. The faults lie in how they combine.
READ_OPTIONS = {
    "read": ["name", "label"],
    "orders": [1, 2, 7, 255],
    "layout": ["state_first", "options_first"],
    "variants": [True, False],
    "prior": [0, 1e-320, 0.5, 1],
    "joint": [True, False],
    "sequential": [True],
    "chunk_rows": [8, 9, 2**70],
    "chunk_prompt": ["own", "shared"],
    "samples": [1, 3, "auto"],
    "auto_threshold": [0, 1e308],
    "auto_max": [1, 3],
    "steps": [1, 2],
    "seed": [-1, 0, 2**70],
    "think": [0, 1, 8, 4096],
    "diagnostics": [True],
    "show_prompts": [True],
}
