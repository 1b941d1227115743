"""Guarantee 3: a session's context comes from its source's mapping, its trace or the command line."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from slowwave.records.scope import FIELDS
from slowwave.records.session import Author, Session
from slowwave.runtime.config import FromMetadata, Source
from slowwave.runtime.home import login_name
from slowwave.traces.formats.registry import is_personal
from slowwave.traces.projects import resolve_project


@dataclass(frozen=True)
class Origin:
    """A source, with what the command line says of sessions that do not say it themselves."""

    source: Source
    aliases: Mapping[str, str]
    configured: bool = True
    defaults: Mapping[str, str | None] = field(default_factory=dict)

    def mapped(self, sessions: Iterable[Session]) -> Iterator[Session]:
        return (self._placed(part) for session in sessions for part in self._parts(session))

    def _parts(self, session: Session) -> list[Session]:
        """Split a session by its mapped values, since traces of two tenants or users can share an id."""
        keys = [value.metadata for _, value in self.source if isinstance(value, FromMetadata)]
        if not (keys and session.turn_metadata):
            return [session]
        parts: dict[tuple[str | None, ...], Session] = {}
        for turn in session.turns:
            labels = session.turn_metadata.get(turn.id, {})
            if (values := tuple(map(labels.get, keys))) not in parts:
                parts[values] = session.model_copy(update={"turns": [], "metadata": labels})
            parts[values].turns.append(turn)
        return list(parts.values())

    def _placed(self, session: Session) -> Session:
        for turn in session.turns:
            if turn.scripted and self.source.trust_scripts:
                turn.author = Author.HUMAN
        values = {name: self._value(name, session) for name in ("tenant", *FIELDS)}
        if values["project"] and values["project"] != session.project:
            values["project"] = resolve_project(values["project"], self.aliases)
        if self.source.user is None and is_personal(session.format):
            values["user"] = values["user"] or login_name()
        if self.source.tenant and not values["tenant"]:
            values["user"] = None  # Its tenant is unknown, so it waits rather than joining the default one.
        return self._renamed(session.model_copy(update=values))

    def _value(self, name: str, session: Session) -> str | None:
        match getattr(self.source, name):
            case FromMetadata(metadata=key):
                return session.metadata.get(key, "")[:1024] or None
            case str(fixed):
                return fixed
        return getattr(session, name, None) or self.defaults.get(name)

    def _renamed(self, session: Session) -> Session:
        """Apply the mapped session id. Several traces can share it, so turn ids get their trace's as a prefix."""
        if (id := self._value("session", session)) and id != session.id:
            for turn in session.turns:
                turn.id = f"{session.id[:500]}/{turn.id[:500]}"
            session.id = id
        return session
