"""A served data directory, and short ways to use it as its users do."""

import contextlib
import io
import json
from dataclasses import dataclass
from itertools import count

from slowwave.cli import main
from slowwave.client import Client
from slowwave.pipeline.job import consolidate
from slowwave.records.extraction import Budget
from slowwave.records.work import Settings

_ids = count(1)


def chat(*said, user="ana", at="2026-03-01", **context):
    """A session. A string is a user's message, and a pair is a role and its message."""
    pairs = [("user", item) if isinstance(item, str) else item for item in said]
    messages = [{"role": role, "content": content} for role, content in pairs]
    ended_at = f"{at}T10:00:00Z" if at and len(at) == 10 else at
    return {"id": f"s{next(_ids)}", "user": user, "ended_at": ended_at, "messages": messages} | context


def candidate(session, text=None, *, turn=0, quote=None, kind="fact", **fields):
    """By default it repeats the cited message as it is."""
    quote = quote or session["messages"][turn]["content"]
    return {
        "tenant": session.get("tenant"),
        "user": session["user"],
        "session": session["id"],
        "kind": kind,
        "text": text or quote,
        "evidence": [{"turn": str(turn), "quote": quote}],
    } | fields


def texts(memories):
    return sorted(memory["text"] for memory in memories)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def cli(*arguments):
    """Runs a command in this process."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code or 0
    return Outcome(status, out.getvalue(), err.getvalue())


class World:
    """`client` is the operator's. Posted sessions wait until a test calls `consolidate`."""

    def __init__(self, server, folder):
        self.server, self.service, self.home, self.folder = (
            server,
            server.service,
            server.service.home,
            folder,
        )
        self.client = Client(home=self.home, start=False)
        self.clients = [self.client]

    @property
    def store(self):
        return self.service.store

    def sql(self, query, *parameters):
        """Runs SQL on the record, behind the cache's back."""
        with self.store._database.transaction() as transaction:
            rows = transaction.rows(query, *parameters)
            transaction.commit()
        return rows

    def index(self):
        """Brings the vector index up to date."""
        while self.store.update_index():
            pass

    def drop_cache(self):
        self.store.use_embedder(self.store._vectors.embedder)

    def configure(self, toml):
        self.home.config.write_text(toml)

    def file(self, *records, name=None):
        path = self.folder / (name or f"{next(_ids)}.jsonl")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    def ingest(self, *sessions):
        for session in sessions:
            self.client.post("/sessions", session)

    def consolidate(self, *sessions, model=None, **budget):
        """Runs the job with the built-in extractor, or with a `ScriptedModel`."""
        self.ingest(*sessions)
        settings = model and Settings(model=model.settings(), budget=Budget(**budget))
        return consolidate(self.client, settings=settings)

    def propose(self, *candidates):
        return self.client.post("/candidates", {"candidates": candidates})["results"]

    def say(self, sentence, *, kind="fact", scope="user", **context):
        """A session of one sentence, proposed as it is. Returns the result."""
        session = chat(sentence, **context)
        self.ingest(session)
        return self.propose(candidate(session, kind=kind, scope=scope))[0]

    def episode(self, *said, **context):
        """A session that has been read, with an unverified episode in its first words. Returns the episode."""
        session = chat(*said, **context)
        self.consolidate(session)
        return self.memory(self.propose(candidate(session, kind="episode"))[0]["id"])

    def memories(self, **query):
        return list(self.client.pages("/memories", "memories", **query))

    def memory(self, id):
        return self.client.get(f"/memories/{id}")

    def proposals(self, **query):
        return list(self.client.pages("/proposals", "proposals", **query))

    def recall(self, query="", user="ana", **request):
        return self.client.post("/recall", {"query": query, "user": user} | request)

    def key(self, kind, name, tenant="default", **request):
        return self.client.post("/keys", {"principal": {"kind": kind, "name": name}} | request, tenant=tenant)

    def as_(self, kind, name, tenant="default", **request):
        """A client with a new key."""
        self.clients.append(Client(self.server.url, self.key(kind, name, tenant, **request)["key"]))
        return self.clients[-1]

    def grant(self, kind, name, role, tenant="default", **request):
        request |= {"principal": {"kind": kind, "name": name}, "role": role}
        return self.client.post("/grants", request, tenant=tenant)
