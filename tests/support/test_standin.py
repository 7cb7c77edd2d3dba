"""The stand-in is the only server here that does seeded Nemotron reads, so its strictness is tested too."""

import subprocess
import sys

import httpx
import pytest

from tests.support import ROOT
from tests.support.standin import MASK, StandIn, score

END_OF_TURN = 11
PROMPT = [10, 300, 301]
SEED = [200, 201, MASK, 202, END_OF_TURN, MASK, 0, 0]


def read(url, extra=(), **fields):
    arguments = {"diffusion_read_only": True, "diffusion_seed_canvas": SEED, **dict(extra)}
    body = {"prompt": PROMPT, "max_tokens": 6, "temperature": 0, "ignore_eos": True, "logprobs": 0}
    body |= {"logprob_token_ids": [400, MASK], "return_tokens_as_token_ids": True, "vllm_xargs": arguments}
    return httpx.post(f"{url}/v1/completions", json=body | fields, trust_env=False)


@pytest.fixture(scope="module")
def nemotron():
    with StandIn("nemotron", canvas=8) as backend:
        yield backend


def test_row_i_scores_position_i_and_fixed_tokens_come_back(nemotron):
    logprobs = read(nemotron.url).json()["choices"][0]["logprobs"]
    rows = logprobs["top_logprobs"]
    assert [row["token_id:400"] for row in rows] == [score(PROMPT, SEED, at, 400) for at in range(6)]
    assert {row[f"token_id:{MASK}"] for row in rows} == {-9999.0}
    assert logprobs["tokens"] == [f"token_id:{token}" for token in (200, 201, 400, 202, END_OF_TURN, 400)]


def test_an_end_of_turn_cuts_off_later_rows_unless_ignored(nemotron):
    choice = read(nemotron.url, ignore_eos=False).json()["choices"][0]
    assert (len(choice["logprobs"]["top_logprobs"]), choice["finish_reason"]) == (5, "stop")


@pytest.mark.parametrize(
    ("extra", "fields", "fragment"),
    [
        ({"diffusion_read_only": "yes"}, {}, "must be a boolean or 0/1"),
        ({"diffusion_seed_canvas": SEED[:-1]}, {}, "must contain exactly 8 valid token ids"),
        ({"diffusion_seed_canvas": [*SEED[:-1], 10**6]}, {}, "must contain exactly 8 valid token ids"),
        ({"diffusion_read_only": False}, {}, "requires diffusion_read_only"),
        ({"diffusion_seed_canvas": [200] * 8}, {}, "requires a seeded mask position"),
        ({}, {"temperature": 1}, "requires temperature=0"),
        ({}, {"max_tokens": 9}, "requires temperature=0"),
        ({"diffusion_canvas_length": 4}, {}, "full engine canvas length"),
        ({"diffusion_max_steps": 2}, {}, "one masked forward"),
        ({"diffusion_pinned": [0]}, {}, "one masked forward"),
        ({}, {"seed": 0}, "not yet supported with diffusion models"),
        ({}, {"allowed_token_ids": [400]}, "not yet supported with diffusion models"),
        ({}, {"logprob_token_ids": list(range(129))}, "greater than max allowed: 128"),
        ({}, {"logprobs": None}, "must be set"),
    ],
)
def test_seeded_reads_are_held_to_vllms_rules(nemotron, extra, fields, fragment):
    response = read(nemotron.url, extra, **fields)
    assert response.status_code == 400
    assert fragment in response.json()["error"]["message"]


def test_every_argument_changes_a_score():
    cases = [([1], [2], 0, 3), ([4], [2], 0, 3), ([1], [4], 0, 3), ([1], [2], 1, 3), ([1], [2], 0, 4)]
    assert len({round(score(*case), 2) for case in cases}) == len(cases)


def test_a_process_gives_the_same_scores_and_takes_faults_over_http():
    command = [sys.executable, "-m", "tests.support.standin", "--mode", "nemotron", "--canvas", "8"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            rows = read(url).json()["choices"][0]["logprobs"]["top_logprobs"]
            assert rows[2]["token_id:400"] == score(PROMPT, SEED, 2, 400)
            httpx.post(f"{url}/standin", json={"fault": "503"}, trust_env=False)
            assert read(url).status_code == 503
        finally:
            process.terminate()
    assert process.returncode == 0
