"""The read path. Search finds candidates; the record decides what is current and who may see it."""

import re
from datetime import timedelta
from itertools import islice
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from slowwave.errors import Invalid
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict, Time, now
from slowwave.records.enums import LEFT_OUT
from slowwave.records.memory import Memory, Status, Tier
from slowwave.records.scope import FIELDS, Context, Scope
from slowwave.rules.access import allows, as_seen_by, may, require
from slowwave.rules.merging import abridged
from slowwave.rules.timeline import held_at, is_current, said_by
from slowwave.search.block import build_block
from slowwave.search.passages import Passage
from slowwave.search.ranking import rank
from slowwave.service.links import with_open_conflicts, with_whole_timeline
from slowwave.service.recall.history import search_history
from slowwave.service.server import Server
from slowwave.service.tombstones import is_paused
from slowwave.service.views import as_it_was
from slowwave.store import UnitOfWork
from slowwave.text.redaction import redact

DEFAULT_BUDGET = 1000
MAX_QUERY = 2000
"""Of a longer query, such as a whole prompt, the first and last half of this many characters are searched."""
_RELEVANT_A_TOKEN = 1 / 50
_TOLD_OF_HIDDEN = timedelta(days=3)


def _end_of_day(value: Any) -> Any:
    is_day = isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value)
    return f"{value}T23:59:59.999999Z" if is_day else value


class RecallRequest(Context, Strict):
    query: str = ""
    """Without one, the answer is an opening context: core memories and skills."""
    tenant: Name | None = None
    as_of: Annotated[Time | None, BeforeValidator(_end_of_day)] = None
    """What held then. A date alone means the end of that day, in UTC."""
    budget: Annotated[int | None, Field(ge=0, le=200_000)] = None
    history: bool | None = False
    episodes: bool = False
    """Include unverified episodes, labelled."""
    category: Name | None = None
    """Only memories of this category."""
    known: list[str] = Field(default_factory=list, max_length=10_000)
    """Memories to leave out because the conversation has them, each as ID@VERSION."""
    preview: bool = False
    """A person is looking, so no memory counts as used."""
    runtime: str | None = None
    """The caller's own context, which goes into the block and is never stored."""


class Recalled(Record):
    memories: list[Memory] = Field(default_factory=list)
    history: list[Passage] = Field(default_factory=list)
    context: str = ""
    withheld: int = 0
    """How many matching memories lie above the caller's ceiling."""
    note: str | None = None
    """Why nothing was found."""


def recall(server: Server, caller: Caller, request: RecallRequest) -> Recalled:
    """The memories for a query, and the block that holds them within a token budget."""
    context = _context(server, caller, request)
    query = redact(request.query.strip()[:100_000])
    if len(query) > MAX_QUERY:
        query = f"{query[: MAX_QUERY // 2]} {query[-MAX_QUERY // 2 :]}"
    with server.read(caller, "recall") as uow:
        require(caller, Right.RECALL, context)
        if context.project == LEFT_OUT:
            return Recalled(note="slowwave.toml leaves this project out of memory.")
        if context.user and is_paused(uow, uow.ids.partition(context.tenant, context.user)):
            return Recalled(note="Memory is paused for this user.")
        recalled = _Search(uow, context, request).answer(query)
    if request.as_of is None and not request.preview:
        server.used.update(memory.id for memory in recalled.memories if _use_is_news(memory))
    return recalled


def _use_is_news(memory: Memory) -> bool:
    return memory.stale or memory.used_at is None or (now() - memory.used_at).days > 0


def _context(server: Server, caller: Caller, request: RecallRequest) -> Scope:
    fields = {field: getattr(request, field) for field in FIELDS}
    fields["user"], fields["agent"] = request.user or caller.user, caller.agent or request.agent
    fields["project"] = server.config.projects.get(request.project or "", request.project)
    if request.history and not fields["user"]:
        raise Invalid("History is one person's own words, so it needs a `user`.")
    return Scope(tenant=request.tenant or caller.tenant, **fields)


class _Search:
    def __init__(self, uow: UnitOfWork, context: Scope, request: RecallRequest) -> None:
        self._uow, self._context, self._request, self._now = uow, context, request, now()
        self._own = uow.ids.partition_of(context) if context.user else None
        self._withheld: set[str] = set()

    def answer(self, query: str) -> Recalled:
        uow, request = self._uow, self._request
        budget = DEFAULT_BUDGET if request.budget is None else request.budget
        always = self._core_and_skills(budget // 30 + 3, skills=not query)
        relevant: list[Memory] = []
        history: Any = ()
        if query:
            vector, limit = uow.embed_query(query), max(10, int(budget * _RELEVANT_A_TOKEN))
            indexes = uow.search.indexes(self._context, query, vector, self._readable, 2 * limit)
            relevant = rank(indexes, query, vector, self._lookup, limit, uow.multilingual)
            if request.history:
                history = search_history(uow, self._context, query, vector, request.as_of)
        known = set(request.known)
        always, relevant = (
            [m for m in found if f"{m.id}@{m.version}" not in known] for found in (always, relevant)
        )
        core = [memory for memory in always if memory.tier is Tier.CORE]
        skills = [memory for memory in always if memory.tier is not Tier.CORE]
        block = build_block(
            core, relevant, skills, history, request.runtime, budget, [] if query else self._hidden()
        )
        uow.note(self._context.tenant, *(memory.id for memory in block.memories))
        found = bool(block.memories or block.history)
        return Recalled(
            memories=[self._shown(memory) for memory in block.memories],
            history=block.history,
            context=block.context,
            withheld=len(self._withheld),
            note=None if found else self._why_empty(bool(always or relevant)),
        )

    def _core_and_skills(self, limit: int, skills: bool) -> list[Memory]:
        wanted = (m for m in self._uow.memories.core(self._context) if skills or m.tier is Tier.CORE)
        return list(islice(filter(None, map(self._admit, wanted)), limit))

    def _hidden(self) -> list[str]:
        """Return the ids of the memories that were lately hidden at the person's request."""
        hidden = self._uow.memories.hidden(self._own) if self._own else ()
        return [memory.id for memory in hidden if self._now - memory.events[-1].at < _TOLD_OF_HIDDEN]

    def _lookup(self, id: str) -> Memory | None:
        memory = self._uow.memories.many([id]).get(id)
        return memory and self._admit(memory)

    def _readable(self, memory: Memory) -> bool:
        return self._holds(memory) and may(self._uow.caller, Right.RECALL, memory)

    def _admit(self, memory: Memory) -> Memory | None:
        wanted = self._request.category in (None, memory.category)
        if not (wanted and self._holds(memory) and memory.scope.covers(self._context)):
            return None
        if not may(self._uow.caller, Right.RECALL, memory):
            if allows(self._uow.caller, Right.RECALL, memory.scope):
                self._withheld.add(memory.id)
            return None
        if self._request.as_of:
            return as_it_was(self._uow.caller, memory, self._request.as_of)
        return with_open_conflicts(self._uow, memory)

    def _holds(self, memory: Memory) -> bool:
        as_of = self._request.as_of
        if memory.status is Status.UNVERIFIED:
            at = as_of or self._now
            unexpired = memory.ends_at is None or at < memory.ends_at
            return self._request.episodes and unexpired and said_by(memory.evidence[0]) <= at
        return (
            held_at(with_whole_timeline(self._uow, memory), as_of) if as_of else is_current(memory, self._now)
        )

    def _shown(self, memory: Memory) -> Memory:
        shown = as_seen_by(self._uow.caller, abridged(memory, every_voice=False))
        shown.events = []
        if not self._request.episodes:
            shown.evidence = [
                p.model_copy(update={"quote": ""}) if p.untrusted else p for p in shown.evidence
            ]
        if shown.episode and not self._request.episodes:
            shown.episode = shown.episode.model_copy(update={"account": ""})
        if shown.skill and shown.skill.steps:
            shown.text, shown.skill = shown.skill.description, shown.skill.model_copy(update={"steps": []})
        return shown

    def _why_empty(self, too_long: bool) -> str:
        if too_long:
            return "The budget is too small to hold a memory."
        if self._withheld:
            return f"{len(self._withheld)} matching memories lie above this key's sensitivity ceiling."
        context = self._context
        readable = list(filter(self._readable, self._uow.memories.samples(self._own))) if self._own else []
        projects = sorted({memory.scope.project for memory in readable if memory.scope.project})
        if projects and context.project not in projects:
            asked = (
                f"the project {context.project!r} matches none" if context.project else "no project was given"
            )
            return f"Nothing matched. This user has memories in the projects {projects[:10]}, and {asked}."
        if context.user and not readable:
            return f"User {context.user!r} has no active memories in tenant {context.tenant!r}."
        if not context.user:
            return "No shared memory is relevant, and no `user` was given whose own could be searched."
        return "No memory is relevant to this query."
