"""Ways to look for what should be gone."""

import subprocess
from datetime import UTC, datetime

from tests.world import texts


def files_with(folder, needle):
    """Another process looks: opening the record in this one would drop DuckDB's lock."""
    found = subprocess.run(["grep", "-rliF", needle, folder], capture_output=True, text=True, check=False)
    assert found.returncode in (0, 1), found.stderr
    return {line.rpartition("/")[2] for line in found.stdout.splitlines()}


def tables_with(world, needle):
    query = "SELECT 1 FROM {} t WHERE contains(lower(t::VARCHAR), ?)"
    return {name for (name,) in world.sql("SHOW TABLES") if world.sql(query.format(name), needle.lower())}


def recalled(world, query, user="ana"):
    """The memories and the history that a recall finds."""
    answer = world.recall(query, user, history=True)
    return texts(answer["memories"]) + texts(answer["history"])


def just_now():
    return datetime.now(UTC).isoformat()
