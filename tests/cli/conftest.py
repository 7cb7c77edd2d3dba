import pytest

from tests.support.topics import knowing_backend


@pytest.fixture(scope="module")
def knowing():
    with knowing_backend() as backend:
        yield backend
