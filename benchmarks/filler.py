"""Large stores for benchmarks, written straight into the record and the index."""

import json
from datetime import timedelta
from itertools import islice

import numpy as np

from slowwave.records.base import now
from slowwave.records.memory import Evidence, Kind, Memory, Tier
from slowwave.records.scope import Scope
from slowwave.store.index import VectorIndex, text_key
from slowwave.store.record import Database
from slowwave.text.embedding import LocalEmbedder

CORE_A_USER = 3
_ROWS_AT_ONCE = 20_000


def material(data):
    """LoCoMo's observations and questions (Maharana et al.), each with the default embedder's vectors."""
    samples = json.loads((data / "locomo.json").read_text("utf-8"))
    sessions = (session for sample in samples for session in sample["observation"].values())
    facts = [fact[0] for session in sessions for own in session.values() for fact in own]
    questions = [qa["question"] for sample in samples for qa in sample["qa"]][::2]
    embed = LocalEmbedder().embed
    return facts, embed(facts), questions, embed(questions)


def variations(facts, vectors, seed, count):
    """One user's texts and vectors: each is a fact with a number of its own, a little off its vector."""
    random = np.random.default_rng(seed)
    picks = random.integers(len(facts), size=count)
    moved = vectors[picks] + random.standard_normal((count, vectors.shape[1]), np.float32) * 0.02
    return [f"{facts[pick]} ({n})" for n, pick in enumerate(picks)], moved / np.linalg.norm(moved, axis=1)[
        :, None
    ]


def fill(home, shelves):
    """`shelves` yields each user with their texts and vectors."""
    home.create()
    database, index = Database(home.record), VectorIndex(home.index, LocalEmbedder.name)
    rows = (
        (
            database.shelf("default", user),
            _memory(database.digest(user, text)[:12], user, number, text),
            vector,
        )
        for user, (texts, vectors) in shelves
        for number, (text, vector) in enumerate(zip(texts, vectors, strict=True))
    )
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        with database.transaction():
            for _, memory, _ in batch:
                database.put_memory(memory)
        index.add({(shelf, text_key(memory.text)): vector for shelf, memory, vector in batch})
    index.compact()
    database.close()


def _memory(id, user, number, text):
    said = now() - timedelta(hours=number)
    piece = Evidence(user=user, session=f"s{number // 10}", turn="0", quote=text, wording=text, said_at=said)
    tier = Tier.CORE if number < CORE_A_USER else Tier.ARCHIVAL
    scope = Scope(tenant="default", user=user)
    return Memory(id=id, kind=Kind.FACT, text=text, scope=scope, evidence=[piece], tier=tier)
