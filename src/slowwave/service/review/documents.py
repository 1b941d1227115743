"""Canonical knowledge as its documents, each from its first passage."""

from collections import defaultdict
from typing import Annotated

from pydantic import Field

from slowwave.records.access import Caller
from slowwave.records.base import Record, Strict
from slowwave.records.memory import Memory, Status
from slowwave.rules.access import may_read, require_list_access
from slowwave.service.recall.browse import Search
from slowwave.service.server import Server
from slowwave.service.views import shown
from slowwave.store import MemoryFilter


class DocumentQuery(Strict):
    search: Search = None
    document: str | None = None
    """A document's `id`, to get it alone."""
    passages: Annotated[int, Field(ge=1, le=100_000)] = 1000
    """How many of each document."""


class StoredDocument(Record):
    id: str
    total: int
    passages: list[Memory]


class Documents(Record):
    documents: list[StoredDocument]


def list_documents(server: Server, caller: Caller, query: DocumentQuery) -> Documents:
    """List the canonical passages in use, by document and in the document's own order."""
    with server.read(caller, "knowledge.list") as uow:
        require_list_access(caller)
        wanted = MemoryFilter(caller, Status.ACTIVE, only="canonical", search=query.search)
        stored = [m for _, m in uow.memories.page(wanted, "newest", 100_000) if may_read(caller, m)]
        by_id = defaultdict(list)
        for memory in sorted(stored, key=lambda m: (m.document or "", m.evidence[0].position, m.recorded_at)):
            by_id[uow.ids.digest("document", memory.document, memory.origin, str(memory.scope))].append(
                memory
            )
        documents = [
            StoredDocument(id=id, total=len(own), passages=[shown(caller, m) for m in own[: query.passages]])
            for id, own in by_id.items()
            if query.document in (None, id)
        ]
        uow.note(caller.tenant, *(memory.id for document in documents for memory in document.passages))
        return Documents(documents=documents)
