"""Turns a candidate into a draft memory, or says why it is none.

`ground` ties it to stored lines. A model then checks its wording or, where there is none, `in_own_words`
puts the person's sentence in its place. `draft` makes the memory.
"""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time

from slowwave.records.candidate import MAX_TEXT, Candidate, Reason, Request
from slowwave.records.extraction import Answer
from slowwave.records.labels import Labels, Reach
from slowwave.records.memory import Basis, Episode, Evidence, Hold, Kind, Memory, Status, Tier
from slowwave.records.scope import DEFAULT_TENANT, Level, Scope
from slowwave.records.session import Author, Session, Turn
from slowwave.rules import source
from slowwave.rules.dialogue import Dialogue, with_replies
from slowwave.rules.evidence import Line, adds_detail, joined, locate
from slowwave.text import dates
from slowwave.text.labels import label
from slowwave.text.redaction import MARKER, redact
from slowwave.text.sentences import normalise

_MOST_CITED = 4 * MAX_TEXT
"""In characters."""


@dataclass(frozen=True)
class Statement:
    """A candidate, tied to the stored lines that it cites."""

    candidate: Candidate
    dialogue: Dialogue
    text: str
    lines: list[Line]
    own: list[Line]
    """The lines of the person whom it is about."""
    basis: Basis

    @property
    def exchanges(self) -> list[Turn]:
        """The person's cited turns, with the replies and calls that follow them."""
        turns = self.dialogue.turns
        return [turns[at] for at in with_replies(turns, {line.position for line in self.own})]

    def day_of(self, line: Line) -> date | None:
        said_at = self.dialogue.session.time_of(line.turn)
        return said_at.date() if said_at else None


def ground(candidate: Candidate, dialogue: Dialogue) -> Statement | Reason:
    """Find a candidate's lines in its stored session, and derive its basis from who wrote them."""
    lines = _malformed(candidate) or _cited(candidate, dialogue)
    if isinstance(lines, Reason):
        return lines
    text = " ".join(candidate.text.split())
    own = _of_one_speaker(text, [line for line in lines if line.author is Author.HUMAN])
    if own and dialogue.is_bystander(own[0].turn):
        return Reason.OTHER_SPEAKER
    if candidate.kind in (Kind.FACT, Kind.PREFERENCE) or candidate.request:
        if not own:
            return Reason.NOT_HUMAN
        lines = [line for line in lines if line.author is Author.HUMAN or source.is_answered(line, own)]
    if sum(len(line.text) for line in lines) > _MOST_CITED:
        return Reason.TOO_LONG
    if candidate.request is not Request.OFF_THE_RECORD and adds_detail(text, lines, dialogue):
        return Reason.ADDS_DETAIL
    return Statement(candidate, dialogue, text, lines, own, source.basis_of(text, lines))


def in_own_words(statement: Statement) -> Statement | Reason:
    """Replace a statement's text with the person's cited sentences, where no model checks it (guarantee 1)."""
    own, text = statement.own, statement.text
    if not own:
        return Reason.NOT_HUMAN
    if not (statement.candidate.request and normalise(text) in normalise(joined(own))):
        text = joined(own)
    return replace(statement, text=text, lines=own, basis=Basis.SAID)


def draft(statement: Statement, check: Answer | None) -> Memory | Reason:
    """Build the `Memory` for a statement, with no id yet. `check` is the model's, or None for a person's own words."""
    candidate, dialogue, text = statement.candidate, statement.dialogue, statement.text
    if check and not check.confirmed:
        return Reason.NOT_CONFIRMED
    if MARKER.search(text):
        return Reason.SECRET
    if len(text) > MAX_TEXT:
        return Reason.TOO_LONG
    [labels] = label([text])
    reach = Reach.HERE if candidate.kind is Kind.EPISODE else candidate.reach or labels.reach
    said_in = dialogue.session.as_at((statement.own or statement.lines)[-1].turn)
    if (scope := scope_for(candidate.scope, reach, said_in)) is None:
        return Reason.NO_SUCH_SCOPE
    memory = Memory(
        kind=candidate.kind,
        text=text,
        status=Status.TENTATIVE if candidate.tentative else Status.ACTIVE,
        scope=scope,
        evidence=evidence_of(statement, private=scope.user is not None),
        tier=Tier.CORE if candidate.standing and candidate.kind is Kind.PREFERENCE else Tier.ARCHIVAL,
        speaker=dialogue.guest(statement.own[0].turn) if statement.own else None,
        category=candidate.category,
        session_team=dialogue.session.team,
        about_person=reach is not Reach.HERE,
        pin=candidate.pin,
    )
    _date(memory, statement, labels)
    untrusted = check and _is_untrusted(statement, personal=memory.about_person)
    if candidate.kind is Kind.EPISODE:
        memory.episode = _episode(statement.lines)
        if untrusted or not (check and _is_borne_out(statement, check)):
            memory.status = Status.UNVERIFIED
    elif untrusted and candidate.kind is not Kind.PROCEDURE:  # A procedure waits in any case.
        memory.held = Hold.UNTRUSTED_TEXT
    return memory


def scope_for(level: Level, reach: Reach, session: Session) -> Scope | None:
    """Return a memory's scope. The candidate chooses level and reach, and the session the values (guarantee 3)."""
    fields = {
        Reach.HERE: ["user", "project", "case", "workspace"],
        Reach.PERSON: ["user", "case", "workspace"],
        Reach.TRAIT: ["user"],
    }[reach]
    if level is Level.ORGANIZATION:
        fields = []
    elif not getattr(session, level.value):
        return None
    elif level is not Level.USER:
        fields = [level.value]
    return Scope(tenant=session.tenant or DEFAULT_TENANT, **{name: getattr(session, name) for name in fields})


def _malformed(candidate: Candidate) -> Reason | None:
    if len(candidate.text) > MAX_TEXT or any(len(one.quote) > 10 * MAX_TEXT for one in candidate.evidence):
        return Reason.TOO_LONG
    if not candidate.text.strip():
        return Reason.MALFORMED
    if not any(citation.quote.strip() for citation in candidate.evidence):
        return Reason.NO_EVIDENCE
    return Reason.SECRET if redact(candidate.text) != candidate.text else None


def _cited(candidate: Candidate, dialogue: Dialogue) -> list[Line] | Reason:
    """Return the cited lines in order. One quote that is not in the session spoils them all."""
    located = [locate(citation, dialogue) for citation in candidate.evidence]
    refusals = [result for result in located if isinstance(result, Reason)]
    if Reason.QUOTE_NOT_FOUND in refusals:
        return Reason.QUOTE_NOT_FOUND
    lines = {line[:2]: line for result in located if not isinstance(result, Reason) for line in result}
    if refusals and not any(line.author is Author.HUMAN for line in lines.values()):
        return refusals[0]
    return [lines[place] for place in sorted(lines)]


def _of_one_speaker(text: str, lines: list[Line]) -> list[Line]:
    """Return the lines of the cited person whom the text names first, or else of the one who spoke last."""
    named = sorted({name for line in lines if (name := line.turn.name) and name in text}, key=text.index)
    return [line for line in lines if line.turn.name == (named[0] if named else lines[-1].turn.name)]


def evidence_of(statement: Statement, *, private: bool) -> list[Evidence]:
    session = statement.dialogue.session
    return [
        Evidence(
            user=session.user,
            session=session.id,
            turn=line.turn.id,
            span=None if line.author is Author.TOOL else (line.sentence.start, line.sentence.end),
            quote=line.text,
            question=statement.basis is not Basis.OBSERVED and line not in statement.own,
            author=line.author,
            basis=statement.basis,
            untrusted=source.is_untrusted(line, statement.dialogue),
            private=private,
            wording=statement.text,
            agent=session.agent,
            said_at=session.time_of(line.turn),
            position=line.position,
            pin=statement.candidate.pin,
        )
        for line in statement.lines
    ]


def _date(memory: Memory, statement: Statement, labels: Labels) -> None:
    """Set the day that it speaks of and, if it says that it ends, its end."""
    candidate, session = statement.candidate, statement.dialogue.session
    said = [(line.text, session.time_of(line.turn)) for line in statement.own]
    memory.event_date = next(filter(None, (dates.event_date(*one) for one in said)), None)
    if candidate.until is None and labels.ends and len(said) == 1:
        memory.expires_at = dates.end_of(*said[0])
    elif candidate.until is not None and candidate.until != "never" and 1 < candidate.until.year < 9999:
        memory.expires_at = datetime.combine(candidate.until, time.max, UTC)


def _is_untrusted(statement: Statement, *, personal: bool) -> bool:
    """Return whether a confirmed statement may still come from text that is not the person's.

    Only what is said of the person can be put down to an unmarked paste: "Change this: ..." opens many a decision.
    """
    candidate, dialogue = statement.candidate, statement.dialogue
    if candidate.untrusted or source.takes_untrusted_text(statement.text, statement.lines, dialogue):
        return True
    personal = personal or candidate.kind is Kind.PREFERENCE
    return personal and all(source.seems_handed_over(line, dialogue) for line in statement.own)


def _episode(lines: list[Line]) -> Episode:
    tools = dict.fromkeys(line.turn.name for line in lines if line.author is Author.TOOL and line.turn.name)
    return Episode(tools=list(tools), turns=[lines[0].turn.id, lines[-1].turn.id])


def _is_borne_out(statement: Statement, check: Answer) -> bool:
    """Return whether the person or a successful call bears an episode out, and not only the assistant's word."""
    if statement.basis is not Basis.OBSERVED:
        return True
    calls = [line for line in statement.lines if line.author is Author.TOOL and not line.turn.failed]
    trusted = [*statement.own, *calls]
    return bool(calls) and not check.hearsay and not adds_detail(statement.text, trusted, statement.dialogue)
