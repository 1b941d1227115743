"""What a data directory holds on disk, and what must be true of it after a fault."""

import shutil
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field

import lancedb
import numpy as np

from benchmarks.faults.story import ERASED
from slowwave.records.work import Tombstone
from slowwave.runtime.home import Home
from slowwave.service.privacy.purge import PURGE
from slowwave.store import Store, ledger
from slowwave.store.vector_index import text_key


@dataclass
class Snapshot:
    facts: Counter = field(default_factory=Counter)
    """Every memory, piece of evidence, event, session, key and grant, without its random id or its time."""
    memories: list = field(default_factory=list)
    texts: Counter = field(default_factory=Counter)
    """The rows that the index should have."""
    head: tuple[int, str] | None = None
    problems: list[str] = field(default_factory=list)
    purging: bool = False
    vectors: dict = field(default_factory=dict)
    recalled: dict = field(default_factory=dict)


def read_record(home, scratch, head):
    """From a copy of the files, so it sees what would outlast the server. `head` is an earlier audit head."""
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    # The journal of reads goes first: what leaves it meanwhile is then in the record.
    for file in sorted(home.path.glob(f"{home.record.stem}.*"), key=lambda file: file.suffix != ".reads"):
        shutil.copy(file, scratch)
    with closing(Store(Home(scratch))) as store, store.read() as uow:
        store.audit.absorb()
        memories = uow.memories.all()
        texts = Counter((uow.ids.partition_of(memory.scope), text_key(memory.text)) for memory in memories)
        seen = Snapshot(Counter(_facts(uow, memories)), memories, texts, store.audit.head())
        seen.purging = uow.tasks.get(PURGE) is not None
        if fault := store.audit.first_fault(head):
            seen.problems.append(f"audit: {fault}")
        if {each.id for each in uow.tombstones.all()} - {
            each.id for each in ledger.read(home.ledger, Tombstone)
        }:
            seen.problems.append("lost: a tombstone is missing from the ledger")
    return seen


def _facts(uow, memories):
    for memory in memories:
        name = (memory.scope.tenant, memory.scope.user, memory.text)
        yield "memory", *name, memory.kind.value, memory.status.value, memory.tier.value
        yield from (("evidence", *name, p.act.value, p.session, p.quote) for p in memory.evidence)
        yield from (("event", *name, str(e.action)) for e in memory.events if e.actor != "slowwave")
    for session in uow.sessions.all():
        yield "session", session.tenant, session.user, session.session, session.turns
        if session.extracted == session.turns:
            yield "read", session.tenant, session.user, session.session, session.state.value
    yield from (("key", key.tenant, str(key.principal)) for key in uow.keys.all())
    yield from (("grant", str(g.scope), str(g.principal), g.role.value) for g in uow.grants.all())


def read_index(home, seen):
    """Adds the vectors to a snapshot, and says where the index and the record disagree."""
    try:
        tables = [lancedb.connect(home.index).open_table(path.stem) for path in home.index.glob("*.lance")]
        rows = [row for table in tables for row in table.to_arrow().to_pylist()]
    except (OSError, RuntimeError, ValueError) as error:
        return [f"index: it cannot be read: {error}"]
    seen.vectors = {row["key"]: np.array(row["vector"], float) for row in rows}
    indexed = Counter((row["partition"], row["key"]) for row in rows)
    missing, surplus = (seen.texts - indexed).total(), (indexed - seen.texts).total()
    return [f"index: {missing} rows missing, {surplus} too many"] if missing or surplus else []


def compare(seen, wanted):
    """How a snapshot departs from that of the undisturbed run."""
    surplus = seen.facts - wanted.facts
    found = {
        "lost": list(wanted.facts - seen.facts),
        "twice": [fact for fact in surplus if fact in wanted.facts],
        "differs": [fact for fact in surplus if fact not in wanted.facts],
        "index": [
            f"the vector of {key} is wrong"
            for key in seen.vectors.keys() & wanted.vectors.keys()
            if not np.allclose(seen.vectors[key], wanted.vectors[key], atol=1e-3)
        ],
        "recall": [
            (whose, texts) for whose, texts in seen.recalled.items() if texts != wanted.recalled[whose]
        ],
    }
    return [f"{check}: {items[0]}, {len(items)} in all" for check, items in found.items() if items]


def remains(home):
    """The files that hold the erased person's name."""
    files = (path for path in home.path.rglob("*") if path.is_file())
    return [f"erasure: {path.name} holds the name" for path in files if ERASED.encode() in path.read_bytes()]
