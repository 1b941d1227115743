"""Where a visit starts, and in which tenant."""

from starlette.responses import Response

from slowwave.errors import Denied
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.server.review_ui import ROOT
from slowwave.server.review_ui.page import Page, go
from slowwave.service.admin.access import list_tenants


def home(page: Page) -> Response:
    return go(f"{ROOT}/queue" if page.reviews else f"{ROOT}/memories")


def here(page: Page) -> Response:
    """Answer the ping that an open page sends every minute, which keeps a background server running."""
    return Response(status_code=204)


def tenants(page: Page) -> Response:
    return page.show("tenants", tenants=_tenants(page))


def switch(page: Page) -> Response:
    if (tenant := page.fields.get("to")) not in _tenants(page):
        raise Denied("You have no part in that tenant.")
    page.login.tenant = str(tenant)
    return go(None)


def _tenants(page: Page) -> list[str]:
    return sorted({grant.scope.tenant for grant in page.login.grants}) or page.call(list_tenants).tenants


def choose_first_tenant(page: Page) -> None:
    """Move an operator out of the default tenant when only others exist."""
    known = page.call(list_tenants).tenants
    if known and page.login.tenant == DEFAULT_TENANT and DEFAULT_TENANT not in known:
        page.login.tenant = known[0]
