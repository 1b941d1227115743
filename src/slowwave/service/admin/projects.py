"""Moves what is stored under one project's name to another, after a rename or a new alias."""

from collections.abc import Collection

from pydantic import Field

from slowwave.records.access import Caller, Right, operator
from slowwave.records.base import Name, Record, Strict
from slowwave.records.enums import LEFT_OUT
from slowwave.records.scope import Scope
from slowwave.rules.access import allows, require
from slowwave.service.events import log_event
from slowwave.service.publish.reconcile import link_and_save, relations
from slowwave.service.server import Server, previewed
from slowwave.traces.projects import alias_of


class Renaming(Strict):
    project: Name
    formerly: list[Name] = Field(max_length=100)
    user: Name | None = None


class Moved(Record):
    memories: int = 0


def rename_project(server: Server, caller: Caller, renaming: Renaming) -> Moved:
    """Move a user's memories from a project's former names. Shared ones follow if nobody else uses that name."""
    user, aliases = renaming.user or caller.user, server.config.projects
    project, moved = aliases.get(renaming.project, renaming.project), Moved()
    with server.read() as uow:
        require(caller, Right.REPORT, Scope(tenant=caller.tenant, user=user))
        stored = uow.memories.projects(renaming.formerly)
    for old in set(renaming.formerly) - {project} if project != LEFT_OUT else ():
        users = {each for tenant, name, each in stored if (tenant, name) == (caller.tenant, old)}
        places = (Scope(tenant=caller.tenant, project=name) for name in (old, project))
        alone = users <= {user, None} and all(allows(caller, Right.WRITE, place) for place in places)
        if movable := users if alone else users & {user} - {None}:
            moved.memories += _move(server, caller, old, project, movable)
    return moved


def apply_aliases(server: Server) -> None:
    """Join what is stored under a name that has become an alias. It does nothing while the aliases stay the same."""
    if (aliases := server.config.projects) == server.applied_aliases:
        return
    with server.read() as uow:
        stored = uow.memories.projects()
    for tenant, old in {(tenant, name) for tenant, name, _ in stored}:
        if (project := alias_of(old, aliases)) not in (None, old, LEFT_OUT):
            users = {user for *place, user in stored if place == [tenant, old]}
            _move(server, operator(tenant), old, str(project), users)
    server.applied_aliases = aliases


@previewed
def _move(server: Server, caller: Caller, old: str, new: str, users: Collection[str | None]) -> int:
    """Move these users' memories and sessions. The newcomers are compared with what was there, as new ones are."""
    with server.write(caller, "project.move") as uow:
        partitions = [uow.ids.partition(caller.tenant, user) for user in users]
        moved = {memory.id: memory for memory in uow.memories.in_project(old, partitions)}
        for memory in moved.values():
            memory.scope, memory.version = (
                memory.scope.model_copy(update={"project": new}),
                memory.version + 1,
            )
            log_event(uow, memory, "moved", "to its project's new name")
            uow.memories.save(memory)
        for memory in moved.values():
            link_and_save(uow, memory, [pair for pair in relations(uow, memory) if pair[0].id not in moved])
        for partition in partitions:
            for transcript in uow.transcripts.in_partition(partition):
                places = (transcript.session, *(turn.place for turn in transcript.session.turns))
                for place in [place for place in places if place and place.project == old]:
                    place.project = new
                    uow.transcripts.save(transcript)
        return len(moved)
