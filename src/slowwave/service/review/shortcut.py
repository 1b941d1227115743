"""Guarantee 4's one shortcut: a rule that the local operator types for themselves is approved by the typing."""

from slowwave.errors import Denied
from slowwave.records.access import Caller, PrincipalKind
from slowwave.records.base import Name, Strict
from slowwave.records.candidate import Outcome, Result
from slowwave.records.memory import Hold, Memory, Status
from slowwave.service.review.decisions import Approval, approve, reopen
from slowwave.service.review.writing import Note, drafted, remember
from slowwave.service.server import Server


class TypedNote(Note, Strict):
    user: Name
    rule_project: Name | None = None
    """The project of a rule that names none."""


def remember_typed(server: Server, caller: Caller, note: TypedNote) -> Result:
    """Write what the local operator typed. A rule of their own takes effect at once, unless it claims a permission."""
    if caller.principal.kind is not PrincipalKind.OPERATOR or caller.key:
        raise Denied("Only the local operator approves a rule by typing it.")
    scope = note.resolve(caller.tenant, None, server.checked_config().projects)
    draft = drafted(server, caller, note, scope)
    if not (isinstance(draft, Memory) and draft.held is Hold.PROCEDURE and scope.user and not note.suggested):
        return remember(server, caller, note)
    note.project = note.project or note.rule_project
    result = remember(server, caller, note)
    with server.read() as uow:
        stored = uow.memories.get(result.id or "")
    if stored is None or stored.approved or stored.scope.user != scope.user:
        return result
    # The request's id is on the memory already, and would make these steps pass for done.
    decider = caller.model_copy(update={"request": None})
    if stored.status is not Status.PENDING:
        reopen(server, decider, stored.id, Approval())
    approval = Approval(text=draft.text, reason="typed by the local operator", tier=note.tier)
    return Result(outcome=Outcome.PUBLISHED, id=approve(server, decider, stored.id, approval).id)
