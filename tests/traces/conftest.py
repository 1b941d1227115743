import pytest

from tests.traces.samples import lines, sessions


@pytest.fixture
def save(tmp_path):
    def save(content, name="trace.jsonl"):
        content = lines(content) if isinstance(content, list) else content
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def load(save):
    """The sessions of these records, which must be read without a problem."""
    return lambda records: sessions(save(records))
