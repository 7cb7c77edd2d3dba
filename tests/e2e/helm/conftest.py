import pytest

from tests.e2e.deploy.conftest import compose  # noqa: F401
from tests.e2e.helm.chart import Helm
from tests.e2e.helm.node import Node
from tests.support.standin import StandIn


@pytest.fixture(scope="session")
def helm(tmp_path_factory):
    return Helm(tmp_path_factory.mktemp("helm"))


@pytest.fixture
def node(tmp_path):
    node = Node(tmp_path)
    node.store("keys", {"keys": "shop:first"})
    return node


@pytest.fixture
def standin(node):
    """The one that `write_profile` suits, with its tokenizer in a claim."""
    with StandIn(root="standin") as backend:
        node.claims["tokenizer"] = backend.tokenizer_dir
        yield backend
