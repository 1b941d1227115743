"""Where a person's last sessions in a project left off, from their own words and the names of the calls made."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import islice

from slowwave.extract.lines import looks_up
from slowwave.records.access import Right
from slowwave.records.base import now
from slowwave.records.memory import Status
from slowwave.records.scope import Scope
from slowwave.records.session import Author, Session, Turn
from slowwave.rules.access import may, may_quote
from slowwave.rules.dialogue import Dialogue, with_replies
from slowwave.rules.timeline import has_expired
from slowwave.service.recall.history import may_read_words
from slowwave.store import UnitOfWork
from slowwave.text.cues import requested
from slowwave.text.labels import label

_SESSIONS, _LOOKED_AT = 3, 6
_SENTENCES, _FILES, _WIDTH = 3, 3, 110
"""How many sentences are tried from each end of a session, how many files are named, and how much is quoted."""
_FILE = re.compile(r"(?:(?:path|file|filename)=|File: )\S*?([\w.-]{1,40})(?:[ ;]|$)", re.IGNORECASE)
_COMMAND = re.compile(r"(?:^|&& |; )((?:[\w.:/][\w.:/-]{0,29}(?: |$)){1,3})")


def recent_sessions(
    uow: UnitOfWork, context: Scope, start: datetime | None = None, end: datetime | None = None
) -> list[str]:
    """Return a line for each of the user's last sessions in this context, newest first."""
    oldest = now() - timedelta(days=uow.config.retention_of(context.tenant).session_days)
    until = end or now() + timedelta(days=1)
    ids = uow.transcripts.latest(uow.ids.partition_of(context), context.project, until, _LOOKED_AT)
    states = uow.sessions.many(ids)

    def lines() -> Iterator[str]:
        for state in (states[id] for id in ids if id in states and states[id].received_at > oldest):
            ended, transcript = state.ended_at or state.received_at, uow.transcripts.get(state.id)
            if transcript is None or (start and ended < start):
                continue
            place = transcript.session.scope.model_copy(update={"agent": None, "team": None})
            if place.covers(context) and (parts := _Summary(uow, transcript.session).parts(state.scrubbed)):
                uow.note(context.tenant, state.id)
                yield f"- {ended.date()}: {'; '.join(parts)}"

    return list(islice(lines(), _SESSIONS))


class _Summary:
    """What the caller may be told of one session. It holds no tool's result and nothing that the assistant said."""

    def __init__(self, uow: UnitOfWork, session: Session) -> None:
        self._dialogue, self._may_read = Dialogue(session), partial(may_read_words, uow.caller, session.scope)
        self._cited: list[str] = []
        closed = {at for at, turn in enumerate(self._dialogue.turns) if self._is_apart(turn)}
        for memory in uow.memories.citing(session.scope.tenant, str(session.user), session.id):
            pieces = [p for p in memory.evidence if (p.user, p.session) == (session.user, session.id)]
            self._cited += [piece.quote for piece in pieces if piece.author is Author.HUMAN]
            readable = may(uow.caller, Right.RECALL, memory) and all(
                may_quote(uow.caller, memory, p) for p in pieces
            )
            if not readable or memory.status is Status.HIDDEN or has_expired(memory, now()):
                closed.update(self._dialogue.positions.get(piece.turn or "", -1) for piece in pieces)
        closed.update(with_replies(self._dialogue.turns, closed))
        self._open = {at: turn for at, turn in enumerate(self._dialogue.turns) if at not in closed}

    def parts(self, scrubbed: bool) -> list[str]:
        """Return the first and last request, and the calls, unless some of the session's words were forgotten."""
        human = [at for at, turn in self._open.items() if turn.author is Author.HUMAN]
        first, last = self._words(human), self._words(human[:0:-1])
        parts = [f'asked "{first}"'] if first else []
        if last and last != first:
            parts.append(f'last "{last}"')
        calls = [turn for turn in self._open.values() if turn.author is Author.TOOL and not looks_up(turn)]
        return parts + [part for part in _work([] if scrubbed else calls) if self._may_read(part)]

    def _is_apart(self, turn: Turn) -> bool:
        """Return whether a turn was said in another project or case, was blanked, or is somebody else's."""
        human = turn.author is Author.HUMAN
        return bool(turn.place or (human and (not turn.text.strip() or self._dialogue.guest(turn))))

    def _words(self, positions: Sequence[int]) -> str:
        """Return the first sentence that may be quoted. A rule or a lasting fact reaches an agent only as a memory."""
        said = (sentence.text for at in positions for sentence in self._dialogue.lines(at))
        for text in islice(said, _SENTENCES):
            if requested(text) or any(text in quote or quote in text for quote in self._cited if quote):
                continue
            [labels] = label([text])
            if labels.readable and not (labels.instruction or labels.permission) and self._may_read(text):
                line = " ".join(text.replace('"', "'").split())
                return line if len(line) <= _WIDTH else f"{textwrap.wrap(line, _WIDTH)[0]}…"
        return ""


def _work(calls: Sequence[Turn]) -> list[str]:
    """Name the last files that were changed and the last call. Other arguments are the assistant's words."""
    edits = {at: _FILE.findall(call.arguments or "") for at, call in enumerate(calls)}
    edits = {at: names for at, names in edits.items() if names and not _command(calls[at])}
    files = list({name: 0 for at in reversed(edits) if not calls[at].failed for name in edits[at]})
    more = ", …" if len(files) > _FILES else ""
    parts = [f"changed {', '.join(files[:_FILES])}{more}"] if files else []
    last = next((call for at, call in reversed(list(enumerate(calls))) if at not in edits), None)
    if last and (name := _command(last) or last.name):
        parts.append(f"last call `{name[:60]}` {'failed' if last.failed else 'ran'}")
    return parts


def _command(call: Turn) -> str:
    """Return the first words of the last command before any quoted text, or nothing if the call ran none."""
    unquoted = re.split(r"[\"'`<…]", call.arguments or "")[0]
    commands = [] if "File: " in unquoted else _COMMAND.findall(unquoted)
    return str(commands[-1]).strip() if commands else ""
