"""`label`, `evaluate` and `eval` with a column of recordings."""

import json
from pathlib import Path

import pandas as pd
import pytest

from gateway import Gateway
from gateway.cli.main import main
from gateway.data import FileError
from tests.cli.test_batch_media import QUESTIONS, SOUNDS, direct
from tests.support.serving import stack


@pytest.fixture(scope="module")
def hearing():
    with (
        stack(media=("audio",)) as (backend, client),
        Gateway(upstream=backend.url, media=["audio"]) as local,
    ):
        yield backend, client, local


@pytest.fixture
def labelled(tmp_path, hearing):
    """A file whose labels are the model's own answers, one of them yes and one no."""
    sounds = [SOUNDS[0][:-1] + bytes([number]) for number in range(12)]
    by_answer = {direct(hearing[1], "", sound)["q"]["noul"] > 0.5: sound for sound in sounds}
    (tmp_path / "yes.wav").write_bytes(by_answer[True])
    (tmp_path / "no.wav").write_bytes(by_answer[False])
    (tmp_path / "rows.csv").write_text("call,q\nyes.wav,yes\nno.wav,no\n")
    return tmp_path / "rows.csv"


def test_label_takes_paths_and_bytes(hearing, tmp_path):
    _, client, local = hearing
    (tmp_path / "a.wav").write_bytes(SOUNDS[0])
    frame = pd.DataFrame({"call": [Path("a.wav"), SOUNDS[1], {"bytes": SOUNDS[2], "path": None}, "../a.wav"]})
    found = local.label(frame, QUESTIONS, audio_column="call", media_folder=tmp_path, progress=False)
    assert list(found["answer.q"][:3]) == [direct(client, "", sound)["q"]["noul"] for sound in SOUNDS]
    assert "leads out of" in found["error"][3]


def test_evaluate_hears_each_rows_file_and_stops_at_a_missing_one(hearing, labelled):
    def evaluate():
        return hearing[2].evaluate(labelled, QUESTIONS, audio_column="call", progress=False)

    assert evaluate().questions[0].accuracy == 1
    labelled.with_name("no.wav").unlink()
    with pytest.raises(FileError, match=r"line 3: 'no\.wav'.*No such file"):
        evaluate()


@pytest.mark.parametrize("remote", [True, False])
def test_evals_cache_goes_by_a_files_contents(hearing, labelled, tmp_path, remote):
    backend, client, _ = hearing
    (tmp_path / "q.json").write_text(json.dumps(QUESTIONS))
    command = ["eval", labelled, "--questions", tmp_path / "q.json", "--audio-column", "call"]
    command += ["--cache-dir", tmp_path / "cache", "--fail-under", "1"]
    command += ["--url", client.url] if remote else ["--upstream", backend.url, "--media", "audio"]
    assert main(list(map(str, command))) == 0
    (tmp_path / "yes.wav").write_bytes((tmp_path / "no.wav").read_bytes())
    assert main(list(map(str, command))) == 3
