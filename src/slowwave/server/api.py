"""Turns the service's operations into FastAPI routes. An operation's signature is its schema."""

import inspect
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel

from slowwave.client import PREFIX, REQUEST_ID
from slowwave.records.base import Record
from slowwave.server.gate import Gate, parse_json
from slowwave.server.routes import ACCEPTED, ROUTES, Operation
from slowwave.service.admin.projects import apply_aliases
from slowwave.service.server import Server

_TENANT = {
    "name": "tenant",
    "in": "query",
    "schema": {"type": "string", "maxLength": 1024},
    "description": "The tenant to act in, for an operator's or a reviewer's key. Any other key fixes its own.",
}
_AS_AGENT = {
    "name": "as_agent",
    "in": "query",
    "schema": {"type": "string", "maxLength": 1024},
    "description": "For an operator: act with the rights and the ceiling of this agent.",
}
_REQUEST_ID = {
    "name": REQUEST_ID,
    "in": "header",
    "schema": {"type": "string"},
    "description": "Any value that is new for each request, and the same when it is sent again after a lost answer.",
}


class Refusal(Record):
    detail: str


class _AdmittedRequest(Request):
    """A request whose body has passed the gate, and is JSON whatever its content type says."""

    def __init__(self, request: Request, content: bytes) -> None:
        headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        parts = request.scope["query_string"].split(b"&")
        query = [part for part in parts if not part.startswith((b"tenant=", b"as_agent="))]
        changed = {
            "headers": [*headers, (b"content-type", b"application/json")],
            "query_string": b"&".join(query),
        }
        super().__init__({**request.scope, **changed})
        self._content, self._parsed = content or b"{}", parse_json(content) if content else {}

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> Any:
        return self._parsed


def api_router(server: Server, gate: Gate) -> APIRouter:
    class GatedRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def gated(request: Request) -> Response:
                request.state.caller = gate.admit(request)
                return await handle(_AdmittedRequest(request, await gate.body(request)))

            return gated

    refusals: dict[int | str, dict[str, Any]] = {"4XX": {"model": Refusal}, "5XX": {"model": Refusal}}
    router = APIRouter(prefix=PREFIX, route_class=GatedRoute, responses=refusals)
    for tag, routes in ROUTES.items():
        for method, path, operation in routes:
            status = 202 if operation in ACCEPTED else 200
            shared = [_TENANT, _AS_AGENT] if method == "GET" else [_TENANT, _AS_AGENT, _REQUEST_ID]
            router.add_api_route(
                path,
                _endpoint(server, operation, method, status),
                methods=[method],
                tags=[tag],
                name=operation.__name__,
                description=inspect.getdoc(operation),
                status_code=status,
                response_model=inspect.signature(operation).return_annotation,
                openapi_extra={"security": [{"key": []}], "parameters": shared},
            )
    return router


def _endpoint(server: Server, operation: Operation, method: str, status: int) -> Callable[..., Response]:
    def endpoint(http: Request, **arguments: Any) -> Response:
        apply_aliases(server)
        answer = operation(server, http.state.caller, **arguments)
        return Response(answer.model_dump_json(), status, media_type="application/json")

    _server, _caller, *parameters = inspect.signature(operation).parameters.values()
    request = inspect.Parameter("http", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=Request)
    parameters = [_in_query(parameter) if method == "GET" else parameter for parameter in parameters]
    endpoint.__signature__ = inspect.Signature([request, *parameters])  # type: ignore[attr-defined]
    return endpoint


def _in_query(parameter: inspect.Parameter) -> inspect.Parameter:
    is_record = inspect.isclass(parameter.annotation) and issubclass(parameter.annotation, BaseModel)
    return parameter.replace(annotation=Annotated[parameter.annotation, Query()]) if is_record else parameter
