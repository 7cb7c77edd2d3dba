"""instructor, Pydantic AI, LangChain and LiteLLM, as their users would call the gateway."""

import json

import pytest

from tests.e2e.clients.tools import PROGRAMS, cached_environment, caller_of, documented, run

pytestmark = pytest.mark.live

PACKAGES = (
    "instructor>=1.18",
    "langchain-openai>=1.8.11",
    "langchain-typesafe>=0.0.1a3",
    "litellm>=1.114.2",
    "pydantic-ai-slim[openai,typesafe]>=2.82",
)
# No telemetry, and no fetching of lists.
OFFLINE = {
    "DO_NOT_TRACK": "1",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
    "OTEL_SDK_DISABLED": "true",
}


@pytest.fixture(scope="module")
def python():
    return cached_environment("integrations", *PACKAGES) / "python"


@pytest.mark.parametrize("heading", ["instructor", "Pydantic AI", "LangChain", "LiteLLM"])
def test_the_documented_lines_and_a_whole_program_work(heading, python, gateway, check_printed, tmp_path):
    (code,) = documented(heading, "python", gateway)
    program = PROGRAMS / f"with_{heading.lower().replace(' ', '_')}.py"
    # In one process, since importing the library takes most of the time.
    code += f"\nimport runpy\nrunpy.run_path({json.dumps(str(program))})"
    environment = caller_of(gateway) | OFFLINE | {"PYTHONPATH": str(PROGRAMS)}
    printed, *_, verdict = run(python, "-c", code, cwd=tmp_path, env=environment).splitlines()
    assert verdict == "checked"
    if heading in ("LangChain", "LiteLLM"):
        check_printed(printed)
    else:
        # These word the questions themselves, so their numbers are not the others'.
        team, refund = printed.split()
        assert team in ("billing", "shipping") and refund in ("True", "False")
