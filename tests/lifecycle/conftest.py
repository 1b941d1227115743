import pytest

from slowwave.store import database
from tests.scenarios.conftest import extractor  # noqa: F401


@pytest.fixture(autouse=True)
def _readable_record(monkeypatch):
    """Compression would hide text from a search of the file's bytes."""
    monkeypatch.setitem(database.SETTINGS, "force_compression", "uncompressed")
