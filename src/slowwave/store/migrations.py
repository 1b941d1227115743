"""The record's schema. Migrations are append-only; the format version is how many have been applied."""

from duckdb import DuckDBPyConnection

from slowwave.errors import Unavailable

MIGRATIONS = [
    """
    CREATE TABLE secret (value BLOB NOT NULL);
    CREATE TABLE sessions (id VARCHAR PRIMARY KEY, shelf VARCHAR, alias VARCHAR, tenant VARCHAR,
        state VARCHAR, posted BOOLEAN, run VARCHAR, pin VARCHAR, failed_at TIMESTAMP, received_at TIMESTAMP,
        body VARCHAR);
    CREATE TABLE transcripts (id VARCHAR PRIMARY KEY, shelf VARCHAR, body VARCHAR);
    CREATE TABLE tombstones (id VARCHAR PRIMARY KEY, shelf VARCHAR, body VARCHAR);
    CREATE TABLE rejections (id VARCHAR PRIMARY KEY, shelf VARCHAR, tenant VARCHAR, "at" TIMESTAMP,
        body VARCHAR);
    CREATE TABLE memories (id VARCHAR PRIMARY KEY, shelf VARCHAR, tenant VARCHAR, project VARCHAR,
        kind VARCHAR, status VARCHAR, support INTEGER, from_customer BOOLEAN, recorded_at TIMESTAMP,
        text VARCHAR, facets VARCHAR, body VARCHAR);
    CREATE TABLE verdicts (id VARCHAR PRIMARY KEY, shelf VARCHAR, body VARCHAR);
    CREATE TABLE keys (id VARCHAR PRIMARY KEY, body VARCHAR);
    CREATE TABLE grants (id VARCHAR PRIMARY KEY, body VARCHAR);
    CREATE TABLE marks (id VARCHAR PRIMARY KEY, body VARCHAR);
    CREATE TABLE runs (id VARCHAR PRIMARY KEY, started_at TIMESTAMP, body VARCHAR);
    CREATE TABLE chores (id VARCHAR PRIMARY KEY, body VARCHAR);
    CREATE TABLE replayed (id VARCHAR PRIMARY KEY, shelf VARCHAR, tenant VARCHAR, pin VARCHAR, "end" INTEGER,
        body VARCHAR);
    CREATE TABLE outbox (shelf VARCHAR NOT NULL, seq BIGINT NOT NULL);
    CREATE TABLE audit (seq BIGINT, "at" TIMESTAMP, tenant VARCHAR, actor VARCHAR, action VARCHAR,
        subjects VARCHAR[], hash VARCHAR);
    CREATE INDEX transcripts_by_shelf ON transcripts (shelf);
    CREATE INDEX memories_by_shelf ON memories (shelf);
    """,
    """
    DROP TABLE verdicts;
    CREATE TABLE answers (id VARCHAR PRIMARY KEY, shelf VARCHAR, tenant VARCHAR, replay BOOLEAN,
        "at" TIMESTAMP, body VARCHAR);
    """,
]


def migrate(connection: DuckDBPyConnection) -> None:
    connection.execute("CREATE TABLE IF NOT EXISTS migrations (version INTEGER)")
    [(applied,)] = connection.execute("SELECT count(*) FROM migrations").fetchall()
    if applied > len(MIGRATIONS):
        raise Unavailable(
            f"This data directory has format {applied}, written by a newer Slowwave. "
            f"This one reads up to format {len(MIGRATIONS)}: upgrade it. Nothing was changed."
        )
    for version, script in enumerate(MIGRATIONS[applied:], applied + 1):
        connection.execute(f"BEGIN; {script}; INSERT INTO migrations VALUES ({version}); COMMIT")
