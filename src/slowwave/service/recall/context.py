"""The read path. Search finds candidates; the record decides what is current and who may see it."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import islice
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from slowwave.errors import Invalid
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict, Time, now
from slowwave.records.enums import LEFT_OUT
from slowwave.records.memory import Memory, Status, Tier
from slowwave.records.metadata import BoundedMetadata, tags
from slowwave.records.scope import FIELDS, Context, Scope
from slowwave.rules.access import allows, as_seen_by, may, require
from slowwave.rules.merging import abridged
from slowwave.rules.timeline import PUBLISHED, held_at, is_current, last_said, said_by
from slowwave.search.block import build_block
from slowwave.search.memory_index import MemoryIndex
from slowwave.search.passages import Passage
from slowwave.search.questions import Survey, survey_in
from slowwave.search.ranking import Lookup, nearest_first, rank
from slowwave.service.links import with_open_conflicts, with_whole_timeline
from slowwave.service.recall.history import search_history
from slowwave.service.recall.recent import recent_sessions
from slowwave.service.server import Server
from slowwave.service.tombstones import is_paused
from slowwave.service.views import as_it_was
from slowwave.store import UnitOfWork
from slowwave.text.embedding import Vectors
from slowwave.text.redaction import redact

DEFAULT_BUDGET = 1000
MAX_QUERY = 2000
"""Of a longer query, such as a whole prompt, the first and last half of this many characters are searched."""
_RELEVANT_A_TOKEN = 1 / 50
_MOST_LISTED = 300
"""How many core memories, or memories of an overview or a period, are read and counted."""
_WELL_INFORMED = 60
"""Once a conversation has this many memories, it gets only core and relevant ones."""
_TOLD_OF_HIDDEN = timedelta(days=3)


def _end_of_day(value: Any) -> Any:
    is_day = isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value)
    return f"{value}T23:59:59.999999Z" if is_day else value


class RecallRequest(Context, Strict):
    query: str = ""
    """Without one, the answer is an opening context: core memories, skills, and what is known of the project."""
    tenant: Name | None = None
    as_of: Annotated[Time | None, BeforeValidator(_end_of_day)] = None
    """What held then. A date alone means the end of that day, in UTC."""
    since: Time | None = None
    """Only what was said from then on. A date alone means the start of that day, in UTC."""
    budget: Annotated[int | None, Field(ge=0, le=200_000)] = None
    history: bool | None = False
    episodes: bool = False
    """Include unverified episodes, labelled."""
    category: Name | None = None
    """Only memories of this category."""
    metadata: BoundedMetadata | None = None
    """Only memories whose metadata has all these pairs. Without a query, they are listed, newest first."""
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
    omitted: int = 0
    """How many core memories, or memories of an overview or a period, did not fit the budget."""
    note: str | None = None
    """Why nothing was found."""


def recall(server: Server, caller: Caller, request: RecallRequest) -> Recalled:
    """Return the memories for a query, and the block that holds them within a token budget."""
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
        search = _Search(uow, context, request)
        recalled = search.answer(query)
    if request.as_of is None and not request.preview:
        server.used.update(
            {memory.id for memory in recalled.memories if _use_is_news(memory)} - search.unasked
        )
    return recalled


def _use_is_news(memory: Memory) -> bool:
    return memory.stale or memory.used_at is None or (now() - memory.used_at).days > 0


def _context(server: Server, caller: Caller, request: RecallRequest) -> Scope:
    fields = {field: getattr(request, field) for field in FIELDS}
    fields["user"], fields["agent"] = request.user or caller.user, caller.agent or request.agent
    fields["project"] = server.config.projects.get(request.project or "", request.project)
    if request.history and not fields["user"]:
        raise Invalid("History is one person's own words, so it needs a `user`.")
    if request.since and request.as_of and request.since > request.as_of:
        raise Invalid("`since` lies after `as_of`, so no time is left between them.")
    return Scope(tenant=request.tenant or caller.tenant, **fields)


def _said_between(memory: Memory, start: datetime | None, end: datetime | None) -> bool:
    if start is None:
        return True
    return any(start <= at and (end is None or at < end) for at in map(said_by, memory.statements))


def _hits_first(hits: list[Memory], listed: list[Memory], survey: Survey) -> list[Memory]:
    """Return a listing, led by the memories of its period that match the question's words."""
    leading = [hit for hit in hits if _said_between(hit, survey.start, survey.end)]
    return list({memory.id: memory for memory in (*leading, *listed)}.values())


class _Search:
    def __init__(self, uow: UnitOfWork, context: Scope, request: RecallRequest) -> None:
        self._uow, self._context, self._request, self._now = uow, context, request, now()
        self._own = uow.ids.partition_of(context) if context.user else None
        self._withheld: set[str] = set()
        self.unasked: set[str] = set()
        """The memories that only filled spare room, which does not keep them from going stale."""
        self._known = set(request.known)
        self._tags = tags(request.metadata) if request.metadata else []
        self._statuses = {
            Status.UNVERIFIED,
            *((*PUBLISHED, Status.RETIRED) if request.as_of else [Status.ACTIVE]),
        }

    def answer(self, query: str) -> Recalled:
        uow, request, context = self._uow, self._request, self._context
        budget = DEFAULT_BUDGET if request.budget is None else request.budget
        survey = self._survey(query)
        always = self._admitted(m for m in uow.memories.core(context, self._statuses) if self._is_new(m))
        core = [memory for memory in always if memory.tier is Tier.CORE or self._known or not query]
        relevant, spare = self._listed(survey) if survey else [], self._spare(query)
        history: Iterable[Passage] = ()
        if query:
            vector, limit = uow.embed_query(query), max(10, int(budget * _RELEVANT_A_TOKEN))
            limit += min(len(self._known), limit)  # Some of the hits will be known.
            indexes, lookup = self._searched(query, vector, 2 * limit)
            hits = rank(indexes, query, vector, lookup, limit, uow.multilingual)
            relevant = _hits_first(hits, relevant, survey) if survey else list(filter(self._is_new, hits))
            if self._known:  # The best supported came with the opening context.
                core, spare = nearest_first(indexes, vector, core), nearest_first(indexes, vector, spare)
            if request.history:
                history = filter(self._in_time, search_history(uow, context, query, vector, request.as_of))
        self.unasked = {memory.id for memory in spare} - {memory.id for memory in relevant}
        block = build_block(
            core,
            relevant,
            history,
            request.runtime,
            budget,
            [] if query else self._hidden(),
            recent=self._recent(query, survey),
            spare=spare,
            listing=survey is not None,
        )
        uow.note(context.tenant, *(memory.id for memory in block.memories))
        found = bool(block.memories or block.history or block.recent)
        by_time = bool(request.since or (survey and survey.start))
        return Recalled(
            memories=[self._shown(memory) for memory in block.memories],
            history=block.history,
            context=block.context,
            withheld=len(self._withheld),
            omitted=block.omitted,
            note=None if found else self._why_empty(bool(core or relevant), by_time),
        )

    def _searched(self, query: str, vector: Vectors, enough: int) -> tuple[list[MemoryIndex], Lookup]:
        """Return the indexes to rank, and the lookup that admits their memories."""
        if not self._tags:
            return self._uow.search.indexes(
                self._context, query, vector, self._readable, enough
            ), self._lookup
        indexes, ids = self._uow.search.tagged(self._context, self._tags)
        return indexes, lambda id: self._lookup(id) if id in ids else None

    def _survey(self, query: str) -> Survey | None:
        """Return the listing that is asked for, if any. "Yesterday" is a day of the server's clock."""
        request = self._request
        if not query:
            return Survey(True, request.since) if request.since or self._tags else None
        return survey_in(query, request.as_of or self._now.astimezone())

    def _listed(self, survey: Survey) -> list[Memory]:
        """Return a period's memories, newest first, or else all: the person's own and the best supported first."""
        context, end = self._context, survey.end or self._request.as_of or self._now + timedelta(days=1)
        found = {
            memory.id: memory
            for scope in {context, context.model_copy(update={"project": None})}
            for memory in self._uow.memories.latest(scope, self._statuses, end, _MOST_LISTED, self._tags)
            if _said_between(memory, survey.start, survey.end)
        }
        ordered = sorted(found.values(), key=last_said, reverse=True)
        if not survey.by_time:
            ordered.sort(key=lambda m: (m.scope.user is None, m.scope.project is not None, -m.support))
        return self._admitted(ordered)

    def _spare(self, query: str) -> list[Memory]:
        """Return the project's other memories, for the room that is left early in a conversation."""
        if not self._context.project or (query and not 0 < len(self._known) < _WELL_INFORMED):
            return []
        found = self._uow.memories.of_project(self._context, _WELL_INFORMED)
        return self._admitted(memory for memory in found if self._is_new(memory) and not memory.stale)

    def _recent(self, query: str, survey: Survey | None) -> list[str]:
        request = self._request
        if not self._own or request.as_of or request.category or self._tags:
            return []
        if survey and survey.by_time:
            start = max(filter(None, (survey.start, request.since)), default=None)
            return recent_sessions(self._uow, self._context, start, survey.end)
        opening = self._context.project and not (query or self._known)
        return recent_sessions(self._uow, self._context) if opening else []

    def _admitted(self, memories: Iterable[Memory]) -> list[Memory]:
        return list(islice(filter(None, map(self._admit, memories)), _MOST_LISTED))

    def _is_new(self, memory: Memory) -> bool:
        return f"{memory.id}@{memory.version}" not in self._known

    def _in_time(self, passage: Passage) -> bool:
        since = self._request.since
        return since is None or (passage.said_at is not None and passage.said_at >= since)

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
        wanted = wanted and not (self._tags and set(self._tags).difference(tags(memory.metadata)))
        wanted = wanted and _said_between(memory, self._request.since, None)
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
        return shown

    def _why_empty(self, too_long: bool, by_time: bool) -> str:
        if too_long:
            return "The budget is too small to hold a memory."
        if self._withheld:
            return f"{len(self._withheld)} matching memories lie above this key's sensitivity ceiling."
        if self._tags:
            return "No relevant memory has this metadata. One that belongs to a case or project needs that named."
        if by_time:
            return "No memory was said in that time."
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
