import sys

import pytest

from tests.e2e.clients.tools import caller_of, documented, run


@pytest.mark.parametrize("heading", ["TypeSafe SDK for Python", "OpenAI"])
def test_the_documented_lines_work(heading, gateway, check_printed):
    (code,) = documented(heading, "python", gateway)
    check_printed(run(sys.executable, "-c", code, env=caller_of(gateway)))


def test_the_documented_reranking_works(gateway, capsys):
    (code,) = documented("Cohere", "python", gateway)
    exec(code, names := {})
    request = {"query": "How do I get my money back?", "documents": names["documents"]}
    results = gateway.post("/v2/rerank", json=request).json()["results"]
    assert capsys.readouterr().out == f"{[one['index'] for one in results]}\n"
