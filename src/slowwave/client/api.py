"""A method for each route that commands and harnesses call. Answers are the route's JSON.

The dictionaries here list what a request may hold. A field that is None is left out of it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack
from urllib.parse import quote

from slowwave.errors import Denied
from slowwave.records import Json as Json
from slowwave.records.enums import Kind, Level, Role, Sensitivity, Status, Tier
from slowwave.traces.known_folders import former_names

if TYPE_CHECKING:
    from slowwave.client.work import WorkApi

QueryParams = Mapping[str, Any] | None


class ContextFields(TypedDict, total=False):
    user: str | None
    project: str | None
    """A project's name. The Python client also takes the absolute path of a folder in it."""
    case: str | None
    agent: str | None
    team: str | None
    workspace: str | None


class RecallFields(ContextFields, total=False):
    budget: int | None
    as_of: str | None
    since: str | None
    history: bool
    episodes: bool
    runtime: str
    known: list[str]
    category: str | None
    metadata: Json | None
    """Only memories whose metadata has all these pairs."""


class RecordFields(ContextFields, total=False):
    scope: Level
    kind: Kind
    metadata: Json | None
    at: str | None
    sensitivity: Sensitivity | None
    expires_at: str | None
    replaces: str | None


class NoteFields(ContextFields, total=False):
    scope: Level
    kind: Kind | None
    tier: Tier | None
    sensitivity: Sensitivity | None
    expires_at: str | None
    suggested: bool


class DocumentFields(ContextFields, total=False):
    scope: Level
    name: str | None
    origin: str | None
    sensitivity: Sensitivity


class ExportFields(ContextFields, total=False):
    sensitivity: Sensitivity
    all_projects: bool


class EditFields(TypedDict, total=False):
    text: str | None
    tier: Tier | None
    sensitivity: Sensitivity | None
    expires_at: str | None


class DecisionFields(TypedDict, total=False):
    reason: str | None
    place: Json | None
    new_team: bool | None
    replaces: str | None
    tier: Tier | None
    sensitivity: Sensitivity | None


class ApprovalFields(DecisionFields, total=False):
    version: int | None
    text: str | None
    name: str | None


class MemoryQuery(TypedDict, total=False):
    user: str | None
    project: str | None
    kind: Kind | None
    category: str | None
    metadata: list[str] | None
    """Pairs, each as KEY=VALUE."""
    status: Status
    search: str | None
    only: Literal["stale", "skill", "canonical"] | None


class AuditFilter(TypedDict, total=False):
    actor: str | None
    memory: str | None
    user: str | None
    reads: bool
    since: str | None
    until: str | None
    before: int | None
    limit: int


class AccessFields(TypedDict, total=False):
    sensitivity: Sensitivity
    expires_at: str | None


Decision = Literal["approve", "reject", "defer", "reopen"]


class ServerApi(ABC):
    @abstractmethod
    def request(self, method: str, path: str, body: Any = None, query: QueryParams = None) -> Json:
        """Call any route. `body` is a record, or anything that JSON can hold."""

    def get(self, path: str, **query: Any) -> Json:
        return self.request("GET", path, None, query)

    def post(self, path: str, body: Any = None, **query: Any) -> Json:
        return self.request("POST", path, body, query)

    def pages(self, path: str, field: str, **query: Any) -> Iterator[Json]:
        """Yield the items of every page of a list."""
        page = self.get(path, **query)
        yield from page[field]
        while page["next"]:
            page = self.get(path, **query, after=page["next"])
            yield from page[field]

    def _submit(self, path: str, /, **fields: Any) -> Json:
        return self.post(path, given(**fields))

    def in_tenant(self, tenant: str) -> "ServerApi":
        """Return the same API, acting in another tenant."""
        return Forwarder(self.request, {"tenant": tenant})

    @property
    def work(self) -> "WorkApi":
        """The pipeline's routes, which take and return records."""
        from slowwave.client.work import WorkApi

        return WorkApi(self)

    # Sessions

    def post_session(self, session: Json) -> Json:
        return self.post("/sessions", session)

    def assign_sessions(self, sessions: Sequence[str], user: str) -> Json:
        return self._submit("/sessions/assign", sessions=sessions, user=user)

    def retry_sessions(self, sessions: Sequence[str] | None, user: str | None = None) -> Json:
        return self._submit("/sessions/retry", sessions=sessions, user=user)

    def forget_session(self, session: str, user: str | None) -> Json:
        return self._submit("/sessions/forget", session=session, user=user)

    def propose(self, candidates: Sequence[Any]) -> Json:
        return self._submit("/candidates", candidates=candidates)

    def rejections(self, user: str | None, limit: int) -> Json:
        return self.get("/rejections", user=user, limit=limit)

    # Memories

    def recall(self, query: str, **fields: Unpack[RecallFields]) -> Json:
        return self._submit("/recall", query=query, **fields)

    def lessons(self, command: str, error: str, known: list[str], **context: Unpack[ContextFields]) -> Json:
        return self._submit("/recall/lessons", command=command, error=error, known=known, **context)

    def follow_renames(self, project: str | None, user: str | None) -> None:
        """Bring along a user's memories from the names that a project had before on this machine."""
        if project and (formerly := former_names(project)):
            with suppress(Denied):  # A reviewer's key moves nothing.
                self._submit("/projects/rename", project=project, formerly=formerly[:100], user=user)

    def memories(self, page_size: int = 1000, **filters: Unpack[MemoryQuery]) -> Iterator[Json]:
        return self.pages("/memories", "memories", limit=page_size, **filters)

    def memory(self, id: str) -> Json:
        return self.get(f"/memories/{segment(id)}")

    def why(self, id: str) -> Json:
        return self.get(f"/memories/{segment(id)}/why")

    def remember(self, text: str, **fields: Unpack[NoteFields]) -> Json:
        return self._submit("/memories", text=text, **fields)

    def record(self, text: str, **fields: Unpack[RecordFields]) -> Json:
        return self._submit("/records", text=text, **fields)

    def remember_typed(
        self, text: str, rule_project: str | None = None, **fields: Unpack[NoteFields]
    ) -> Json:
        return self._submit("/memories/typed", text=text, rule_project=rule_project, **fields)

    def edit(self, id: str, *, never_expires: bool = False, **fields: Unpack[EditFields]) -> Json:
        change = given(**fields) | ({"expires_at": None} if never_expires else {})
        return self.request("PATCH", f"/memories/{segment(id)}", change)

    def confirm(self, id: str) -> Json:
        return self.post(f"/memories/{segment(id)}/confirm")

    def retire(self, id: str, reason: str | None) -> Json:
        return self._submit(f"/memories/{segment(id)}/retire", reason=reason)

    def settle(self, id: str, other: str, *, keep_both: bool) -> Json:
        return self._submit(f"/memories/{segment(id)}/settle", other=other, keep_both=keep_both)

    def forget(self, id: str) -> Json:
        return self.request("DELETE", f"/memories/{segment(id)}")

    def pause(self, user: str | None) -> Json:
        return self._submit("/pause", user=user)

    def resume(self, user: str | None) -> Json:
        return self._submit("/resume", user=user)

    # Exports

    def exports(self) -> Json:
        return self.get("/exports")

    def register_export(self, folder: str, selection: ExportFields, *, force: bool) -> Json:
        return self._submit("/exports", folder=folder, selection=given(**selection), force=force)

    def unregister_export(self, folder: str) -> Json:
        return self._submit("/exports/unregister", folder=folder)

    def render_export(self, **selection: Unpack[ExportFields]) -> Json:
        return self._submit("/exports/render", **selection)

    def refresh_exports(self) -> Json:
        return self.post("/exports/refresh")

    # Review

    def proposals(self) -> Iterator[Json]:
        return self.pages("/proposals", "proposals")

    def proposal_groups(
        self, status: str, *, customers: bool, search: str | None, rivals: bool = True
    ) -> Iterator[list[Json]]:
        query: Json = {"status": status, "customers": customers, "search": search, "start": 0, "limit": 1000}
        while query["start"] is not None:
            page = self.get("/proposals/groups", rivals=rivals, **query)
            yield from page["groups"]
            query["start"] = page["next"]

    def count_proposals(self, user: str | None) -> Json:
        return self.get("/proposals/count", user=user)

    def proposal(self, id: str) -> Json:
        return self.get(f"/proposals/{segment(id)}")

    def approve(self, id: str, **fields: Unpack[ApprovalFields]) -> Json:
        return self._submit(f"/proposals/{segment(id)}/approve", **fields)

    def decide(self, action: Decision, proposals: Sequence[Json], **fields: Unpack[DecisionFields]) -> Json:
        return self._submit("/proposals/decide", action=action, proposals=proposals, **fields)

    def move(self, id: str, **fields: Unpack[ApprovalFields]) -> Json:
        return self._submit(f"/memories/{segment(id)}/move", **fields)

    def rename_skill(self, id: str, name: str) -> Json:
        return self._submit(f"/skills/{segment(id)}/name", name=name)

    def skill(self, id: str) -> Json:
        return self.get(f"/skills/{segment(id)}")

    def roll_back_skill(self, id: str, *, to: int | None, reason: str | None, version: int | None) -> Json:
        return self._submit(f"/skills/{segment(id)}/rollback", to=to, reason=reason, version=version)

    def set_skill_owner(self, id: str, name: str) -> Json:
        return self._submit(f"/skills/{segment(id)}/owner", owner=name)

    def write_knowledge(self, text: str, **fields: Unpack[DocumentFields]) -> Json:
        return self._submit("/knowledge", text=text, **fields)

    def documents(self, search: str | None) -> Json:
        return self.get("/knowledge", search=search, passages=100_000)

    def conflicts(self, limit: int, start: int = 0) -> Json:
        return self.get("/conflicts", limit=limit, start=start)

    def run_reports(self, days: int) -> Json:
        return self.get("/nights", days=days)

    def run_results(self, id: str, start: int) -> Json:
        return self.get(f"/runs/{segment(id)}", start=start)

    def sign_in_link(self) -> Json:
        return self.post("/review/link")

    # Lifecycle

    def erase(self, user: str | None, *, whole_tenant: bool = False, dry_run: bool = False) -> Json:
        return self._submit("/erase", user=user, whole_tenant=whole_tenant, dry_run=dry_run)

    def export_data(self, user: str | None) -> Json:
        return self.get("/data", user=user)

    def import_data(self, memories: Sequence[Json], user: str | None) -> Json:
        return self._submit("/data", memories=memories, user=user)

    def import_external(self, memories: Sequence[Json]) -> Json:
        return self._submit("/imports", memories=memories)

    def maintain(self) -> Json:
        return self.post("/maintenance")

    def backup(self, path: str | None) -> Json:
        return self._submit("/backup", path=path)

    def restore(self, path: str) -> Json:
        return self._submit("/restore", path=path)

    def pending_replay(self) -> Json:
        return self.get("/replay")

    def apply_replay(self) -> Json:
        return self.post("/replay/apply")

    def discard_replay(self) -> Json:
        return self.request("DELETE", "/replay")

    # Administration

    def status(self) -> Json:
        return self.get("/status")

    def tenants(self) -> Json:
        return self.get("/tenants")

    def users(self, search: str | None) -> Iterator[Json]:
        return self.pages("/users", "users", search=search, limit=1000)

    def keys(self) -> Json:
        return self.get("/keys")

    def create_key(self, kind: str, name: str, **fields: Unpack[AccessFields]) -> Json:
        return self._submit("/keys", principal={"kind": kind, "name": name}, **fields)

    def revoke_key(self, id: str) -> Json:
        return self.request("DELETE", f"/keys/{segment(id)}")

    def grants(self) -> Json:
        return self.get("/grants")

    def create_grant(
        self,
        kind: str,
        name: str,
        role: Role,
        scope: ContextFields,
        private: bool,
        **fields: Unpack[AccessFields],
    ) -> Json:
        principal = {"kind": kind, "name": name}
        return self._submit("/grants", principal=principal, role=role, scope=scope, private=private, **fields)

    def revoke_grant(self, id: str) -> Json:
        return self.request("DELETE", f"/grants/{segment(id)}")

    def audit_entries(self, **filters: Unpack[AuditFilter]) -> Json:
        return self.get("/audit", **filters)

    def verify_audit(self, head: str | None = None) -> Json:
        return self.get("/audit/verify", head=head)


class Forwarder(ServerApi):
    """Hands each request to `send`, with `fixed` added to its query."""

    def __init__(self, send: Callable[[str, str, Any, QueryParams], Json], fixed: QueryParams = None) -> None:
        self._send, self._fixed = send, fixed or {}

    def request(self, method: str, path: str, body: Any = None, query: QueryParams = None) -> Json:
        return self._send(method, path, body, {**(query or {}), **self._fixed})


def given(**fields: Any) -> Json:
    """Return the fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


def segment(id: str) -> str:
    """Quote an id as one segment of a path."""
    return quote(id, safe="", errors="replace").replace("%2F", "%252F").replace(".", "%2E") or "-"
