"""MCP over HTTP. Each request passes the gate and gets a server of its own, bound to its caller."""

from typing import TYPE_CHECKING

from prometheus_client import Histogram
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from slowwave.client import Json
from slowwave.errors import Invalid
from slowwave.records.access import Caller
from slowwave.records.scope import FIELDS
from slowwave.server.gate import Gate
from slowwave.service.recall import browse
from slowwave.service.recall.context import RecallRequest, recall
from slowwave.service.server import Server

if TYPE_CHECKING:
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager


class McpEndpoint:
    """Context fields in the address, as in /mcp?user=ana, are fixed for the model."""

    def __init__(self, server: Server, gate: Gate, recall_seconds: Histogram) -> None:
        self._server, self._gate, self._recall_seconds = server, gate, recall_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        caller = request.state.caller = self._gate.admit(request)
        context: Json = {
            name: value for name, value in request.query_params.items() if name not in ("tenant", "as_agent")
        }
        if context.keys() - set(FIELDS) or not all(context.values()):
            raise Invalid(f"The address takes only `tenant` and {', '.join(FIELDS)}, each with a value.")
        context["user"] = context.get("user") or caller.user
        manager = await run_in_threadpool(self._manager, caller, context)
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    def _manager(self, caller: Caller, context: Json) -> "StreamableHTTPSessionManager":
        """Build the MCP server for one request. It runs off the event loop, as the SDK takes a second to import."""
        from mcp.server.transport_security import TransportSecuritySettings

        from slowwave.server.mcp import Reader, create_server

        server, timed_recall = self._server, self._recall_seconds.time()(recall)
        reader = Reader(
            context=context,
            tenant=caller.tenant,
            recall=lambda request: timed_recall(server, caller, RecallRequest(**request)).model_dump(),
            get=lambda id: browse.get_memory(server, caller, id).model_dump(),
            why=lambda id: browse.why(server, caller, id).model_dump(),
        )
        mcp = create_server(reader)
        mcp.streamable_http_app(
            json_response=True,
            stateless_http=True,
            max_request_body_size=server.config.limits.body_megabytes << 20,
            # A page that rebinds its name has no key, and a proxy may use any host name.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        return mcp.session_manager
