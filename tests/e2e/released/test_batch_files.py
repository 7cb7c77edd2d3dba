"""Files that a release wrote, which every later one must resume. Never edit a sample: add one."""

import httpx
import pytest

from gateway.jobs.batch.run import BatchOptions, open_batch
from tests.support.system_one import client_to

INPUT = b'id,text\n007,"=caf\xc3\xa9\nlate"\n8\n9,long\n10,last\n'
QUESTIONS = {
    "ok": {"type": "noul", "instructions": "Fine?"},
    "heat": {"type": "score", "criteria": ["low", "high"]},
}
ANSWERS = {
    "ok": {"type": "noul", "noul": 0.5, "x_review": True},
    "heat": {"type": "score", "score": 1.0, "confidence": 1.0, "probabilities": {"0": 0.0, "1": 1.0}},
}

JSONL_1 = (
    '{"row":1,"line":2,"input":{"id":"007","text":"=café\\nlate"},"answers":{"ok":{"type":"noul","'
    'noul":0.5,"x_review":true},"heat":{"type":"score","score":1.0,"confidence":1.0,"probabilitie'
    's":{"0":0.0,"1":1.0}}},"model":"m","version":1}\n'
    '{"row":2,"line":4,"input":"8","error":{"kind":"input","message":"it has 1 of the header\'s 2 '
    'columns."},"version":1}\n'
    '{"row":3,"line":5,"input":{"id":"9","text":"long"},"error":{"kind":"refused","message":"too '
    'long"},"version":1}\n'
    '{"row":4,"line":6,"input":{"id":"10","text":"last"},"answers":{"ok":{"type":"noul","noul":0.'
    '5,"x_review":true},"heat":{"type":"score","score":1.0,"confidence":1.0,"probabilities":{"0":'
    '0.0,"1":1.0}}},"model":"m","version":1}\n'
)
JSONL_1_STATE_1 = (
    '{"format": "systemone-gateway batch state", "version": 1, "job": {"input": "49b43c7bde4cae04'
    '6162a26f3dd34c550e85952c5ba9e34f21d5a24a8a5d77b1", "reading": {"rows": 4, "columns": "f17e85'
    '644c0ec9d70c173b4a616833e805a2d7cf9d28751d8cd1bf170e061167"}, "questions": "fc570340bcb51114'
    '6a06b29404c8abed0b9cb1150747a80d282d3cf6cadf7140", "state": ["text"], "output": "jsonl 1", "'
    'model": "m", "identity": {"model": "m"}}, "done": {"rows": 1, "size": 233, "sha256": "38f42e'
    '901210962e86ec4057b374a09131fd0026c04a22ef6a1a479f7fedac46", "failed": {}}, "next": {"rows":'
    ' 4, "size": 685, "sha256": "12750a30e3e97062211499daedb4aa651cd1006aa7b4571dfae33745aa7a67fc'
    '", "failed": {"input": 1, "refused": 1}}, "next_starts_with": "7b22726f77223a322c226c696e652'
    "23a342c22696e707574223a2238222c226572726f72223a7b226b696e64223a22696e707574222c226d657373616"
    '765223a"}'
)

CSV_1 = (
    "row,line,input.id,input.text,answer.ok,review.ok,answer.heat,confidence.heat,probabilities.h"
    "eat,review.heat,model,unread,error,error_kind,version\r\n"
    "1,2,007,\"'=café\n"
    'late",0.5,true,1.0,1.0,"{""0"":0.0,""1"":1.0}",,m,,,,1\r\n'
    "2,4,,,,,,,,,,8,it has 1 of the header's 2 columns.,input,1\r\n"
    "3,5,9,long,,,,,,,,,too long,refused,1\r\n"
    '4,6,10,last,0.5,true,1.0,1.0,"{""0"":0.0,""1"":1.0}",,m,,,,1\r\n'
)
CSV_1_STATE_1 = (
    '{"format": "systemone-gateway batch state", "version": 1, "job": {"input": "49b43c7bde4cae04'
    '6162a26f3dd34c550e85952c5ba9e34f21d5a24a8a5d77b1", "reading": {"rows": 4, "columns": "f17e85'
    '644c0ec9d70c173b4a616833e805a2d7cf9d28751d8cd1bf170e061167"}, "questions": "fc570340bcb51114'
    '6a06b29404c8abed0b9cb1150747a80d282d3cf6cadf7140", "state": ["text"], "output": "csv 1", "mo'
    'del": "m", "identity": {"model": "m"}}, "done": {"rows": 1, "size": 220, "sha256": "9a63bf3c'
    '3c927cbf7094154de059fc629cba93c1fd75d94f327f7e2e574b6972", "failed": {}}, "next": {"rows": 4'
    ', "size": 381, "sha256": "ed499ef5762ac98036f80a0307a193f17f6fab23230654efa84fda4e5187cfd8",'
    ' "failed": {"input": 1, "refused": 1}}, "next_starts_with": "322c342c2c2c2c2c2c2c2c2c2c382c6'
    "974206861732031206f6620746865206865616465722773203220636f6c756d6e732e2c696e7075742c310d0a332"
    'c352c"}'
)


class Silent:
    def __getattr__(self, name):
        return lambda *arguments: None


async def label(folder, name, refuse=b"long", **options):
    asked = []

    def respond(request):
        asked.append(request.content)
        if refuse in request.content:
            return httpx.Response(400, json={"detail": "too long"})
        return httpx.Response(200, json={"model": "m", "answers": ANSWERS, "x_identity": {"model": "m"}})

    (folder / "rows.csv").write_bytes(INPUT)
    with open_batch(
        BatchOptions(str(folder / "rows.csv"), QUESTIONS, folder / name, ["text"], **options)
    ) as batch:
        await batch.run(client_to(respond), Silent())
    return b"".join(asked), batch.journal.done.failed


@pytest.mark.parametrize(
    ("name", "output", "state"),
    [("out.jsonl", JSONL_1, JSONL_1_STATE_1), ("out.csv", CSV_1, CSV_1_STATE_1)],
    ids=["jsonl", "csv"],
)
async def test_version_1_resumes_from_half_a_write_and_can_be_retried(tmp_path, name, output, state):
    (tmp_path / name).write_bytes(output.encode()[:-9])
    (tmp_path / f"{name}.resume").write_text(state)
    asked, _ = await label(tmp_path, name)
    assert b"caf" not in asked
    assert (tmp_path / name).read_bytes() == output.encode()
    asked, failed = await label(tmp_path, name, refuse=b"nothing", retry_failed=True)
    assert b"last" not in asked
    assert failed == {"input": 1}
