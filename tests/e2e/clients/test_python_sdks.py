import sys

import pytest

from tests.e2e.clients.tools import caller_of, documented, run


@pytest.mark.parametrize("heading", ["TypeSafe SDK for Python", "OpenAI"])
def test_the_documented_lines_work(heading, gateway, check_printed):
    (code,) = documented(heading, "python", gateway)
    check_printed(run(sys.executable, "-c", code, env=caller_of(gateway)))
