"""Pydantic AI, LangChain and LiteLLM. They are too large for CI, so pytest runs this file only when named."""

import pytest

from tests.e2e.clients.tools import PROGRAMS, caller_of, documented, python_environment, run

PACKAGES = (
    "langchain-openai==1.8.11",
    "langchain-typesafe==0.0.1a3",
    "litellm==1.114.2",
    "pydantic-ai-slim[typesafe]==2.82.0",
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
def python(tmp_path_factory, gateway):
    folder = tmp_path_factory.mktemp("integrations")
    program = python_environment(folder, *PACKAGES) / "python"
    return lambda *arguments: run(program, *arguments, cwd=folder, env=caller_of(gateway) | OFFLINE)


@pytest.mark.parametrize("heading", ["LangChain", "LiteLLM"])
def test_the_documented_lines_work(heading, python, gateway, check_printed):
    (code,) = documented(heading, "python", gateway)
    check_printed(python("-c", code))


def test_the_documented_pydantic_ai_lines_work(python, gateway):
    # It words the questions itself, so its numbers are not the others'.
    (code,) = documented("Pydantic AI", "python", gateway)
    team, refund = python("-c", code).split()
    assert team in ("billing", "shipping") and refund in ("True", "False")


@pytest.mark.parametrize("name", ["with_pydantic_ai.py", "with_langchain.py", "with_litellm.py"])
def test_answers_and_errors_are_understood(name, python):
    assert python(PROGRAMS / name).endswith("checked\n")
