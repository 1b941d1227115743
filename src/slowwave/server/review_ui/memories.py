"""The memory browser."""

from starlette.responses import Response

from slowwave.errors import Denied
from slowwave.rules.access import PROPOSED
from slowwave.server.review_ui import ROOT
from slowwave.server.review_ui.page import Page, go
from slowwave.server.review_ui.rendering import visible
from slowwave.service.privacy import forget as forgetting
from slowwave.service.recall.browse import Listing, get_memory, list_memories
from slowwave.service.recall.context import RecallRequest, recall
from slowwave.service.review import writing
from slowwave.service.review.conflicts import list_conflicts
from slowwave.service.review.detail import proposal_detail
from slowwave.text.plural import plural


def listing(page: Page) -> Response:
    wanted = page.read(Listing, limit=50)
    return page.show("memories", listing=wanted, found=page.call(list_memories, wanted))


def stale(page: Page) -> Response:
    return page.show("stale", found=page.call(list_memories, page.read(Listing, only="stale", limit=50)))


def conflicts(page: Page) -> Response:
    return page.show("conflicts", conflicts=page.call(list_conflicts).conflicts)


def ask(page: Page) -> Response:
    request = page.read(RecallRequest, tenant=None, preview=True)
    try:
        return page.show(
            "ask", answer=page.call(recall, request) if "asked" in page.fields else None, refusal=None
        )
    except Denied as error:
        return page.show("ask", error.http_status, refusal=str(error))


def one(page: Page, id: str) -> Response:
    found = page.call(proposal_detail, id)
    if found.memory.status in PROPOSED:
        return go(f"{ROOT}/queue?status={found.memory.status}&customers={found.memory.from_customer}&id={id}")
    return page.show("memory", found=found)


def edit(page: Page, id: str) -> Response:
    change = page.read(writing.Edit, text=page.fields.get("text", ""))
    # The form sends every field. One that is as it was is no choice, so new text can still raise the sensitivity.
    memory = page.call(get_memory, id)
    if change.text == visible(memory.text):  # The form shows hidden characters as marks.
        change.text = None
    if change.sensitivity == memory.sensitivity:
        change.sensitivity = None
    page.call(writing.edit, id, change)
    return page.done("Saved.")


def confirm(page: Page, id: str) -> Response:
    page.call(writing.confirm, id, page.read(writing.Versioned))
    return page.done("Confirmed. It is in use.")


def retire(page: Page, id: str) -> Response:
    page.call(writing.retire, id, page.read(writing.Versioned))
    return page.done("Retired. No agent is told it any more.")


def forget(page: Page, id: str) -> Response:
    gone = page.call(forgetting.forget, id).forgotten
    return page.done(f"{plural(len(gone), 'memory', 'memories')} forgotten.")


def settle(page: Page, id: str) -> Response:
    page.call(writing.settle_conflict, id, page.read(writing.Settlement))
    return page.done("Settled.")
