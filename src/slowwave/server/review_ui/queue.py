"""The queue beside one proposal, and the decisions."""

from typing import Any

from starlette.responses import Response

from slowwave.errors import Invalid, NotFound
from slowwave.records.memory import Memory, Status
from slowwave.records.scope import Level
from slowwave.server.review_ui.page import Page
from slowwave.service.review import decisions
from slowwave.service.review.detail import proposal_detail
from slowwave.service.review.queue import GroupedQueue, group_proposals
from slowwave.text.plural import plural

_DONE = {"approve": "Approved", "reject": "Rejected", "defer": "Deferred", "reopen": "Reopened"}


def listing(page: Page) -> Response:
    """Show the queue beside the proposal `id`, or else `resume` if it is still listed, or else the first."""
    queue_filter = page.read(GroupedQueue)
    queue = page.call(group_proposals, queue_filter)
    ids = [entry.memory.id for group in queue.groups for entry in group]
    resume = page.fields.get("resume")
    id = page.fields.get("id") or (resume if resume in ids else next(iter(ids), None))
    following = dict(zip(ids, [*ids[1:], None], strict=False))
    try:
        found = page.call(proposal_detail, id) if id else None
    except NotFound:
        found = None
    return page.show(
        "queue",
        queue_filter=queue_filter,
        queue=queue,
        found=found,
        following=following,
        next=following.get(id or ""),
    )


def pane(page: Page, id: str) -> Response:
    return page.show("pane", found=page.call(proposal_detail, id), next=page.fields.get("resume"))


def decide(page: Page) -> Response:
    pairs = (chosen.partition("@") for chosen in page.fields.getlist("chosen"))
    if not (proposals := [{"id": id, "version": version} for id, _, version in pairs]):
        raise Invalid("Select a proposal first.")
    rescoped = (
        {"action": "approve", "place": place_of(page)} if page.fields.get("action") == "rescope" else {}
    )
    chosen = page.read(decisions.Decisions, proposals=proposals, **rescoped)
    decided = page.call(decisions.decide, chosen)
    if count := len(proposals) - len(decided.refused):
        what = _named(decided.memories[0]) if len(proposals) == 1 else f" {plural(count, 'proposal')}."
        page.say(_DONE[chosen.action] + what)
    if decided.refused:
        causes = "\n".join(list(dict.fromkeys(decided.refused.values()))[:3])
        prefix = f"{len(decided.refused):,} not decided. " if len(proposals) > 1 else ""
        return page.refused(prefix + causes)
    return page.done()


def approve(page: Page, id: str) -> Response:
    fixed: dict[str, Any] = {"text": page.fields.get("text", "")}
    if page.fields.get("scope"):
        fixed["place"] = place_of(page)
    if page.fields.get("replaces") == "nothing":
        fixed["replaces"] = ""
    memory = page.call(decisions.approve, id, page.read(decisions.Approval, **fixed))
    return page.done(f"Approved for {memory.scope}{_named(memory)}")


def place_of(page: Page) -> dict[str, str]:
    """Read a scope from a form's level and value. For a user's own scope, the value is the project."""
    level, value = page.fields.get("scope", Level.ORGANIZATION), page.fields.get("value", "").strip()
    field = {"user": "project", "organization": None}.get(level, level)
    return {"scope": level} | ({field: value} if field and value else {})


def _named(memory: Memory) -> str:
    text = memory.text if len(memory.text) <= 90 else f"{memory.text[:89]}…"
    unused = memory.approved and memory.status is not Status.ACTIVE
    return f": {' '.join(text.split())}" + (f" (It is already {memory.status}.)" if unused else "")
