"""Encoders as they are exported. Each is a table of one vector a word, so the right vector is plain arithmetic."""

import json
import os
import subprocess
import sys

import numpy
import onnx
import pytest
import tokenizers
from fastapi import FastAPI, Response
from onnx import TensorProto, helper, numpy_helper

from gateway.core.errors import ConfigurationError
from gateway.learners.encoders.encoder import Encoder
from gateway.learners.encoders.files import find_encoder, find_pinned
from gateway.learners.learner import unit
from tests.support.serving import serving

WORDS = ["[UNK]", "a", "b", "c", "query"]
TABLE = numpy.random.default_rng(0).normal(size=(len(WORDS), 8)).astype(numpy.float32)
A, B, C, QUERY = TABLE[1:]
POOLING = "1_Pooling/config.json"
PROMPTS = {"config_sentence_transformers.json": {"prompts": {"q": "query "}, "default_prompt_name": "q"}}


def modules(*names):
    listed = [
        {"type": f"sentence_transformers.models.{name}", "path": f"{at}_{name}"}
        for at, name in enumerate(names)
    ]
    return {"modules.json": listed}


def exported(folder, configs=()):
    """Its weights are in a file of their own."""
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "encoder",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["rows", "tokens"])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, ["rows", "tokens", 8])],
        [numpy_helper.from_array(TABLE, "table")],
    )
    network = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    (folder / "onnx").mkdir(parents=True)
    apart = {"save_as_external_data": True, "location": "model.onnx_data", "size_threshold": 0}
    onnx.save(network, folder / "onnx/model.onnx", **apart)
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({w: at for at, w in enumerate(WORDS)}, "[UNK]")
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    for name, config in dict(configs).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(config))
    return str(folder)


def in_python(program, *arguments, **variables):
    command = [sys.executable, "-c", program, *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    return done.stdout.strip() or done.stderr.strip().splitlines()[-1]


@pytest.mark.parametrize(
    ("configs", "expected"),
    [
        ({}, A + 3 * B + C),
        ({POOLING: {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}}, A),
        ({POOLING: {"pooling_mode_lasttoken": True}}, C),
        ({POOLING: {"pooling_mode": "lasttoken"}} | modules("Transformer", "Pooling", "Normalize"), C),
        ({POOLING: {"pooling_mode": ["max"]}}, TABLE[1:4].max(0)),
        (PROMPTS, QUERY + A + 3 * B + C),
        ({"config_sentence_transformers.json": {"prompts": {"q": "query "}}}, A + 3 * B + C),
    ],
)
def test_vectors_are_pooled_as_the_config_files_say(tmp_path, configs, expected):
    # Beside a longer text, so that it is padded.
    vector, _ = Encoder(find_encoder(exported(tmp_path, configs))).encode(["a b b b c", "a a a a a a"])
    assert vector == pytest.approx(unit(expected), abs=1e-6)


def test_each_window_has_the_prompt_and_text_is_lowered_if_asked(tmp_path):
    configs = PROMPTS | {"sentence_bert_config.json": {"max_seq_length": 8, "do_lower_case": True}}
    assert Encoder(find_encoder(exported(tmp_path, configs))).tokenizer.windows(["A " * 14]) == [
        [[4, *[1] * 7]] * 2
    ]


@pytest.mark.parametrize(
    ("configs", "told"),
    [
        (modules("Transformer", "Pooling", "Dense"), "Dense module"),
        ({POOLING: {"pooling_mode_weightedmean_tokens": True}}, "weightedmean_tokens pooling"),
        ({POOLING: {"pooling_mode": ["cls", "mean"]}}, "cls and mean pooling"),
        (PROMPTS | {POOLING: {"include_prompt": False}}, "prompt left out"),
        ({"modules.json": {"a": 1}}, "not those of sentence-transformers"),
    ],
)
def test_what_cannot_be_run_alike_is_refused(tmp_path, configs, told):
    with pytest.raises(ConfigurationError, match=told):
        find_encoder(exported(tmp_path, configs))


def test_weights_in_a_file_of_their_own_are_pinned(tmp_path):
    pin = find_encoder(exported(tmp_path)).pin
    assert find_pinned(pin, None).pin == pin
    (tmp_path / "onnx/model.onnx_data").write_bytes(TABLE[::-1].tobytes())
    with pytest.raises(ConfigurationError, match="not the one that the profile was fitted with"):
        find_pinned(pin, None)


@pytest.mark.parametrize("refused", [None, POOLING])
def test_from_a_hub_the_weights_are_fetched_and_a_refusal_is_not_taken_for_absence(tmp_path, refused):
    exported(folder := tmp_path / "repo", {POOLING: {"pooling_mode_cls_token": True}})
    hub = FastAPI()

    @hub.api_route("/maker/encoder/resolve/{revision}/{name:path}", methods=["GET", "HEAD"])
    def file(name: str):
        if name == refused or not (folder / name).exists():
            return Response(status_code=403 if name == refused else 404)
        headers = {"etag": f'"{abs(hash(name)):040x}"', "x-repo-commit": "c" * 40}
        return Response((folder / name).read_bytes(), headers=headers)

    program = (
        "from gateway.learners.encoders.encoder import Encoder\n"
        "from gateway.learners.encoders.files import find_encoder\n"
        "print(Encoder(find_encoder('maker/encoder')).encode(['a b'])[0].tolist())"
    )
    with serving(hub) as client:
        said = in_python(
            program, HF_ENDPOINT=client.url, HF_HUB_CACHE=str(tmp_path / "cache"), NO_PROXY="127.0.0.1"
        )
    if refused:
        assert f"{POOLING} of the encoder maker/encoder can't be read" in said
    else:
        assert json.loads(said) == pytest.approx(unit(A), abs=1e-6)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="only Linux limits a process to some cores")
def test_it_keeps_to_the_cores_that_it_is_given(tmp_path):
    program = (
        "import os, sys; core = {min(os.sched_getaffinity(0))}; os.sched_setaffinity(0, core)\n"
        "from gateway.learners.encoders.encoder import Encoder\n"
        "from gateway.learners.encoders.files import find_encoder\n"
        "files, threads = find_encoder(sys.argv[1]), lambda: os.listdir('/proc/self/task')\n"
        "before, encoder = len(threads()), Encoder(files)\n"
        "print(len(threads()) - before, all(os.sched_getaffinity(int(one)) == core for one in threads()))"
    )
    assert in_python(program, exported(tmp_path), TOKENIZERS_PARALLELISM="false") == "0 True"
