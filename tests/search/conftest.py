from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
import pytest

from slowwave.records.memory import Evidence, Kind, Memory
from slowwave.records.scope import Scope
from slowwave.text.embedding import LocalEmbedder


@pytest.fixture(scope="session")
def embed():
    embedder = LocalEmbedder()
    one = cache(lambda text: embedder.embed([text])[0])
    return lambda texts: np.array([one(text) for text in texts])


@pytest.fixture(scope="session")
def memory():
    def make(text, day=0, session=None, turn=None, **fields):
        at = None if day is None else datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=day)
        evidence = [Evidence(quote=text, said_at=at, session=session, turn=turn)]
        scope = Scope(tenant="acme", user="ana")
        return Memory(**{"id": text, **fields}, kind=Kind.FACT, text=text, scope=scope, evidence=evidence)

    return make
