"""Exports: what one user's agent may be told, as files. Guarantee 8 reaches the folders registered here."""

import os
import threading
from collections.abc import Collection
from pathlib import Path

from pydantic import Field, TypeAdapter

from slowwave.errors import Denied, Invalid, NotFound
from slowwave.exports.folder import MANIFEST, Rendered, Synced, sync, write_privately
from slowwave.exports.markdown import render
from slowwave.records.access import Caller, Principal, PrincipalKind, Right, operator
from slowwave.records.base import Name, Record, Strict, now
from slowwave.records.memory import Memory, Sensitivity
from slowwave.records.scope import FIELDS, Context, Level, Scope
from slowwave.rules.access import agents_told, allows, may, require
from slowwave.rules.timeline import is_current
from slowwave.service.links import with_open_conflicts
from slowwave.service.server import Server
from slowwave.service.tombstones import is_paused
from slowwave.store import UnitOfWork


class Selection(Context, Strict):
    sensitivity: Sensitivity = Sensitivity.INTERNAL
    """The ceiling. What the user told `agent` is exported whatever its level."""
    all_projects: bool = True
    """Without a `project`, include every project, labelled."""


class Folder(Strict):
    folder: str = Field(min_length=1, max_length=4096, pattern=r"^[^\x00]+$")


class ExportRequest(Folder):
    selection: Selection
    force: bool = False
    """Also replace exported files that a person has edited."""


class Managed(Record):
    folder: str
    tenant: Name
    selection: Selection


class Exports(Record):
    exports: list[Managed]


class Exported(Synced):
    memories: int = 0
    withheld: int = 0


class Refreshed(Record):
    folders: int
    written: int
    removed: int
    edited: int
    failed: int


_WRITING = threading.RLock()
"""Held from reading the record to writing a folder, so that an older state never replaces a newer one."""
_REGISTRY = TypeAdapter(list[Managed])


def rewrite_exports(server: Server, tenant: str | None = None, *, erased: str | None = None) -> list[Synced]:
    """Bring the managed exports of a tenant, or of all, in line with the record.

    Call it once the operation that forgot or erased has committed. The exports of the user `erased` are
    emptied and unregistered. A folder that cannot be written has an `error`, and the others are still done.
    """
    results = []
    for folder in _registered(server):
        with _WRITING:
            export = _registered(server).get(folder)
            if export and tenant in (None, export.tenant):
                results.append(_rewrite(server, export, gone=export.selection.user == erased))
    return results


def exports_of(server: Server, partitions: Collection[str]) -> list[Managed]:
    """Return the managed exports of these people's or tenants' partitions."""
    return [
        export
        for export in _registered(server).values()
        if any(
            server.ids.partition(export.tenant, user) in partitions for user in (export.selection.user, None)
        )
    ]


def render_export(server: Server, caller: Caller, selection: Selection) -> Rendered:
    """Return the files of an export, for a caller to write on its own machine."""
    with server.read(caller, "export") as uow:
        return _View(uow, selection).rendered()


def register(server: Server, caller: Caller, request: ExportRequest) -> Exported:
    """Export to a folder on the server's machine, and keep it up to date. Only the local operator may."""
    with _WRITING, server.read(caller, "export.register") as uow:
        folder = _local_folder(caller, request)
        rendered = _View(uow, request.selection).rendered()
        before = _registered(server)
        export = Managed(folder=str(folder), tenant=caller.tenant, selection=request.selection)
        _save(server, before | {export.folder: export})
        try:
            synced = sync(folder, rendered.files, force=request.force)
        except OSError as error:
            if not os.path.isfile(folder / MANIFEST):  # noqa: PTH113 (Path's can raise)
                _save(server, before)
            raise Invalid(f"Cannot export to {folder}: {error.strerror}.") from None
        return Exported(**dict(synced), memories=rendered.memories, withheld=rendered.withheld)


def unregister(server: Server, caller: Caller, request: Folder) -> Synced:
    """Remove what was exported to a folder, and stop managing it."""
    with _WRITING, server.read(caller, "export.unregister"):
        folder = _local_folder(caller, request)
        if (export := _registered(server).get(str(folder))) is None:
            raise NotFound(f"{folder} is no managed export.")
        return _rewrite(server, export, gone=True)


def list_exports(server: Server, caller: Caller) -> Exports:
    """List the managed exports of every tenant."""
    with server.read(caller, "export.list"):
        require(caller, Right.OPERATE)
        return Exports(exports=list(_registered(server).values()))


def refresh(server: Server, caller: Caller) -> Refreshed:
    """Rewrite every managed export. The answer holds counts only."""
    with server.read(caller, "export.refresh"):
        require(caller, Right.WORK)
    results = rewrite_exports(server)
    return Refreshed(
        folders=len(results),
        written=sum(len(result.written) for result in results),
        removed=sum(len(result.removed) for result in results),
        edited=sum(len(result.edited) for result in results),
        failed=sum(result.error is not None for result in results),
    )


def _rewrite(server: Server, export: Managed, *, gone: bool) -> Synced:
    """Update or empty one export. A deleted folder is not made again, but stays registered in case it returns."""
    folder, synced = Path(export.folder), Synced(folder=export.folder)
    try:
        if (folder / MANIFEST).exists():
            files = {} if gone else render_export(server, operator(export.tenant), export.selection).files
            synced = sync(folder, files)
        elif (folder / "MEMORY.md").exists():
            synced.error = f"{MANIFEST} is gone, so the exported files cannot be told from others."
    except (OSError, Invalid) as error:
        synced.error = str(error)
    if gone and synced.edited:
        synced.error = f"Lines that a person wrote remain in {', '.join(synced.edited)}."
    if gone:
        _save(server, {name: each for name, each in _registered(server).items() if name != export.folder})
    return synced


def _local_folder(caller: Caller, request: Folder) -> Path:
    if caller.key or caller.principal.kind is not PrincipalKind.OPERATOR:
        raise Denied("Only the local operator, who uses no key, can manage a folder on the server's machine.")
    if not Path(request.folder).is_absolute():
        raise Invalid("The folder must be an absolute path.")
    return Path(os.path.realpath(request.folder))


def _registered(server: Server) -> dict[str, Managed]:
    """Read the registry. It is a file beside the record, so that restoring a backup forgets no folder."""
    path = server.home.exports
    exports = _REGISTRY.validate_json(path.read_bytes()) if path.exists() else []
    return {export.folder: export for export in exports}


def _save(server: Server, exports: dict[str, Managed]) -> None:
    write_privately(server.home.exports, _REGISTRY.dump_json(list(exports.values())))


class _View:
    """The memories that a selection covers and its caller may recall."""

    def __init__(self, uow: UnitOfWork, selection: Selection) -> None:
        caller, fields = uow.caller, selection.model_dump(include=set(FIELDS))
        if not (user := selection.user or caller.user):
            raise Invalid("An export is for one person, so it needs a `user`.")
        project = uow.config.projects.get(selection.project or "", selection.project)
        fields |= {"user": user, "project": project, "agent": caller.agent or selection.agent}
        self._uow, self._selection, self._context = uow, selection, Scope(tenant=caller.tenant, **fields)
        require(caller, Right.RECALL, self._context)
        person = Principal(kind=PrincipalKind.USER, name=user)
        grants = uow.grants.held_by(person, caller.tenant)
        self._person = Caller(principal=person, tenant=caller.tenant, grants=grants)

    def rendered(self) -> Rendered:
        uow, context, at = self._uow, self._context, now()
        own, shared = uow.ids.partition_of(context), uow.ids.tenant(context.tenant)
        stored = (
            []
            if is_paused(uow, own)
            else [*uow.memories.in_partition(own), *uow.memories.in_partition(shared)]
        )
        covered = [memory for memory in stored if is_current(memory, at) and self._applies(memory)]
        told = [with_open_conflicts(uow, m) for m in covered if self._may_tell(m)]
        uow.note(context.tenant, *(memory.id for memory in told))
        withheld = len(covered) - len(told)
        return Rendered(files=render(told, withheld), memories=len(told), withheld=withheld)

    def _applies(self, memory: Memory) -> bool:
        """Return whether a memory belongs in the export: its scope is named, or the user spoke or has a grant there."""
        scope, context = memory.scope, self._context
        if not allows(self._uow.caller, Right.RECALL, scope):
            return False
        if scope.covers(context):
            return True
        if not self._selection.all_projects or any(
            getattr(scope, field) and getattr(context, field) not in (None, getattr(scope, field))
            for field in FIELDS
        ):
            return False
        spoke = any(piece.user == context.user for piece in memory.evidence)
        return spoke or scope.level is Level.PROJECT or allows(self._person, Right.RECALL, scope)

    def _may_tell(self, memory: Memory) -> bool:
        agent = self._context.agent
        heard = bool(agent and memory.scope.user) and agent in agents_told(memory)
        within = memory.clearance.rank <= self._selection.sensitivity.rank
        return (within or heard) and may(self._uow.caller, Right.RECALL, memory)
