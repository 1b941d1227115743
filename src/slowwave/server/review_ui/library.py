"""Skills and canonical knowledge."""

from starlette.responses import Response

from slowwave.records.memory import Memory
from slowwave.records.scope import Scope
from slowwave.server.review_ui import ROOT
from slowwave.server.review_ui.page import Page, go
from slowwave.server.review_ui.queue import place_of
from slowwave.service.recall.browse import Listing, list_memories
from slowwave.service.review.knowledge import Document, write_knowledge
from slowwave.service.review.skills import Handover, Rollback, get_skill, hand_over, roll_back


def skills(page: Page) -> Response:
    listing = page.read(Listing, only="skill", limit=50)
    return page.show("skills", listing=listing, found=page.call(list_memories, listing))


def skill(page: Page, id: str) -> Response:
    return page.show("skill", found=page.call(get_skill, id))


def rollback(page: Page, id: str) -> Response:
    request = page.read(Rollback)
    page.call(roll_back, id, request)
    return page.done("Rolled back. Agents get this text from now on.")


def owner(page: Page, id: str) -> Response:
    page.call(hand_over, id, page.read(Handover))
    return page.done("The owner is changed.")


def knowledge(page: Page) -> Response:
    listing = page.read(Listing, only="canonical")
    found = page.call(list_memories, listing)
    documents: dict[tuple[str | None, Scope], list[Memory]] = {}
    for memory in found.memories:
        documents.setdefault((memory.document, memory.scope), []).insert(0, memory)
    return page.show("knowledge", listing=listing, found=found, documents=documents)


def write(page: Page) -> Response:
    imported = page.call(write_knowledge, page.read(Document, **place_of(page)))
    page.say(f"Passages: {', '.join(f'{len(ids):,} {outcome}' for outcome, ids in imported if ids)}.")
    return go(f"{ROOT}/knowledge")
