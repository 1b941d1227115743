from contextlib import closing

import pytest

from slowwave.service.server import Server
from tests.store.support import WordEmbedder


@pytest.fixture
def server(home):
    """A server with no listener and no background work."""
    home.create()
    with closing(Server(home, WordEmbedder())) as server:
        yield server
