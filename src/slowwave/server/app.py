"""The server's web application."""

from collections.abc import Sequence
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.telemetry import TelemetryConfig
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.routing import Route
from starlette.types import ASGIApp

from slowwave import __version__
from slowwave.client import PREFIX
from slowwave.errors import Invalid, SlowwaveError, Unavailable
from slowwave.records.base import explain
from slowwave.runtime.periodic import Periodic
from slowwave.server.api import api_router
from slowwave.server.gate import Gate
from slowwave.server.mcp_http import McpEndpoint
from slowwave.server.metrics import Metrics
from slowwave.server.readiness import Readiness
from slowwave.server.review_ui import mount_review_ui
from slowwave.service.server import Server

_NO_TELEMETRY = TelemetryConfig(tracing=False, metrics=False, logs=False, auto_configure=False)
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "60"}}


def create_app(server: Server, jobs: Sequence[Periodic] = ()) -> ASGIApp:
    """Return the application. The failures of `jobs` show in its metrics."""
    app = FastAPI(title="Slowwave", version=__version__, openapi_url=None, telemetry=_NO_TELEMETRY)
    gate, metrics, readiness = Gate(server), Metrics(server, jobs), Readiness(server)
    # `include_router` would build each route twice, and search them twice for every request.
    app.router.routes += api_router(server, gate).routes
    app.router.routes.append(Route("/mcp", McpEndpoint(server, gate, metrics.recall_seconds)))
    mount_review_ui(app, server, gate)

    @app.get("/healthz", tags=["Administration"])
    async def healthz() -> dict[str, str]:
        """Answers 200 when the server is ready. It needs no key."""
        return {"status": "ok"}

    @app.get("/readyz", tags=["Administration"], responses={503: {"description": "A check failed."}})
    async def readyz() -> JSONResponse:
        """Answers 200 if the store, the disk and the embedder work just now, and else 503. It needs no key."""
        checks = await readiness.checks()
        ready = all(checks.values())
        return JSONResponse(
            {"status": "ok" if ready else "unavailable", "checks": checks}, 200 if ready else 503
        )

    @app.get("/metrics", include_in_schema=False)
    async def scrape(request: Request) -> Response:
        text = await run_in_threadpool(metrics.scrape, gate.admit(request))
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/openapi.json", include_in_schema=False)
    @app.get(f"{PREFIX}/openapi.json", include_in_schema=False)
    async def schema(request: Request) -> JSONResponse:
        gate.admit(request)
        return JSONResponse(openapi(app))

    @app.exception_handler(SlowwaveError)
    async def refuse(_: Request, error: SlowwaveError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, error.http_status, _HEADERS.get(error.http_status))

    @app.exception_handler(OSError)
    async def unavailable(request: Request, error: OSError) -> JSONResponse:
        return await refuse(request, Unavailable(f"The server cannot use its files: {error.strerror}."))

    @app.exception_handler(ClientDisconnect)
    async def abandoned(request: Request, _: ClientDisconnect) -> JSONResponse:
        return await refuse(request, Invalid("The request was cut short."))

    @app.exception_handler(Exception)
    async def fail(request: Request, error: Exception) -> JSONResponse:
        """Answer 500 without the error's text, which may quote a memory. The log has it."""
        message = f"The server met an unexpected {type(error).__name__}. Its log has the details."
        return await refuse(request, SlowwaveError(message))

    @app.exception_handler(RequestValidationError)
    async def refuse_invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        errors = [{**each, "loc": each["loc"][1:]} for each in error.errors()]
        return await refuse(request, Invalid(explain(errors)))

    return metrics.observing(app)


def openapi(app: FastAPI) -> dict[str, Any]:
    schema = app.openapi()
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return schema
