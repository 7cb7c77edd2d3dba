"""Recordings through a real vLLM. The models are partly random, so answers are compared and not judged."""

import base64
import contextlib
import csv
import json
import re
import subprocess

import httpx
import pytest

from gateway.cli.main import main
from gateway.config.settings import Settings
from gateway.core.reads import Chat, Row
from gateway.engines.vllm.engine import VllmEngine
from tests.e2e.live.real_vllm import SCRIPT, real_vllm
from tests.support import ROOT
from tests.support.requests import answers, choice, decide, noul, post, refusal, score
from tests.support.serving import served

pytestmark = pytest.mark.live

FLAGS = ("--block-size", "32", "--kv-cache-memory-bytes", "256M", "--max-num-batched-tokens", "512")
THREE = {
    "heard": choice("speech", "music", "noise", instructions="What is heard?"),
    "rising": noul("Does the pitch rise?"),
    "loud": score("quiet", "normal", "loud", instructions="How loud is it?"),
}
ONE = {"rising": THREE["rising"]}
UNDECODABLE = "can't be decoded"
BAD = {
    **{f"damaged.{suffix}": UNDECODABLE for suffix in ("wav", "flac", "mp3", "ogg", "m4a", "webm")},
    **{f"cut-off.{suffix}": "cut off|is empty" for suffix in ("wav", "flac", "ogg", "m4a")},
    "no-samples.wav": "is empty|holds no sound",
    "100s.flac": r"needs \d+ tokens, and the model's server has room for \d+",
    "599s.flac": r"too long: it needs \d+ tokens, and the model takes 2048",
    "601s.flac": "lasts 601.0 s, and the model's server takes at most 600 s",
}


def speech_tool(*arguments, interpreter=()):
    command = [SCRIPT, *interpreter, "--python", "-m", "tests.support.speech", *arguments]
    subprocess.run(command, cwd=ROOT, check=True, timeout=900)


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    speech_tool("build", "recordings", folder := tmp_path_factory.mktemp("recordings"))
    return folder


class Server:
    def __init__(self, name, url, client, recordings):
        self.name, self.url, self.client, self.recordings = name, url, client, recordings

    def audio(self, *names):
        return [base64.b64encode((self.recordings / name).read_bytes()).decode() for name in names]

    def probabilities(self, *names, questions=ONE, client=None, **fields):
        found = answers(client or self.client, questions, "A call.", audio=self.audio(*names), **fields)
        return [
            value
            for one in found.values()
            for value in one.get("probabilities", {"": one.get("noul")}).values()
        ]

    def refusal(self, *names):
        return refusal(post(self.client, ONE, "A call.", audio=self.audio(*names)))


@contextlib.contextmanager
def start(name, recordings, *flags):
    with (
        real_vllm(f"--{name}", *FLAGS, "--max-model-len", "2048", *flags) as url,
        served(upstream=url, media=("audio",), timeout=600) as client,
    ):
        yield Server(name, url, client, recordings)


def gap(ours, theirs):
    return max(abs(a - b) for a, b in zip(ours, theirs, strict=True))


class Replaceable(VllmEngine):
    """Keeps the reads that it is asked for. Once it has `scores` for them, it answers with those instead."""

    def __init__(self, url):
        super().__init__(Settings(upstream=url, media=("audio",)))
        self.readings, self.scores = {}, None

    async def run(self, steps, call):
        # The gateway's own checks of the backend are not chats.
        if not isinstance(steps[0].prompt, Chat):
            return await super().run(steps, call)
        if self.scores is None:
            self.readings |= zip(steps, await super().run(steps, call), strict=True)
            return [self.readings[step] for step in steps]
        return [self.readings[step]._replace(rows=(Row(self.scores[step]),)) for step in steps]

    def use_reference(self, server, path):
        chats = [
            {"recordings": [one.data_url for one in read.prompt.media], "candidates": read.candidates}
            | {"text": read.prompt.text, "prefill": read.prompt.prefill}
            for read in self.readings
        ]
        path.write_text(json.dumps(chats))
        folder = httpx.get(f"{server.url}/v1/models", trust_env=False).json()["data"][0]["root"]
        speech_tool("score", server.name, folder, path, interpreter=[f"--{server.name}"])
        rows = ({int(token): value for token, value in row.items()} for row in json.loads(path.read_text()))
        self.scores = dict(zip(self.readings, rows, strict=True))


class Hears:
    """What holds for every model that takes a recording of any length."""

    def test_probabilities_are_those_of_a_plain_forward_pass_and_follow_the_recording(self, server, tmp_path):
        cases = [["rising.wav"], ["falling.wav"], ["silence.wav"], ["stereo.wav"], ["rising.mp3"]]
        cases += [["ends-rising.flac"], ["ends-falling.flac"], ["falling.wav", "rising.flac"]]
        engine = Replaceable(server.url)
        with served(engine=engine, upstream=server.url, media=("audio",), timeout=600) as client:
            ours = [server.probabilities(*names, questions=THREE, client=client) for names in cases]
            engine.use_reference(server, tmp_path / "chats.json")
            theirs = [server.probabilities(*names, questions=THREE, client=client) for names in cases]
        gaps = list(map(gap, ours, theirs))
        changes = [gap(ours[0], ours[1]), gap(ours[0], ours[2]), gap(ours[5], ours[6])]
        print(f"{server.name}: {len(engine.readings)} reads, gaps {gaps}, changes {changes}")
        assert 0 < max(gaps) < 1e-3
        # The last is of two recordings that differ only after 31 seconds, so neither was cut.
        assert min(changes) > 1e-3

    def test_every_format_and_rate_is_heard(self, server):
        wav = server.probabilities("rising.wav")
        assert server.probabilities("rising.flac") == pytest.approx(wav, abs=1e-5)

        def tokens(name):
            return decide(server.client, ONE, "A call.", audio=server.audio(name))["usage"]["input_tokens"]

        # A rate that was misread would give another length. AAC and Opus pad the end a little.
        for name in ("8000.wav", "44100.wav", "rising.mp3", "rising.ogg", "rising.m4a", "rising.webm"):
            assert tokens(name) - tokens("rising.wav") in (0, 1, 2), name

    def test_top_k_scores_as_the_speech_preset_takes_them_are_the_same(self, server):
        with served(upstream=server.url, media=("audio",), scores="top-k", timeout=600) as client:
            by_top_k = server.probabilities("falling.wav", client=client)
        assert by_top_k == pytest.approx(server.probabilities("falling.wav"), abs=1e-4)

    def test_a_bad_recording_is_refused_with_its_cause_and_harms_nobody(self, server):
        before = server.probabilities("rising.wav")
        for name, cause in BAD.items():
            assert re.search(f"^audio.*({cause})", message := server.refusal(name)), (name, message)
        assert "at most 2 in a request" in server.refusal(*["rising.wav"] * 3)
        assert post(server.client, ONE, audio=server.audio("one-sample.wav")).status_code in (200, 422)
        assert server.probabilities("rising.wav") == pytest.approx(before, abs=1e-4)

    def test_batch_labels_a_column_of_recordings(self, server):
        folder = server.recordings
        (folder / "calls.csv").write_text("file,note\nfalling.wav,A call.\ndamaged.flac,A call.\n")
        (folder / "q.json").write_text(json.dumps(ONE))
        out = folder / f"{server.name}.csv"
        flags = ["--questions", folder / "q.json", "--state", "note", "--audio-column", "file", "--out", out]
        assert main(["batch", *map(str, [folder / "calls.csv", *flags, "--url", server.client.url])]) == 1
        good, bad = csv.DictReader(out.read_text().splitlines())
        assert [float(good["answer.rising"])] == pytest.approx(server.probabilities("falling.wav"), abs=1e-4)
        assert UNDECODABLE in bad["error"]


@pytest.mark.slow
class TestUltravox(Hears):
    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, recordings):
        with start("ultravox", recordings) as server:
            yield server


@pytest.mark.slow
class TestSpeechLM(Hears):
    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, recordings):
        with start("speechlm", recordings) as server:
            yield server


def test_a_model_that_stops_listening_is_given_no_longer_recording(recordings):
    with start("gemma4", recordings) as server:

        def straight(name):
            [audio] = server.audio(name)
            part = {"type": "input_audio", "input_audio": {"data": audio, "format": "wav"}}
            body = {"messages": [{"role": "user", "content": [part]}], "max_tokens": 1, "logprobs": True}
            reply = httpx.post(f"{server.url}/v1/chat/completions", json=body, timeout=600, trust_env=False)
            return reply.raise_for_status().json()["usage"]["prompt_tokens"]

        # vLLM itself answers about 100 seconds as it does about 33.
        assert straight("100s.flac") == straight("ends-rising.flac")
        assert "hears only the first 30 s" in server.refusal("ends-rising.flac")
        assert UNDECODABLE in server.refusal("damaged.flac")
        assert "is empty" in server.refusal("no-samples.wav")
        assert gap(server.probabilities("rising.wav"), server.probabilities("falling.wav")) > 1e-4


@pytest.mark.slow
def test_a_dflash_drafter_changes_no_probability_and_no_thought(recordings):
    def answered(name):
        with start(name, recordings) as server:
            plain = server.probabilities("rising.wav", questions=THREE) + server.probabilities(
                questions=THREE
            )
            thinking = server.probabilities("rising.wav", think=8) + server.probabilities(think=8)
            metrics = httpx.get(f"{server.url}/metrics", trust_env=False).text
        drafted = re.search(r"^vllm:spec_decode_num_draft_tokens_total\S* (\S+)", metrics, re.M)
        return plain + thinking, float(drafted[1]) if drafted else 0

    (on, drafted), (off, none) = answered("dflash"), answered("gemma4")
    print(f"{drafted:g} tokens were drafted, and the largest gap is {gap(on, off):.1e}.")
    assert drafted > none == 0
    assert gap(on, off) < 1e-4


@pytest.mark.slow
def test_the_speech_presets_limit_takes_ten_minutes(recordings):
    [limit] = re.findall(r"--limit-mm-per-prompt\S+", (ROOT / "docker/compose.speechlm.yaml").read_text())
    with start("speechlm", recordings, "--max-model-len", "8192", limit) as server:
        reply = decide(server.client, ONE, "A call.", audio=server.audio("599s.flac"))
        # NeMo's encoder gives a token every 80 ms.
        assert reply["usage"]["input_tokens"] > 599 / 0.08
