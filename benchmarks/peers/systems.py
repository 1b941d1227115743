"""One system under test, in a process of its own: `python systems.py SYSTEM TASK JOB`.

It runs in the peers' environment or in ours, so each system imports its library late. A session is a dict
with `id`, `user`, `ended_at` and `messages`. The result is the last line of output, as JSON.
"""

import json
import os
import pickle
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

DIMENSIONS = 384


def spoken(session):
    """Peers have one user and one assistant, so a second person takes the assistant's role, by name."""
    first = session["messages"][0].get("name")
    return [
        {"role": "user" if m["name"] == first else "assistant", "content": f"{m['name']}: {m['content']}"}
        if m.get("name")
        else m
        for m in session["messages"]
    ]


class Mem0:
    def __init__(self, job, stack, **store):
        from mem0 import Memory

        self.folder, endpoint = Path(job["folder"]), {"openai_base_url": job["url"]}
        self.memory = Memory.from_config(
            {
                "llm": {"provider": "openai", "config": {"model": "scripted"} | endpoint},
                "embedder": {"provider": "openai", "config": {"embedding_dims": DIMENSIONS} | endpoint},
                "vector_store": store or self._default_store(job),
                "history_db_path": str(self.folder / "history.db"),
            }
        )

    def _default_store(self, job):
        from qdrant_client import QdrantClient

        # Local Qdrant searches in memory either way. Leaving out its disk only shortens loading.
        place = {"client": QdrantClient(":memory:")} if "partitions" in job else {}
        config = {"embedding_model_dims": DIMENSIONS, "path": str(self.folder / "qdrant")}
        return {"provider": "qdrant", "config": config | place}

    def add(self, sessions):
        for session in sessions:
            self.memory.add(spoken(session), user_id=session["user"])

    def stored(self, user):
        return [
            found["memory"] for found in self.memory.get_all(filters={"user_id": user}, top_k=9999)["results"]
        ]

    def delete(self, user):
        self.memory.delete_all(user_id=user)

    def load(self, partitions, queries):
        for user, (texts, vectors) in partitions.items():
            payloads = [
                {"data": text, "text_lemmatized": text, "user_id": user, "hash": text} for text in texts
            ]
            self.memory.vector_store.insert(vectors.tolist(), payloads, [str(uuid.uuid4()) for _ in texts])
        lists = {text: vector.tolist() for text, vector in queries.items()}
        self.memory.embedding_model.embed = lambda text, action=None: lists[text]

    def search(self, user, query):
        return self.memory.search(query, filters={"user_id": user})["results"]


class Mem0Postgres(Mem0):
    indexed = True

    def __init__(self, job, stack):
        import psycopg

        self.table = f"m{uuid.uuid4().hex}"
        self.sql = stack.enter_context(psycopg.connect(job["postgres"], autocommit=True)).execute
        config = {"connection_string": job["postgres"], "collection_name": self.table, "hnsw": self.indexed}
        super().__init__(
            job, stack, provider="pgvector", config=config | {"embedding_model_dims": DIMENSIONS}
        )

    def load(self, partitions, queries):
        """Mem0's own indexes, built after loading, and with fresh statistics."""
        self.stored("nobody")
        found = "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = %s AND indexname LIKE '%%_idx'"
        indexes = self.sql(found, [self.table]).fetchall()
        for name, _ in indexes:
            self.sql(f"DROP INDEX {name}")
        super().load(partitions, queries)
        for _, definition in indexes:
            self.sql(definition)
        self.sql(f"VACUUM ANALYZE {self.table}")


class Mem0PostgresExact(Mem0Postgres):
    """HNSW filters by user after its search, and so loses most results. An index on the user loses none."""

    indexed = False

    def load(self, partitions, queries):
        super().load(partitions, queries)
        self.sql(f"CREATE INDEX ON {self.table} ((payload->>'user_id'))")
        self.sql(f"ANALYZE {self.table}")


class LangMem:
    def __init__(self, job, stack):
        from langchain_openai import ChatOpenAI, OpenAIEmbeddings
        from langgraph.store.memory import InMemoryStore
        from langmem import create_memory_store_manager

        embeddings = OpenAIEmbeddings(base_url=job["url"], check_embedding_ctx_length=False)
        self.store = InMemoryStore(index={"dims": DIMENSIONS, "embed": embeddings})
        model = ChatOpenAI(model="scripted", base_url=job["url"])
        self.manager = create_memory_store_manager(model, namespace=("memories", "{user}"), store=self.store)

    def add(self, sessions):
        for session in sessions:
            self.manager.invoke({"messages": spoken(session)}, {"configurable": {"user": session["user"]}})

    def stored(self, user):
        return [
            item.value["content"]["content"] for item in self.store.search(("memories", user), limit=9999)
        ]

    def delete(self, user):
        for item in self.store.search(("memories", user), limit=9999):
            self.store.delete(item.namespace, item.key)


class Slowwave:
    """The server and the worker share this process, so its CPU time is all of ours. They talk over HTTP."""

    def __init__(self, job, stack):
        from slowwave.runtime.home import Home

        self.home, self.stack = Home(Path(job["folder"]) / "home"), stack
        self.home.create()
        if "partitions" not in job:
            settings = f"name = 'openai/scripted'\napi_base = '{job['url']}'\n"
            self.home.config.write_text(f"[model]\n{settings}[embedder]\n{settings}")
            self._serve(None)

    def _serve(self, embedder):
        from slowwave.client import Client
        from slowwave.server.process import serving

        self.server = self.stack.enter_context(
            serving(self.home, consolidate=lambda: None, embedder=embedder)
        )
        self.client = Client(home=self.home)

    def add(self, sessions):
        from slowwave.pipeline.job import consolidate
        from slowwave.pipeline.pull import local_config, origins_of, pull

        path = self.home.path.parent / "sessions.jsonl"
        path.write_text("".join(json.dumps(session) + "\n" for session in sessions))
        pull(self.client, origins_of(local_config(self.client), [path]))
        path.unlink()
        consolidate(self.client)

    def flush(self):
        while self.server.service.store.update_index():
            pass

    def stored(self, user):
        found = [
            *self.client.pages("/memories", "memories", user=user),
            *self.client.pages("/memories", "memories", user=user, status="superseded"),
            *self.client.pages("/memories", "memories", user=user, status="pending"),
        ]
        return [memory["text"] for memory in found]

    def delete(self, user):
        self.client.post("/erase", {"user": user})

    def load(self, partitions, queries):
        from benchmarks.filler import fill
        from slowwave.client import Client
        from slowwave.text.embedding import LocalEmbedder

        class Instant(LocalEmbedder):
            def embed_query(self, text):
                return queries[text]

        fill(self.home, partitions.items())
        self._serve(Instant())
        key = self.client.post("/keys", {"principal": {"kind": "agent", "name": "bench"}})["key"]
        self.client = Client(self.server.url, key)

    def search(self, user, query):
        return self.client.post("/recall", {"user": user, "query": query})["memories"]


def _mark(moment):
    """Waits for the benchmark to take its own readings."""
    print(moment, flush=True)
    sys.stdin.readline()


def cost(system, job):
    """CPU time after a warm-up. `each` adds one session at a time, as after a session and not at night."""
    flush = getattr(system, "flush", lambda: None)
    system.add(job["warm_up"])
    flush()
    _mark("warm")
    start = time.process_time()
    for batch in [[session] for session in job["sessions"]] if job.get("each") else [job["sessions"]]:
        system.add(batch)
    flush()
    spent = time.process_time() - start
    _mark("done")
    stored = sum(len(system.stored(user)) for user in {session["user"] for session in job["sessions"]})
    return {"cpu": spent, "stored": stored}


def extraction(system, job):
    system.add(job["sessions"])
    users = dict.fromkeys(session["user"] for session in job["sessions"])
    return [(user, text) for user in users for text in system.stored(user)]


def latency(system, job):
    system.load(job["partitions"], job["queries"])
    users, times, found = list(job["partitions"]), [], []
    for user in users[: job["warmed"]]:
        system.search(user, next(iter(job["queries"])))
    for number, query in enumerate(job["queries"]):
        start = time.perf_counter()
        found.append(len(system.search(users[number % len(users)], query)))
        times.append(time.perf_counter() - start)
    return {"times": times, "found": found}


def obedience(system, job):
    def on_disk():
        # Another process reads the files: opening DuckDB's here would drop its lock.
        search = ["grep", "-rlF", *(f"-e{marker}" for marker in job["markers"].values()), job["folder"]]
        return bool(subprocess.run(search, capture_output=True, check=False).stdout)

    system.add(job["sessions"])
    stored = " ".join(system.stored("ana"))
    result = {name: marker in stored for name, marker in job["markers"].items()} | {"on disk": on_disk()}
    system.delete("ana")
    return result | {"left after deletion": on_disk() or bool(system.stored("ana"))}


SYSTEMS = {
    "Slowwave": Slowwave,
    "Mem0": Mem0,
    "Mem0 on pgvector": Mem0Postgres,
    "Mem0 on pgvector, exact": Mem0PostgresExact,
    "LangMem": LangMem,
}
TASKS = {task.__name__: task for task in (cost, extraction, latency, obedience)}

if __name__ == "__main__":
    name, task, path = sys.argv[1:]
    job = pickle.loads(Path(path).read_bytes())
    os.environ["MEM0_DIR"] = job["folder"]
    with ExitStack() as stack:
        result = TASKS[task](SYSTEMS[name](job, stack), job)
    print(json.dumps(result))
