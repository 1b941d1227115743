"""Skills and canonical knowledge."""

from starlette.responses import Response

from slowwave.server.review_ui import ROOT
from slowwave.server.review_ui.page import Page, go
from slowwave.service.recall.browse import Listing, list_memories
from slowwave.service.review.documents import DocumentQuery, list_documents
from slowwave.service.review.knowledge import Document, WouldRetire, write_knowledge
from slowwave.service.review.skills import Handover, Rename, Rollback, get_skill, hand_over, rename, roll_back


def skills(page: Page) -> Response:
    listing = page.read(Listing, only="skill", limit=50)
    return page.show("skills", listing=listing, found=page.call(list_memories, listing))


def skill(page: Page, id: str) -> Response:
    found = page.call(get_skill, id)
    page.enter(found.memory)
    return page.show("skill", found=found)


def rollback(page: Page, id: str) -> Response:
    request = page.read(Rollback)
    page.call(roll_back, id, request)
    return page.done("Rolled back. Agents get this text from now on.")


def owner(page: Page, id: str) -> Response:
    page.call(hand_over, id, page.read(Handover))
    return page.done("The owner is changed.")


def name(page: Page, id: str) -> Response:
    page.call(rename, id, page.read(Rename))
    return page.done("Renamed.")


def knowledge(page: Page) -> Response:
    query = page.read(DocumentQuery, passages=2000 if {"document", "search"} & page.fields.keys() else 5)
    return page.show("knowledge", query=query, documents=page.call(list_documents, query).documents)


def write(page: Page) -> Response:
    try:
        imported = page.call(write_knowledge, page.read(Document, **page.place()))
    except WouldRetire as error:
        return page.refused(str(error).replace("`", ""), ask="replace")
    page.say(f"Passages: {', '.join(f'{len(ids):,} {outcome}' for outcome, ids in imported if ids)}.")
    return go(f"{ROOT}/knowledge")
