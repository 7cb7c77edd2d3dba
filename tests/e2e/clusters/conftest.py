import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gateway import Labeller
from tests.support.topics import head_profile, topic_texts


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """Writes the manual's `tickets` and `router.profile`, and gives their rows as one process labels them."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tickets").mkdir()
    (tmp_path / "router.profile").write_text(head_profile())
    table = pa.table({"id": range(3000), "text": [*topic_texts(2999), None]})
    for part in range(3):
        pq.write_table(table[part * 1000 : (part + 1) * 1000], f"tickets/{part}.parquet")
    return Labeller(backend="none", profile="router.profile")(table)
