"""A person asks what an agent would be told."""

from copy import copy

from slowwave.errors import Denied, NotFound
from slowwave.records.access import Caller, Key, KeyList, Principal, PrincipalKind, Right
from slowwave.records.base import now
from slowwave.records.enums import UNNAMED_AGENT
from slowwave.records.scope import FIELDS, Scope
from slowwave.rules.access import as_seen_by, may, require
from slowwave.rules.timeline import is_current
from slowwave.service.recall.context import Recalled, RecallRequest, recall
from slowwave.service.server import Server


class TrialRecall(RecallRequest):
    key: str | None = None
    """The id of an agent's key. Without one, the answer is that for a hook or client with no key."""


class Told(Recalled):
    left_out: list[Scope]
    """The projects, cases and workspaces in which the user has memories that this question does not reach."""


def agent_keys(server: Server, caller: Caller) -> KeyList:
    """List the tenant's agents' keys that still work, without their secrets."""
    valid = (
        k
        for k in server.keyring.keys.values()
        if not k.revoked_at and not (k.expires_at and k.expires_at <= now())
    )
    own = (key for key in valid if key.tenant == caller.tenant and key.principal.kind is PrincipalKind.AGENT)
    return KeyList(keys=[Key(**dict(key)) for key in own])


def ask(server: Server, caller: Caller, question: TrialRecall) -> Told:
    """Recall exactly as an agent would. It counts as the caller's read, and as no use of a memory."""
    fields = question.model_dump(include=set(FIELDS)) | {"user": question.user or caller.user}
    fields["project"] = server.config.projects.get(question.project or "", question.project)
    context = Scope(tenant=caller.tenant, **fields)
    with server.read(caller, "ask") as uow:
        require(caller, Right.RECALL, context)
        if question.history or question.episodes:
            require(caller, Right.OPERATE)
        unlogged = copy(server)
        unlogged.read = lambda agent, _: server.read(agent)  # type: ignore[assignment, misc]
        request = question.model_copy(update={"user": context.user, "tenant": None, "preview": True})
        answer = recall(unlogged, _agent(server, caller, question), request)
        stored = uow.memories.many([memory.id for memory in answer.memories])
        if not all(may(caller, Right.RECALL, memory) for memory in stored.values()):
            raise Denied("This agent would be told something that you may not read.")
        uow.note(caller.tenant, *stored)
        own = uow.memories.samples(uow.ids.partition_of(context)) if context.user else []
        scopes = {m.scope for m in own if is_current(m, now()) and may(caller, Right.LIST, m)}
        left_out = sorted((scope for scope in scopes if not scope.covers(context)), key=str)
        answer.memories = [as_seen_by(caller, memory) for memory in answer.memories]
        return Told(**dict(answer), left_out=left_out)


def _agent(server: Server, caller: Caller, question: TrialRecall) -> Caller:
    if question.key is None:
        agent = Principal(kind=PrincipalKind.AGENT, name=question.agent or UNNAMED_AGENT)
        return Caller(
            principal=agent, tenant=caller.tenant, grants=server.keyring.grants_of(agent, caller.tenant)
        )
    if question.key not in {key.id for key in agent_keys(server, caller).keys}:
        raise NotFound("No agent of this tenant has a working key with that id.")
    return server.keyring.caller(next(key for key in server.keyring.keys.values() if key.id == question.key))
