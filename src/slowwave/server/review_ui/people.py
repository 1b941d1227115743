"""A person's own controls, which an operator has for everyone: pause, export and erase."""

from starlette.responses import Response

from slowwave.errors import Invalid
from slowwave.server.review_ui.page import Page
from slowwave.service.admin.users import UserQuery, list_users
from slowwave.service.privacy import erase as erasing
from slowwave.service.privacy import forget
from slowwave.service.privacy.portability import export_data


def listing(page: Page) -> Response:
    query = page.read(UserQuery, limit=50)
    return page.show("people", query=query, found=page.call(list_users, query))


def pause(page: Page) -> Response:
    state = page.call(forget.resume if "resume" in page.fields else forget.pause, page.read(forget.Person))
    return page.done("Paused. Nothing is stored or recalled." if state.paused else "Memory is on again.")


def export(page: Page) -> Response:
    data = page.call(export_data, page.read(forget.Person))
    headers = {"Content-Disposition": 'attachment; filename="slowwave-data.json"'}
    return Response(data.model_dump_json(indent=2), headers=headers, media_type="application/json")


def preview_erasure(page: Page) -> Response:
    erasure = page.read(erasing.Erasure, dry_run=True, whole_tenant=False)
    return page.show("erase", receipt=page.call(erasing.erase, erasure))


def erase(page: Page) -> Response:
    erasure = page.read(erasing.Erasure, dry_run=False, whole_tenant=False)
    if not erasure.user or page.fields.get("typed", "").strip() != erasure.user.strip():
        raise Invalid("Type the name exactly, to confirm.")
    return page.show("erase", receipt=page.call(erasing.erase, erasure))
