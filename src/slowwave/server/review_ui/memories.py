"""The memory browser."""

from starlette.responses import Response

from slowwave.errors import Denied, Invalid
from slowwave.records.candidate import Outcome
from slowwave.records.memory import Status
from slowwave.records.reasons import EXPLANATIONS
from slowwave.records.scope import Level
from slowwave.rules.access import PROPOSED
from slowwave.server.review_ui import ROOT
from slowwave.server.review_ui.page import Page, go
from slowwave.server.review_ui.queue import terms_of
from slowwave.server.review_ui.rendering import visible
from slowwave.service.privacy import forget as forgetting
from slowwave.service.recall.browse import Listing, get_memory, list_memories
from slowwave.service.review import ask as asking
from slowwave.service.review import decisions, writing
from slowwave.service.review.conflicts import list_conflicts
from slowwave.service.review.detail import proposal_detail
from slowwave.service.review.queue import GroupedQueue
from slowwave.text.plural import plural


def listing(page: Page) -> Response:
    wanted = page.read(Listing, limit=50)
    found = page.call(list_memories, wanted)
    if wanted.search and wanted.status is Status.ACTIVE and not (found.memories or wanted.after):
        wanted.status = "any"
        found = page.call(list_memories, wanted)
    return page.show("memories", listing=wanted, found=found)


def add(page: Page) -> Response:
    note = page.read(writing.Note, expires_at=page.day("expires_at"), **page.place())
    if note.scope is Level.USER and not (note.user or page.caller.user):
        raise Invalid("Say whose memory it is.")
    result = page.call(writing.remember, note)
    if result.outcome is Outcome.REJECTED or not result.id:
        raise Invalid(f"It was not kept. {EXPLANATIONS.get(str(result.reason), '')}")
    page.say(
        {"queued": "It waits for review.", "merged": "That was known already."}.get(
            result.outcome, "Remembered."
        )
    )
    return go(f"{ROOT}/memories/{result.id}")


def hidden(page: Page) -> Response:
    return page.show("hidden", found=page.call(list_memories, page.read(Listing, status="hidden", limit=50)))


def stale(page: Page) -> Response:
    return page.show("stale", found=page.call(list_memories, page.read(Listing, only="stale", limit=50)))


def conflicts(page: Page) -> Response:
    start = page.read(GroupedQueue).start
    return page.show("conflicts", found=page.call(list_conflicts, 25, start), start=start, step=25)


def ask(page: Page) -> Response:
    question = page.read(asking.TrialRecall, tenant=None, as_of=page.day("as_of"))
    keys = page.call(asking.agent_keys).keys
    try:
        answer = page.call(asking.ask, question) if "asked" in page.fields else None
    except Denied as error:
        return page.show("ask", error.http_status, keys=keys, refusal=str(error))
    return page.show("ask", keys=keys, answer=answer, refusal=None)


def one(page: Page, id: str) -> Response:
    found = page.call(proposal_detail, id)
    page.enter(found.memory)
    if found.memory.status in PROPOSED:
        return go(f"{ROOT}/queue?status={found.memory.status}&customers={found.memory.from_customer}&id={id}")
    return page.show("memory", found=found)


def edit(page: Page, id: str) -> Response:
    change = page.read(writing.Edit, text=page.fields.get("text", ""))
    if page.fields.get("ends") != page.fields.get("ended"):
        change = page.read(writing.Edit, text=change.text, expires_at=page.day("ends"))
    # The form sends every field. One that is as it was is no choice, so new text can still raise the sensitivity.
    memory = page.call(get_memory, id)
    if change.text == visible(memory.text):  # The form shows hidden characters as marks.
        change.text = None
    if change.sensitivity == memory.sensitivity:
        change.sensitivity = None
    edited = page.call(writing.edit, id, change)
    if edited.sensitivity != memory.sensitivity and not change.sensitivity:
        page.warn_if_sensitive(edited)
    return page.done("Saved.")


def move(page: Page, id: str) -> Response:
    memory = page.call(decisions.move_approved, id, page.read(decisions.Move, **terms_of(page)))
    page.say(f"It now reaches {memory.scope}.")
    return go(f"{ROOT}/memories/{memory.id}")


def confirm(page: Page, id: str) -> Response:
    page.call(writing.confirm, id, page.read(writing.Versioned))
    return page.done("Confirmed. It is in use.")


def retire(page: Page, id: str) -> Response:
    if page.call(writing.retire, id, page.read(writing.Versioned)).replaces:
        page.say(
            "The version before it stays out of use too. “Take the approval back” restores that one.", "warn"
        )
    return page.done("Retired. No agent is told it any more.")


def forget(page: Page, id: str) -> Response:
    gone = page.call(forgetting.forget, id).forgotten
    return page.done(f"{plural(len(gone), 'memory', 'memories')} forgotten.")


def settle(page: Page, id: str) -> Response:
    page.call(writing.settle_conflict, id, page.read(writing.Settlement))
    return page.done("Settled.")
