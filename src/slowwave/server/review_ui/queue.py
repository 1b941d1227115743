"""The queue beside one proposal, and the decisions."""

from typing import Any

from starlette.responses import Response

from slowwave.errors import Invalid, NotFound
from slowwave.records.memory import Memory, Status
from slowwave.records.scope import Level
from slowwave.server.review_ui.page import Page
from slowwave.server.review_ui.rendering import plural
from slowwave.service import review
from slowwave.service.dossier import dossier
from slowwave.service.queue import GroupedQueue, group_proposals

_DONE = {"approve": "Approved", "reject": "Rejected", "defer": "Deferred", "reopen": "Reopened"}


def listing(page: Page) -> Response:
    """`id` names the proposal to show. `resume` does too, if that one is still in the list."""
    tray = page.read(GroupedQueue)
    queue = page.call(group_proposals, tray)
    ids = [entry.memory.id for group in queue.groups for entry in group]
    resume = page.fields.get("resume")
    id = page.fields.get("id") or (resume if resume in ids else next(iter(ids), None))
    following = dict(zip(ids, [*ids[1:], None], strict=False))
    try:
        found = page.call(dossier, id) if id else None
    except NotFound:
        found = None
    return page.show(
        "queue", tray=tray, queue=queue, found=found, following=following, next=following.get(id or "")
    )


def pane(page: Page, id: str) -> Response:
    return page.show("pane", found=page.call(dossier, id), next=page.fields.get("resume"))


def decide(page: Page) -> Response:
    pairs = (chosen.partition("@") for chosen in page.fields.getlist("chosen"))
    if not (proposals := [{"id": id, "version": version} for id, _, version in pairs]):
        raise Invalid("Select a proposal first.")
    rescoped = (
        {"action": "approve", "place": place_of(page)} if page.fields.get("action") == "rescope" else {}
    )
    decisions = page.read(review.Decisions, proposals=proposals, **rescoped)
    decided = page.call(review.decide, decisions)
    if count := len(proposals) - len(decided.refused):
        one = len(proposals) == 1
        page.say(
            f"{_DONE[decisions.action]}{_named(decided.memories[0]) if one else ' ' + plural(count, 'proposal') + '.'}"
        )
    if decided.refused:
        causes = "\n".join(list(dict.fromkeys(decided.refused.values()))[:3])
        return page.refused(f"{len(decided.refused):,} not decided. " * (len(proposals) > 1) + causes)
    return page.done()


def approve(page: Page, id: str) -> Response:
    fixed: dict[str, Any] = {"text": page.fields.get("text", "")}
    if page.fields.get("scope"):
        fixed["place"] = place_of(page)
    if page.fields.get("replaces") == "nothing":
        fixed["replaces"] = ""
    memory = page.call(review.approve, id, page.read(review.Approval, **fixed))
    return page.done(f"Approved for {memory.scope}{_named(memory)}")


def place_of(page: Page) -> dict[str, str]:
    """A form names a scope by its level and one value. For a user's own scope, that is the project."""
    level, value = page.fields.get("scope", Level.ORGANIZATION), page.fields.get("value", "").strip()
    field = {"user": "project", "organization": None}.get(level, level)
    return {"scope": level} | ({field: value} if field and value else {})


def _named(memory: Memory) -> str:
    text = memory.text if len(memory.text) <= 90 else f"{memory.text[:89]}…"
    unused = memory.approved and memory.status is not Status.ACTIVE
    return f": {' '.join(text.split())}" + f" (It is already {memory.status}.)" * unused
