"""An answer says so when the model wanted to write none of its options."""

import json

import pytest

from gateway.cli.main import main
from tests.support.requests import THREE, answers, decide
from tests.support.serving import stack

SCHEMA = {"type": "object", "properties": {"late": {"type": "boolean"}}, "additionalProperties": False}
USER = {"role": "user", "content": "My parcel."}


@pytest.mark.parametrize("elsewhere", [False, True])
def test_every_format_has_the_flag_and_start_up_warns(elsewhere, caplog):
    with stack("ar", {"mass_elsewhere": elsewhere}) as (_, client):
        assert ("low label mass" in caplog.text) == elsewhere
        found = list(answers(client).values())
        found.append(client.post("/v1/systemone/noul", json={"state": "s", "instructions": "Late?"}).json())
        asked = {"input": "s", "questions": [{"type": "predicate", "instructions": "Late?"}]}
        found += client.post("/v1/decisions", json=asked).json()["answers"]
        listed = json.dumps({"questions": [{"id": "late", "type": "noul", "instructions": "Late?"}]})
        chat = client.post(
            "/v1/chat/completions", json={"messages": [{"role": "system", "content": listed}, USER]}
        )
        found += json.loads(chat.json()["choices"][0]["message"]["content"])["answers"].values()
        wanted = {"type": "json_schema", "json_schema": {"name": "n", "schema": SCHEMA}}
        structured = client.post(
            "/v1/chat/completions", json={"messages": [USER], "response_format": wanted}
        ).json()
    assert [answer.get("x_low_mass") for answer in found] == [elsewhere or None] * 6
    assert structured.get("x_low_mass") == (
        dict.fromkeys(structured["x_probabilities"], True) if elsewhere else None
    )


def test_an_unknown_mass_is_not_a_low_one():
    with stack("ar", {"mass_elsewhere": True, "logits": True}) as (_, client):
        assert "x_low_mass" not in json.dumps(decide(client))


def test_batch_says_so_once_for_each_question(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "q.json").write_text(json.dumps(THREE))
    (tmp_path / "rows.csv").write_text("note\na\nb\n")
    with stack("ar", {"mass_elsewhere": True}) as (_, client):
        assert (
            main(["batch", "rows.csv", "--questions", "q.json", "--out", "out.csv", "--url", client.url]) == 0
        )
    assert capsys.readouterr().err.count("none of the options") == len(THREE)
