import pytest

from tests.engines.llamacpp.standin import llama_standin


@pytest.fixture(scope="module")
def _server():
    with llama_standin() as standin:
        yield standin


@pytest.fixture
def server(_server):
    yield _server
    _server.reset()
