"""The review pages. They are imported at the first visit, so that a server starts without them."""

from functools import cache

from fastapi import FastAPI
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from slowwave.server.gate import Gate
from slowwave.service.server import Server

ROOT = "/review"


def mount_review_ui(app: FastAPI, server: Server, gate: Gate) -> None:
    @cache
    def pages() -> ASGIApp:
        from slowwave.server.review_ui.site import create_site

        return create_site(server, gate)

    async def review_ui(scope: Scope, receive: Receive, send: Send) -> None:
        await pages()(scope, receive, send)

    for path in ("/", ROOT):
        app.add_route(path, lambda _: RedirectResponse(f"{ROOT}/"), include_in_schema=False)
    app.mount(ROOT, review_ui)
