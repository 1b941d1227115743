"""The database's tables. A row holds one object as JSON in `body`, beside a column for each thing that is queried."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from operator import attrgetter
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from slowwave.records.access import Grant, StoredKey
from slowwave.records.lifecycle import MaintenanceTask, Replayed
from slowwave.records.memory import Memory, Tier
from slowwave.records.metadata import tags
from slowwave.records.scope import FIELDS
from slowwave.records.work import (
    CachedAnswer,
    Rejection,
    Run,
    SessionState,
    SourceCursor,
    Tombstone,
    Transcript,
)
from slowwave.rules.turn_identity import search_key
from slowwave.search.terms import terms
from slowwave.text.sentences import normalise

FORMAT = 2
"""Raise it when a released table changes. `upgrade.py` then has to bring older records up to it."""

R = TypeVar("R", bound=BaseModel)
TEXT, FLAG, NUMBER, TIME, TEXTS = "VARCHAR", "BOOLEAN", "BIGINT", "TIMESTAMP", "VARCHAR[]"


@dataclass(frozen=True, eq=False)
class Table(Generic[R]):
    name: str
    model: type[R]
    columns: Mapping[str, str] = field(default_factory=dict)
    """The SQL type of each column besides `id`, `version` and `body`."""
    derived: Mapping[str, Callable[[R], Any]] = field(default_factory=dict)
    """How to get the value of a column that is no attribute of the record."""

    def row(self, record: R, version: int, **given: Any) -> dict[str, Any]:
        row = {"version": version, "body": record.model_dump_json(exclude_computed_fields=True), **given}
        for name in ("id", *self.columns):
            if name not in row:
                row[name] = self.derived[name](record) if name in self.derived else getattr(record, name)
        return row


def wording_key(text: str) -> str:
    """Return a hash that exact repeats of a text share."""
    return blake2b(normalise(text).encode(), digest_size=8).hexdigest()


def wording_keys(memory: Memory) -> list[str]:
    """Return the key of each way in which a memory has been worded."""
    wordings = {memory.text, *(piece.wording for piece in memory.evidence if piece.wording)}
    return sorted(set(map(wording_key, wordings)))


def _people_in(memory: Memory) -> list[str]:
    """Return the users whom a memory names, besides the one whose own it is."""
    actors = (event.actor.removeprefix("user:") for event in memory.events if event.actor.startswith("user:"))
    named = {memory.speaker, memory.skill and memory.skill.owner, *(p.user for p in memory.evidence), *actors}
    return sorted(name for name in named if name and name != memory.scope.user)


def _turn_keys(state: SessionState) -> list[str]:
    """Return the keys by which a later report finds a session whose id is a hash of its content."""
    return sorted(set(map(search_key, state.seen))) if re.fullmatch("[0-9a-f]{32}", state.session) else []


MEMORIES = Table(
    "memories",
    Memory,
    {
        **dict.fromkeys(
            ("partition", "scope", "tenant", *FIELDS, "kind", "status", "basis", "category"), TEXT
        ),
        **dict.fromkeys(("text", "terms", "skill", "replaces", "review_team"), TEXT),
        **dict.fromkeys(
            ("approved", "canonical", "from_customer", "stale", "rated", "core", "personal", "consolidated"),
            FLAG,
        ),
        **dict.fromkeys(("clearance", "support", "confirmed", "decided"), NUMBER),
        **dict.fromkeys(("recorded_at", "used_at", "ends_at", "clear_at"), TIME),
        **dict.fromkeys(("wordings", "people", "tags"), TEXTS),
    },
    {
        **{name: attrgetter(f"scope.{name}") for name in ("tenant", *FIELDS)},
        "terms": lambda memory: f" {' '.join(terms(memory.text))} ",
        "skill": lambda memory: memory.skill and memory.skill.name,
        "clearance": lambda memory: memory.clearance.rank,
        "core": lambda memory: memory.tier is Tier.CORE or memory.skill is not None,
        "confirmed": lambda memory: int((memory.confirmed_at or memory.recorded_at).timestamp() * 10**6),
        "decided": lambda memory: int(event.at.timestamp() * 10**6) if (event := memory.decision) else 0,
        "review_team": lambda memory: memory.session_team if memory.scope.user else memory.scope.team,
        "wordings": wording_keys,
        "people": _people_in,
        "tags": lambda memory: tags(memory.metadata),
    },
)
SESSIONS = Table(
    "sessions",
    SessionState,
    {
        **dict.fromkeys(("partition", "alias", "tenant", "user", "session", "state", "run", "pin"), TEXT),
        **dict.fromkeys(("ended_at", "failed_at", "received_at"), TIME),
        "posted": FLAG,
        "extracted": NUMBER,
        "turn_keys": TEXTS,
    },
    {"turn_keys": _turn_keys},
)
TRANSCRIPTS = Table(
    "transcripts",
    Transcript,
    {"partition": TEXT, "tenant": TEXT, "project": TEXT, "team": TEXT, "speakers": TEXTS},
    {
        "tenant": attrgetter("session.tenant"),
        "team": attrgetter("session.team"),
        "project": attrgetter("session.project"),
        "speakers": lambda transcript: sorted({turn.name for turn in transcript.session.turns if turn.name}),
    },
)
REJECTIONS = Table(
    "rejections",
    Rejection,
    {"partition": TEXT, "tenant": TEXT, "session": TEXT, "at": TIME},
    {"session": attrgetter("candidate.session")},
)
RUNS = Table(
    "runs",
    Run,
    {"started_at": TIME, "cost": "DOUBLE"}
    | dict.fromkeys(("calls", "prompt_tokens", "completion_tokens"), NUMBER),
    {name: attrgetter(f"model.{name}") for name in ("calls", "prompt_tokens", "completion_tokens", "cost")},
)
ANSWERS = Table("answers", CachedAnswer, {"partition": TEXT, "tenant": TEXT, "replay": FLAG, "at": TIME})
REPLAYS = Table("replayed", Replayed, {"partition": TEXT, "tenant": TEXT, "pin": TEXT, "end": NUMBER})
TOMBSTONES = Table("tombstones", Tombstone, {"partition": TEXT})
KEYS = Table("keys", StoredKey)
GRANTS = Table("grants", Grant)
CURSORS = Table("cursors", SourceCursor)
TASKS = Table("tasks", MaintenanceTask)

TABLES: tuple[Table[Any], ...] = (
    *(MEMORIES, SESSIONS, TRANSCRIPTS, REJECTIONS, RUNS, ANSWERS, REPLAYS),
    *(TOMBSTONES, KEYS, GRANTS, CURSORS, TASKS),
)

_OTHER_TABLES = """
    -- Every piece of evidence. A memory's own row repeats a bounded part, so that reading it takes one row.
    CREATE TABLE evidence (memory VARCHAR, place VARCHAR, "partition" VARCHAR, tenant VARCHAR, "user" VARCHAR,
        agent VARCHAR, session VARCHAR, turn VARCHAR, question BOOLEAN, body VARCHAR);
    CREATE TABLE links (memory VARCHAR, other VARCHAR, relation VARCHAR, "partition" VARCHAR);
    -- What the vector index has yet to catch up with. An empty id stands for the whole partition.
    CREATE TABLE outbox ("partition" VARCHAR NOT NULL, id VARCHAR NOT NULL, seq BIGINT NOT NULL);
    CREATE TABLE audit (seq BIGINT, "at" TIMESTAMP, tenant VARCHAR, actor VARCHAR, action VARCHAR,
        subjects VARCHAR[], hash VARCHAR);
    CREATE TABLE secret (value BLOB NOT NULL);
    CREATE INDEX memories_by_partition ON memories ("partition");
    CREATE INDEX transcripts_by_partition ON transcripts ("partition");
    CREATE INDEX evidence_by_memory ON evidence (memory);
"""


def creation_script() -> str:
    """Return the SQL that makes an empty record. The rows of `migrations` count its format."""
    script = ""
    for table in TABLES:
        columns = "".join(f'"{name}" {kind}, ' for name, kind in table.columns.items())
        script += (
            f"CREATE TABLE {table.name} (id VARCHAR PRIMARY KEY, version BIGINT, {columns}body VARCHAR);"
        )
    return (
        f"{script}{_OTHER_TABLES}CREATE TABLE migrations AS FROM generate_series(1, {FORMAT}) AS t(version)"
    )
