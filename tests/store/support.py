from datetime import UTC, datetime, timedelta
from zlib import crc32

import numpy as np

from slowwave.records.memory import Evidence, Kind, Memory
from slowwave.records.scope import Scope

START = datetime(2026, 1, 1, tzinfo=UTC)


class WordEmbedder:
    """Texts are as near as the words that they share. `before` is called ahead of each embedding."""

    name = "words"

    def __init__(self):
        self.before = lambda texts: None

    def embed(self, texts):
        self.before(texts)
        vectors = np.full((len(texts), 256), -1e-3, np.float32)
        for row, text in enumerate(texts):
            for word in text.lower().strip(".?").split():
                vectors[row, crc32(word.encode()) % 256] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def said(text, hour=0, user="ana"):
    at = START + timedelta(hours=hour)
    return Evidence(user=user, session=f"s{hour}", turn="0", quote=text, wording=text, said_at=at)


def memory(text, hour=0, user="ana", tenant="default", project=None, **fields):
    scope = Scope(tenant=tenant, user=user, project=project)
    return Memory(kind=Kind.FACT, text=text, scope=scope, evidence=[said(text, hour, user)], **fields)


def save(store, *memories):
    with store.write() as uow:
        for each in memories:
            uow.memories.save(each)


def index(store):
    while store.update_index():
        pass
