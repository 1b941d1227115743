"""Large stores for benchmarks, written straight into the record and the index."""

import json
from datetime import timedelta
from itertools import islice

import numpy as np

from slowwave.records.base import now
from slowwave.records.memory import Evidence, Kind, Memory, Tier
from slowwave.records.scope import Scope
from slowwave.store import Store
from slowwave.store.vector_index import IndexRow, text_key
from slowwave.text.embedding import LocalEmbedder

CORE_A_USER = 3
OTHERS = 20
"""How many users a second tenant has."""
_ROWS_AT_ONCE = 20_000
_MODELS = 50
_RENAMED = """replace(body, '"' || t."user" || '"', '"' || c.name || '"')"""
_COPIED = {
    "memories": f"id || tail AS id, c.at AS scope, replace({_RENAMED}, id, id || tail) AS body",
    "evidence": f"memory || tail AS memory, {_RENAMED} AS body",
}


def material(data):
    """LoCoMo's observations and questions (Maharana et al.), each with the default embedder's vectors."""
    facts, questions, embed = _facts(data), _questions(data), LocalEmbedder().embed
    return facts, embed(facts), questions, embed(questions)


def _facts(data):
    sessions = (session for sample in _samples(data) for session in sample["observation"].values())
    return [fact[0] for session in sessions for own in session.values() for fact in own]


def _questions(data):
    return [qa["question"] for sample in _samples(data) for qa in sample["qa"]][::2]


def _samples(data):
    return json.loads((data / "locomo.json").read_text("utf-8"))


def variations(facts, vectors, seed, count):
    """One user's texts and vectors: each is a fact with a number of its own, a little off its vector."""
    random = np.random.default_rng(seed)
    picks = random.integers(len(facts), size=count)
    moved = vectors[picks] + random.standard_normal((count, vectors.shape[1]), np.float32) * 0.02
    return [f"{facts[pick]} ({n})" for n, pick in enumerate(picks)], moved / np.linalg.norm(moved, axis=1)[
        :, None
    ]


def ensure(data, home, users, large=50_000):
    """Builds the store of the benchmarks of scale unless it is there, and returns questions to ask it."""
    if not home.record.exists():
        facts = _facts(data)
        vectors = LocalEmbedder().embed(facts)
        own = {f"u{number}": 500 for number in range(min(users, _MODELS))} | {"large": large}
        for tenant, sizes in (("default", own), ("other", {f"u{number}": 500 for number in range(OTHERS)})):
            fill(
                home,
                ((user, variations(facts, vectors, n, sizes[user])) for n, user in enumerate(sizes)),
                tenant,
            )
        _copy_users(home, users)
    return _questions(data)


def _copy_users(home, users):
    """Gives each further user the rows of one of the first, under ids of their own. SQL does that ten times faster."""
    store = Store(home)
    ids, index = store.ids, store._vectors.index

    def place(user):
        return ids.partition("default", user), ids.scope(Scope(tenant="default", user=user))

    models = [place(f"u{number}")[0] for number in range(min(users, _MODELS))]
    stored = [(index.rows([partition]), index.vectors(partition)) for partition in models]
    for start in range(_MODELS, users, _MODELS):
        copies, vectors = [], {}
        for model, number in enumerate(range(start, min(users, start + _MODELS))):
            partition, scope = place(user := f"u{number}")
            copies.append(
                {"model": models[model], "name": user, "to": partition, "at": scope, "tail": f"{number:04x}"}
            )
            rows, by_key = stored[model]
            vectors |= {
                IndexRow(partition, f"{row.id}{number:04x}", scope, row.key): by_key[row.key] for row in rows
            }
        with store._database.transaction() as transaction:
            for table, changes in _COPIED.items():
                transaction.rows(
                    f"""INSERT INTO {table} SELECT t.* REPLACE (c.to AS partition, c.name AS "user", {changes})
                    FROM {table} t JOIN (SELECT unnest(?, recursive := true)) c ON t.partition = c.model
                    ORDER BY c.tail""",
                    copies,
                )
            transaction.commit()
        index.add(vectors)
    index.compact()
    store.close()


def fill(home, users, tenant="default"):
    """`users` yields each user with their texts and vectors."""
    home.create()
    store = Store(home)
    ids, index = store.ids, store._vectors.index
    rows = (
        (_memory(ids.digest(tenant, user, text)[:12], tenant, user, number, text), vector)
        for user, (texts, vectors) in users
        for number, (text, vector) in enumerate(zip(texts, vectors, strict=True))
    )
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        with store.write() as uow:
            for memory, _ in batch:
                uow.memories.save(memory)
            uow.memories.flush()
            uow._connection.unindexed.clear()  # Their vectors are made up, and added here.
        index.add(
            {
                IndexRow(ids.partition_of(m.scope), m.id, ids.scope(m.scope), text_key(m.text)): v
                for m, v in batch
            }
        )
    index.compact()
    store.close()


def add_rules(home, count):
    """Gives the project `rules<count>` that many approved rules, which all its users share."""
    store, scope = Store(home), Scope(tenant="default", project=f"rules{count}")
    with store.write() as uow:
        for number in range(count):
            text = f"Always run check {number} before you release a change to the billing service."
            rule = _memory(store.ids.digest(scope.project, text)[:12], "default", "u0", 0, text)
            if not uow.memories.get(rule.id):
                uow.memories.save(
                    rule.model_copy(update={"kind": Kind.PROCEDURE, "approved": True, "scope": scope})
                )
    store.close()


def _memory(id, tenant, user, number, text):
    said = now() - timedelta(hours=number)
    piece = Evidence(user=user, session=f"s{number // 10}", turn="0", quote=text, wording=text, said_at=said)
    tier = Tier.CORE if number < CORE_A_USER else Tier.ARCHIVAL
    scope = Scope(tenant=tenant, user=user)
    return Memory(id=id, kind=Kind.FACT, text=text, scope=scope, evidence=[piece], tier=tier)
