"""`batch` and `ask` with images and recordings, through a real gateway."""

import base64
import io
import json
import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gateway.cli.main import main
from tests.support.requests import PNG, WAV, answers, noul
from tests.support.serving import stack

QUESTIONS = {"q": noul()}
SOUNDS = [WAV[:-1] + bytes([number]) for number in range(3)]


@pytest.fixture(scope="module")
def hearing():
    with stack(media=("image", "audio")) as (backend, client):
        client.backend = backend
        yield client


@pytest.fixture
def batch(tmp_path, monkeypatch, hearing):
    """The data is in a folder of its own, so that no path works by being relative to the current one."""
    monkeypatch.chdir(tmp_path)
    Path("data/clips").mkdir(parents=True)
    Path("q.json").write_text(json.dumps(QUESTIONS))
    for number, sound in enumerate(SOUNDS):
        Path(f"data/clips/{number}.wav").write_bytes(sound)

    def run(content, *flags, file="data/rows.csv", out="out.jsonl", url=hearing.url):
        if content is not None:
            Path(file).write_text(content)
        return main(["batch", file, "--questions", "q.json", "--out", out, "--url", url, *flags])

    return run


def results():
    rows = map(json.loads, Path("out.jsonl").read_text().splitlines())
    return [row.get("answers") or row["error"] for row in rows]


def encoded(data):
    return base64.b64encode(data).decode()


def direct(client, state, *sounds, images=()):
    return answers(
        client, QUESTIONS, state, audio=list(map(encoded, sounds)), images=list(map(encoded, images))
    )


def test_each_row_is_answered_as_its_own_request_would_be(batch, hearing, tmp_path):
    paths = ["clips/0.wav", " .\\clips\\1.wav ", tmp_path / "data/clips/2.wav"]
    assert batch("Call,note\n" + "".join(f"{path},hello\n" for path in paths), "--audio-column", "call") == 0
    assert results() == [direct(hearing, {"note": "hello"}, sound) for sound in SOUNDS]
    assert len({str(one) for one in results()}) == 3


@pytest.mark.parametrize(("saved", "listed"), [("caf\xe9", "cafe\u0301"), ("cafe\u0301", "caf\xe9")])
def test_an_accent_may_be_spelt_either_way(batch, hearing, saved, listed):
    Path(f"data/{saved}.wav").write_bytes(WAV)
    assert batch(f"call,id\n{listed}.wav,1\n", "--audio-column", "call") == 0
    assert results() == [direct(hearing, {"id": "1"}, WAV)]


def test_lists_inline_files_pictures_and_rows_with_only_text(batch, hearing):
    Path("data/a.png").write_bytes(PNG)
    rows = [
        {"text": "one", "calls": ["clips/1.wav", f"data:audio/wav;base64,{encoded(WAV)}"], "photo": "a.png"},
        {"text": None, "calls": {"path": "clips/2.wav", "bytes": None}},
        {"text": "three", "calls": None},
        {"text": "", "calls": []},
    ]
    flags = ("--audio-column", "calls", "--image-column", "photo", "--state", "text")
    assert batch("\n".join(map(json.dumps, rows)), *flags, file="data/rows.jsonl") == 1
    assert results() == [
        direct(hearing, "one", SOUNDS[1], WAV, images=[PNG]),
        direct(hearing, "", SOUNDS[2]),
        direct(hearing, "three"),
        {"kind": "input", "message": "it has no file in 'photo', 'calls'."},
    ]


def test_parquet_may_hold_the_recordings_themselves(batch, hearing, capsys):
    sound = WAV[:-1] + b"\xff"
    pq.write_table(
        pa.table({"audio": [{"bytes": sound, "path": "gone.wav"}], "id": [7]}), "data/rows.parquet"
    )
    assert batch(None, "--audio-column", "audio", file="data/rows.parquet") == 0
    assert results() == [direct(hearing, {"id": 7}, sound)]
    assert "isn't shown" not in capsys.readouterr().err


def test_nothing_is_sent_from_outside_the_folder_nor_what_is_not_a_recording(batch, hearing, tmp_path):
    Path("private").mkdir()
    Path("private/memo.wav").write_bytes(secret := WAV[:-2] + b"!!")
    Path("data/link.wav").symlink_to(tmp_path / "private/memo.wav")
    Path("data/.env").write_text("API_KEY=secret")
    Path("data/empty.wav").touch()
    os.mkfifo("data/pipe.wav")
    causes = {
        **dict.fromkeys(["../private/memo.wav", f"{tmp_path}/private/memo.wav", "link.wav"], "leads out of"),
        ".env": "these bytes are not WAV",
        "empty.wav": "the file is empty",
        "pipe.wav": "not an ordinary file",
        "clips": "not an ordinary file",
        "gone.wav": "No such file",
        f"{hearing.url}/a.wav": "URLs are not fetched",
        "a\0.wav": "not a path",
    }
    rows = "\n".join(json.dumps({"call": path}) for path in ["clips/0.wav", *causes])
    hearing.backend.calls.clear()
    assert batch(rows, "--audio-column", "call", file="data/rows.jsonl") == 1
    for failure, cause in zip(results()[1:], causes.values(), strict=True):
        assert failure["kind"] == "media"
        assert cause in failure["message"]
    assert encoded(secret) not in str([call.body for call in hearing.backend.calls])

    folders = ("--media-folder", "data", "--media-folder", "private")
    assert batch(None, "--audio-column", "call", *folders, "--retry-failed", file="data/rows.jsonl") == 1
    assert results()[1:4] == [direct(hearing, "", secret)] * 3


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ("call,id\n0.wav,1\n1.wav,2\n", ["--audio-column", "call"], "No row's file can be read"),
        ("call,id\nclips/0.wav,1\n", ["--audio-column", "cal"], "there is no column 'cal'"),
        ("call,id\nclips/0.wav,1\n", ["--image-column", "call"], "these bytes are not PNG"),
        ("call,id\n,1\n", ["--audio-column", "call"], "names no file in any row"),
        ("call,id\nclips/0.wav,1\n", ["--media-folder", "data"], "needs --audio-column"),
    ],
)
def test_a_mistake_that_concerns_every_row_stops_the_run(batch, capsys, rows, flags, message):
    assert batch(rows, *flags) == 2
    assert message in capsys.readouterr().err
    assert not Path("out.jsonl").exists()


def test_a_server_that_takes_no_audio_stops_the_run(batch, gateway, capsys):
    assert batch("call,id\nclips/0.wav,1\n", "--audio-column", "call", url=gateway.url) == 2
    assert "start the gateway with --media audio" in capsys.readouterr().err


@pytest.mark.parametrize("out", ["out.jsonl", "out.csv", "out.parquet"])
def test_a_failed_rows_file_may_be_put_right_but_an_answered_one_may_not_change(batch, capsys, out):
    flags = ("--audio-column", "call")
    assert batch("call,id\nclips/0.wav,1\nlate.wav,2\nclips/1.wav,3\n", *flags, out=out) == 1
    Path("data/late.wav").write_bytes(SOUNDS[2])
    assert batch(None, *flags, "--retry-failed", out=out) == 0
    assert batch(None, *flags, out=out) == 0
    assert batch(None, out=out) == 2
    assert "--audio-column or --image-column has changed" in capsys.readouterr().err
    # Two files change places, so the set of them is the same.
    Path("data/late.wav").write_bytes(SOUNDS[0])
    Path("data/clips/0.wav").write_bytes(SOUNDS[2])
    assert batch(None, *flags, out=out) == 2
    assert "the file of a row that was answered has changed" in capsys.readouterr().err


def test_paths_from_standard_input_start_from_the_current_folder(batch, hearing, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b'{"call": "data/clips/1.wav"}')))
    assert batch(None, "--audio-column", "call", file="-") == 0
    assert results() == [direct(hearing, "", SOUNDS[1])]


def test_ask_takes_a_recording(batch, hearing, capsys):
    Path("request.json").write_text(json.dumps({"state": "", "questions": QUESTIONS}))
    assert main(["ask", "request.json", "--audio", "data/clips/1.wav", "--url", hearing.url]) == 0
    assert json.loads(capsys.readouterr().out)["answers"] == direct(hearing, "", SOUNDS[1])
