"""The MCP server on standard input and output."""

from slowwave.cli.options import Where, given, own_user, project_of
from slowwave.client import Client, segment
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.server.mcp import Reader, create_server


def mcp(*, where: Where | None = None, tenant: str | None = None) -> None:
    """Serve read-only MCP tools on standard input and output.

    The model cannot change the user or the tenant. Only with SLOWWAVE_KEY and no --user may it name a user,
    among those whom the key acts for. Without --project, the current folder's project is used.
    """
    where, client = where or Where(), Client(tenant=tenant, timeout=30, patience=2)
    reader = Reader(
        context={"project": project_of(".")} | where.fields() | given(user=own_user(where.user)),
        tenant=tenant or (DEFAULT_TENANT if client.is_local_operator else None),
        recall=lambda request: client.post("/recall", request | {"project": project_of(request["project"])}),
        get=lambda id: client.get(f"/memories/{segment(id)}"),
        why=lambda id: client.get(f"/memories/{segment(id)}/why"),
    )
    create_server(reader).run("stdio")
