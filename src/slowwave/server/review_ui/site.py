"""The list of pages, and what every request passes on its way to one."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from secrets import compare_digest
from urllib.parse import parse_qsl, urlencode

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from slowwave.errors import Denied, Invalid, NotFound, SlowwaveError, Unauthenticated
from slowwave.records.access import PrincipalKind
from slowwave.server.gate import Gate
from slowwave.server.review_ui import ROOT, account, guard, library, memories, people, queue, runs, sso
from slowwave.server.review_ui.page import Fields, Page, draft_of, go
from slowwave.server.review_ui.rendering import render
from slowwave.service.admin.access import record_name
from slowwave.service.logins import Login
from slowwave.service.review.decisions import Clash, create_link
from slowwave.service.server import Server

Handler = Callable[..., Response]


def _missing(page: Page, rest: str) -> Response:
    raise NotFound("There is no such page.")


PAGES: list[tuple[str, str, Handler]] = [
    ("GET", "/", account.home),
    ("GET", "/here", account.here),
    ("GET", "/tenants", account.tenants),
    ("POST", "/tenants", account.switch),
    ("GET", "/queue", queue.listing),
    ("POST", "/queue", queue.decide),
    ("GET", "/queue/{id}", queue.pane),
    ("POST", "/queue/{id}", queue.approve),
    ("GET", "/skills", library.skills),
    ("GET", "/skills/{id}", library.skill),
    ("POST", "/skills/{id}/rollback", library.rollback),
    ("POST", "/skills/{id}/owner", library.owner),
    ("POST", "/skills/{id}/name", library.name),
    ("GET", "/knowledge", library.knowledge),
    ("POST", "/knowledge", library.write),
    ("GET", "/memories", memories.listing),
    ("POST", "/memories", memories.add),
    ("GET", "/hidden", memories.hidden),
    ("GET", "/stale", memories.stale),
    ("GET", "/conflicts", memories.conflicts),
    ("GET", "/ask", memories.ask),
    ("GET", "/memories/{id}", memories.one),
    ("POST", "/memories/{id}/edit", memories.edit),
    ("POST", "/memories/{id}/move", memories.move),
    ("POST", "/memories/{id}/confirm", memories.confirm),
    ("POST", "/memories/{id}/retire", memories.retire),
    ("POST", "/memories/{id}/forget", memories.forget),
    ("POST", "/memories/{id}/settle", memories.settle),
    ("GET", "/runs", runs.reports),
    ("POST", "/runs/retry", runs.retry),
    ("POST", "/runs/now", runs.start),
    ("POST", "/runs/assign", runs.assign),
    ("GET", "/runs/{id}", runs.one),
    ("GET", "/people", people.listing),
    ("POST", "/people/pause", people.pause),
    ("GET", "/people/export", people.export),
    ("GET", "/people/erase", people.preview_erasure),
    ("POST", "/people/erase", people.erase),
    ("GET", "/audit", runs.audit),
    ("GET", "/{rest:path}", _missing),
]


def create_site(server: Server, gate: Gate) -> Starlette:
    site = _Site(server, gate)
    sign_in_routes = [
        ("GET", "/enter/{link}", site.enter),
        ("POST", "/sign-in", site.sign_in),
        ("POST", "/sign-out", site.sign_out),
    ]
    pages = [(method, path, partial(site.serve, handler)) for method, path, handler in PAGES]
    routes = [
        Route(path, partial(site.guarded, act), methods=[method])
        for method, path, act in sign_in_routes + pages
    ]
    return Starlette(
        routes=[Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")), *routes]
    )


class _Site:
    def __init__(self, server: Server, gate: Gate) -> None:
        self._server, self._gate, self._logins = server, gate, server.logins

    async def guarded(self, act: Callable[[Request, Fields], Response], request: Request) -> Response:
        fields = Fields()
        try:
            guard.check_host(request, self._server.config.review.origin)
            if request.method == "POST":
                guard.check_origin(request, self._server.config.review.origin)
            fields = _fields(
                await self._gate.body(request) if request.method == "POST" else request.scope["query_string"]
            )
            response = await run_in_threadpool(act, request, fields)
        except Unauthenticated as error:
            back, draft = (
                None if "link" in request.path_params else f"{request.url.path}?{request.url.query}",
                "",
            )
            if request.method == "POST":  # What was typed waits in the sign-in form.
                back, draft = fields.get("back"), urlencode(draft_of(fields))
            response = render("sign_in", 401, message=str(error), back=back, draft=draft)
        except SlowwaveError as error:
            response = render("refused", error.http_status, message=str(error))
        response.headers.update(guard.HEADERS)
        return response

    def serve(self, handler: Handler, request: Request, fields: Fields) -> Response:
        page = self._page(request, fields)
        try:
            return handler(page, **request.path_params)
        except SlowwaveError as error:
            if isinstance(error, Clash):
                rivals = json.dumps(
                    [rival.model_dump(mode="json") for rival in error.rivals if rival.clashes]
                )
                return page.refused(
                    "Nothing is changed yet. Say what it replaces, if anything.", rivals=rivals
                )
            if request.method == "POST":
                return page.refused(str(error))
            return page.show("error", error.http_status, message=str(error))

    def enter(self, request: Request, fields: Fields) -> Response:
        return self._admit(request, request.path_params["link"], None)

    def sign_in(self, request: Request, fields: Fields) -> Response:
        back, draft = fields.get("back"), fields.get("draft", "")
        try:
            caller = self._server.keyring.authenticate(fields.get("key", "").strip())
            self._gate.count(caller)
            link = create_link(self._server, caller).path.rpartition("/")[2]
        except (Unauthenticated, Denied) as error:
            message = "This is no key of this Slowwave." if "Bearer" in str(error) else str(error)
            return render("sign_in", error.http_status, message=message, back=back, draft=draft)
        return self._admit(request, link, back, draft)

    def sign_out(self, request: Request, fields: Fields) -> Response:
        self._page(request, fields)
        self._logins.leave(request.cookies.get(guard.cookie_name(request), ""))
        response = go(None)
        response.delete_cookie(guard.cookie_name(request), path=ROOT)
        return response

    def _admit(self, request: Request, link: str, target: str | None, draft: str = "") -> Response:
        secret, response = self._logins.enter(link), go(target)
        login = self._logins.find(secret)
        login.draft = dict(_fields(draft.encode()))
        caller = self._logins.caller(login, login.tenant)
        if caller.principal.kind is PrincipalKind.OPERATOR:
            account.choose_first_tenant(Page(self._server, caller, login, "/", Fields()))
        guard.set_cookie(request, response, secret, self._server.config.review.origin)
        return response

    def _page(self, request: Request, fields: Fields) -> Page:
        """Authenticate a request. A form acts in the tenant it was shown for, even if another tab has switched."""
        login = self._login(request)
        tenant = login.tenant
        if request.method == "POST":
            if not compare_digest(fields.get("csrf", "").encode(), login.csrf.encode()):
                raise Denied("This form is from an earlier sign-in. Load its page again.")
            tenant = fields.get("tenant", tenant)[:1024]
        caller = self._logins.caller(login, tenant)
        self._gate.count(caller)
        if login.grants:
            record_name(self._server, caller)
        return Page(self._server, caller, login, request.url.path.removeprefix(ROOT), fields)

    def _login(self, request: Request) -> Login:
        """Return the sign-in of a key or link if there is one, and else that of the person whom the proxy names."""
        try:
            login = self._logins.find(request.cookies.get(guard.cookie_name(request), ""))
            self._logins.caller(login, login.tenant)  # Its key may have been revoked.
            return login
        except Unauthenticated:
            if not (grants := sso.grants_from_proxy(request.headers, self._server.config)):
                raise
        return self._logins.vouched(self._server.ids.digest("sso", grants[0].principal.name), grants)


def _fields(encoded: bytes) -> Fields:
    try:
        pairs = parse_qsl(encoded.decode(errors="replace"), max_num_fields=2000)
    except ValueError:
        raise Invalid("The form has more than 2,000 fields.") from None
    return Fields([(name, value.replace("\r\n", "\n")) for name, value in pairs if value.strip()])
