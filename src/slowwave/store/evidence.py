"""The tables of evidence and links, which follow the memories that they belong to."""

from collections.abc import Collection, Iterable
from hashlib import blake2b
from typing import Any

from slowwave.records.memory import Evidence, Memory
from slowwave.rules.merging import evidence_order, place_of
from slowwave.store.repository import Connection


def write_details(connection: Connection, changes: Iterable[tuple[Memory | None, Memory | None]]) -> None:
    """Bring both tables up to date. Each change is a memory as it was stored and as it is now."""
    stale: dict[str, list[str]] = {"evidence": [], "links": []}
    fresh: dict[str, list[dict[str, Any]]] = {"evidence": [], "links": []}
    for before, memory in changes:
        was, now = _links(connection, before), _links(connection, memory)
        if was != now:
            stale["links"] += [before.id] if before and was else []
            fresh["links"] += now
        if before and memory and memory.omitted_evidence:
            _amend(connection, before, memory)
        elif not (before and memory and _same_evidence(before, memory)):
            stale["evidence"] += [before.id] if before else []
            fresh["evidence"] += _evidence(connection, memory, memory.evidence) if memory else []
    for table, ids in stale.items():
        if ids:
            connection.transaction.rows(f"DELETE FROM {table} WHERE memory IN ?", ids)
        connection.transaction.insert(table, fresh[table])


def load_omitted(connection: Connection, memories: Collection[Memory]) -> None:
    """Give these memories all the evidence that is stored of them."""
    pieces: dict[str, list[Evidence]] = {memory.id: [] for memory in memories}
    for id, body in connection.rows("SELECT memory, body FROM evidence WHERE memory IN ?", list(pieces)):
        pieces[id].append(Evidence.model_validate_json(body))
    for memory in memories:
        memory.evidence = sorted(pieces[memory.id], key=evidence_order) or memory.evidence
        memory.omitted_evidence = memory.omitted_sessions = 0


def _same_evidence(before: Memory, memory: Memory) -> bool:
    return not before.omitted_evidence and (before.scope, before.evidence) == (memory.scope, memory.evidence)


def _amend(connection: Connection, before: Memory, memory: Memory) -> None:
    """Store what changed in the loaded part of a memory's evidence, and count the rest anew.

    A piece replaces any other from the same place, so citing an omitted line again adds nothing.
    """
    added = [piece for piece in memory.evidence if piece not in before.evidence]
    removed = [piece for piece in before.evidence if piece not in memory.evidence]
    if not (added or removed):
        return
    transaction, places = connection.transaction, list(map(_place_key, added + removed))
    transaction.rows("DELETE FROM evidence WHERE memory = ? AND place IN ?", memory.id, places)
    transaction.insert("evidence", _evidence(connection, memory, added))
    query = """SELECT count(*), count(DISTINCT ("user", session)) FILTER (session IS NOT NULL)
        FROM evidence WHERE memory = ?"""
    [(pieces, sessions)] = transaction.rows(query, memory.id)
    memory.omitted_sessions += sessions - memory.support
    memory.omitted_evidence = pieces - len(memory.evidence)


def _place_key(piece: Evidence) -> str:
    return blake2b(" ".join(map(str, place_of(piece))).encode(), digest_size=8).hexdigest()


def _evidence(connection: Connection, memory: Memory, pieces: list[Evidence]) -> list[dict[str, Any]]:
    shared = {
        "memory": memory.id,
        "partition": connection.ids.partition_of(memory.scope),
        "tenant": memory.scope.tenant,
    }
    return [
        shared
        | {name: getattr(piece, name) for name in ("user", "agent", "session", "turn", "question")}
        | {"place": _place_key(piece), "body": piece.model_dump_json()}
        for piece in pieces
    ]


def _links(connection: Connection, memory: Memory | None) -> list[dict[str, Any]]:
    if memory is None or not memory.links:
        return []
    shared = {"memory": memory.id, "partition": connection.ids.partition_of(memory.scope)}
    return [shared | {"other": link.id, "relation": link.relation} for link in memory.links]
