import pytest

from slowwave.store import record
from tests.scenarios.conftest import extractor  # noqa: F401


@pytest.fixture(autouse=True)
def _readable_record(monkeypatch):
    """Compression would hide text from a search of the file's bytes."""
    monkeypatch.setitem(record.SETTINGS, "force_compression", "uncompressed")
