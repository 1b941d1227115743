"""Whether a wanted memory is in the agent's context at the later prompt that needs it."""

import tempfile
from contextlib import closing

from slowwave.harnesses.hooks import BUDGETS
from slowwave.records.access import Caller, Principal, PrincipalKind, operator
from slowwave.records.memory import Kind, Memory, Status
from slowwave.records.work import Delivery
from slowwave.rules.skills import as_skill
from slowwave.runtime.home import Home
from slowwave.service.ingest.intake import deliver
from slowwave.service.recall.context import RecallRequest, recall
from slowwave.service.server import Server

LAST_SESSIONS = 6


def delivered(sessions, kept, ratings, wanted, show=False):
    """Print how many of the wanted memories with a later prompt arrive, in the opening context or with the prompt.

    Each prompt gets a new store, with the useful proposals approved and only the evidence of the sessions that
    ended before its own. A prompt that names no session comes after them all.
    """
    sessions = sorted(sessions, key=lambda session: session.ended_at)
    order = [session.id for session in sessions]
    rows = {id: row for id, row in wanted.items() if row.get("later_prompt")}
    arrived = stored = hindsight = 0
    for id, row in rows.items():
        earlier = sessions[: order.index(row["later_session"])] if row.get("later_session") else sessions
        known = {session.id for session in earlier}
        memories = [
            (m, ids)
            for item, (letter, ids) in zip(kept, ratings, strict=True)
            if (m := _then(item, letter, known))
        ]
        giving = {memory.id for memory, ids in memories if id in ids and memory.status is Status.ACTIVE}
        session = sessions[order.index(row.get("later_session") or row["session"])]
        found = giving and giving & _in_context(
            [m for m, _ in memories], earlier, session, row["later_prompt"]
        )
        arrived, stored = arrived + bool(found), stored + bool(giving)
        hindsight += bool(found) and all(_worded_later(item, known) for item in kept if item["id"] in found)
        if show and not found:
            print("  left out:" if giving else "  not yet stored:", row["memory"])
    if rows:
        print(f"  in context at its later prompt: {arrived} of {len(rows)}; {stored} were stored by then")
        print(f"  of those that arrived, {hindsight} have a text in which later sessions had a part")


def _worded_later(item, sessions):
    """Return whether a memory has later evidence, and a text that none of these sessions gave it."""
    earlier = [piece for piece in item["evidence"] if piece["session"] in sessions]
    return earlier != item["evidence"] and all(piece["wording"] != item["text"] for piece in earlier)


def _then(item, letter, sessions):
    """Return a memory as it stood after these sessions, or None if none of them had said it."""
    memory = Memory.model_validate(item)
    memory.evidence = [piece for piece in memory.evidence if piece.session in sessions]
    memory.omitted_evidence = memory.omitted_sessions = 0
    if memory.status is Status.PENDING and letter == "U":
        memory.status, memory.approved = Status.ACTIVE, True
        memory.skill = as_skill(memory.text, ()) if memory.kind is Kind.PROCEDURE else None
    return memory if memory.statements else None


def _in_context(memories, earlier, session, prompt):
    """Return the ids that the hook's two requests get."""
    with tempfile.TemporaryDirectory() as folder, closing(_server(folder)) as server:
        tenant, user = session.scope.tenant, session.user or "dev"
        deliver(
            server,
            operator(tenant),
            Delivery(
                sessions=[s.model_copy(update={"user": s.user or user}) for s in earlier[-LAST_SESSIONS:]]
            ),
        )
        with server.write() as uow:
            for memory in memories:
                uow.memories.save(memory)
        agent = Caller(
            principal=Principal(kind=PrincipalKind.AGENT, name=session.agent or "agent"), tenant=tenant
        )
        got = []
        for query, event in (("", "SessionStart"), (prompt, "UserPromptSubmit")):
            known = [f"{memory.id}@{memory.version}" for memory in got]
            request = RecallRequest(
                query=query, user=user, project=session.project, budget=BUDGETS[event], known=known
            )
            got += recall(server, agent, request).memories
    whole = {(memory.id, memory.text) for memory in memories}  # A skill that is only named gives nothing.
    return {memory.id for memory in got if (memory.id, memory.text) in whole}


def _server(folder):
    home = Home(folder)
    home.create()
    return Server(home)
