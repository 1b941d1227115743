"""The queue beside one proposal, and the decisions."""

from typing import Any

from starlette.responses import Response

from slowwave.errors import Invalid, NotFound
from slowwave.records.memory import Memory, Status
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
    following = dict(zip(ids, [*ids[1:], *ids[-2:-1]], strict=False))
    try:
        found = page.call(proposal_detail, id) if id else None
    except NotFound:
        found = None
    if found and found.memory.scope.tenant != page.caller.tenant:
        page.enter(found.memory)
        return listing(page)
    values = {"queue_filter": queue_filter, "queue": queue, "found": found, "following": following}
    return page.show("queue", next=following.get(id or ""), **values)


def pane(page: Page, id: str) -> Response:
    return page.show("pane", found=page.call(proposal_detail, id), next=page.fields.get("resume"))


def decide(page: Page) -> Response:
    pairs = (chosen.partition("@") for chosen in page.fields.getlist("chosen"))
    if not (proposals := [{"id": id, "version": version or None} for id, _, version in pairs]):
        raise Invalid("Select a proposal first.")
    rescoped = {"action": "approve", **terms_of(page)} if page.fields.get("action") == "rescope" else {}
    chosen = page.read(decisions.Decisions, proposals=proposals, **rescoped)
    decided = page.call(decisions.decide, chosen)
    if done := [seen.id for seen in chosen.proposals if seen.id not in decided.refused]:
        what = (
            f": {_named(decided.memories[0])}"
            if len(proposals) == 1
            else f" {plural(len(done), 'proposal')}."
        )
        undo = () if chosen.action == "reopen" else _to_undo(done, decided.memories)
        page.say(_DONE[chosen.action] + what, undo=undo)
    if rescoped and done:
        page.warn_if_sensitive(max(decided.memories, key=lambda memory: memory.sensitivity.rank))
    if decided.refused:
        causes = "\n\n".join(list(dict.fromkeys(decided.refused.values()))[:3])
        prefix = f"{len(decided.refused):,} not decided, and still selected.\n" if len(proposals) > 1 else ""
        return page.refused(prefix + causes, **({"action": ""} if done else {}))
    return page.done()


def approve(page: Page, id: str) -> Response:
    text = page.fields.get("text", "" if page.fields.get("form") == "edit" else None)
    memory = page.call(decisions.approve, id, page.read(decisions.Approval, text=text, **terms_of(page)))
    page.say(f"Approved for {memory.scope}: {_named(memory)}", undo=_to_undo([id], [memory]))
    if "sensitivity" not in page.fields and (text or memory.scope.user is None):
        page.warn_if_sensitive(memory)
    return page.done()


def terms_of(page: Page) -> dict[str, Any]:
    """Read the scope that a reviewer chose, and what is to become of the rivals."""
    terms: dict[str, Any] = {"new_team": "new_team" in page.fields}
    if "scope" in page.fields:
        terms["place"] = page.place()
    if page.fields.get("replaces") == "nothing":
        terms["replaces"] = ""
    return terms


def _to_undo(ids: list[str], memories: list[Memory]) -> list[str]:
    """Return decisions as ID@VERSION, the latest first. A proposal that joined another memory has no version."""
    versions = {memory.id: memory.version for memory in memories}
    return [f"{id}@{versions.get(id, '')}" for id in reversed(ids)]


def _named(memory: Memory) -> str:
    text = memory.text if len(memory.text) <= 90 else f"{memory.text[:89]}…"
    unused = memory.approved and memory.status is not Status.ACTIVE
    return " ".join(text.split()) + (f" (It is already {memory.status}.)" if unused else "")
