"""The MCP server on standard input and output."""

import os
from pathlib import Path

from slowwave.cli.options import Where, project_of
from slowwave.client import Client, Json
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.server.mcp import Reader, create_server


def mcp(*, where: Where = Where(), tenant: str | None = None, key_file: Path | None = None) -> None:
    """Serve read-only MCP tools on standard input and output.

    The model cannot change the user or the tenant. Only with SLOWWAVE_KEY and no --user may it name a user,
    among those whom the key acts for. Without --project, the current folder's project is used.
    With no key, it reads as the agent that --agent names.

    Parameters
    ----------
    key_file
        A file that holds the key, in place of SLOWWAVE_KEY.
    """
    if key_file:
        os.environ["SLOWWAVE_KEY"] = key_file.read_text()
    client = Client(tenant=tenant, timeout=30, patience=2)
    api = client.as_agent(where.agent)

    def recall(request: Json) -> Json:
        request["project"] = project_of(request["project"])
        client.follow_renames(request["project"], request["user"])
        return api.recall(**request)

    reader = Reader(
        context=dict(where.for_reading()),
        tenant=tenant or (DEFAULT_TENANT if client.is_local_operator else None),
        recall=recall,
        get=api.memory,
        why=api.why,
    )
    create_server(reader).run("stdio")
