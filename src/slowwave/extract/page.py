"""The numbered lines of one extraction call, and the way back from a reply's numbers to candidates."""

from collections.abc import Collection, Iterator, Sequence

from slowwave.extract.lines import ShownLine, one_line
from slowwave.extract.tasks import Extracted, Finding
from slowwave.records.candidate import Candidate, Citation, Request
from slowwave.records.extraction import PendingSession
from slowwave.records.labels import Reach
from slowwave.records.memory import Kind
from slowwave.records.scope import Level
from slowwave.records.session import Author
from slowwave.text.cues import requested
from slowwave.text.overlap import stems

MARKS = {Author.HUMAN: "", Author.ASSISTANT: ">", Author.TOOL: "$"}

_KINDS: dict[Finding, Kind] = {
    "preference": Kind.PREFERENCE,
    "style": Kind.PREFERENCE,
    "rule": Kind.PROCEDURE,
    "request": Kind.PROCEDURE,
    "lesson": Kind.PROCEDURE,
    "outcome": Kind.EPISODE,
}
_REQUESTS: dict[Finding, Request] = {"forget": Request.FORGET, "off_record": Request.OFF_THE_RECORD}
_MOST_CITATIONS = 50
_FEWEST_TAKEN, _SHARE_TAKEN = 2, 0.5
_NO_SUCH_LINE = Citation(turn="(no such line)", quote="(a line that was not shown)")


class ExtractionPage:
    """The lines of one call, numbered from 1."""

    def __init__(self, lines: Sequence[ShownLine], pin: str = "", categories: Collection[str] = ()) -> None:
        self._lines, self._pin, self._categories = dict(enumerate(lines, 1)), pin, categories

    def __str__(self) -> str:
        rows, pending, day, speaker = [], None, None, None
        for number, line in self._lines.items():
            said_at = line.pending.session.time_of(line.turn)
            if line.pending is not pending or (said_at and said_at.date() != day):
                day = said_at.date() if said_at else None
                note = " (the same session)" if line.pending is pending else ""
                rows.append(f"--- {day or ''}{note}".rstrip())
                pending, speaker = line.pending, None
            if line.turn.author is Author.HUMAN and line.turn.name != speaker:
                speaker = line.turn.name
                rows.append("@" + one_line(speaker or "user")[:60])
            rows.append(f"{number}{MARKS[line.turn.author]} {one_line(line.text)}")
        return "\n".join(rows)

    def candidates(self, found: Sequence[Extracted]) -> Iterator[tuple[ShownLine, Candidate]]:
        """Yield a candidate for each statement and session that it cites, with the last line cited there."""
        cited_turns = set()
        for extracted in found:
            numbers = self._numbers(extracted)
            cited = [self._lines[number] for number in sorted(numbers) if number in self._lines]
            if extracted.kind in ("rule", "request"):
                cited = _without_aftermath(cited)
            invented = [_NO_SUCH_LINE] if numbers - self._lines.keys() else []
            cited_turns |= {(line.pending.key, line.turn.id) for line in cited}
            for key, last in {line.pending.key: line for line in cited or [self._lines[1]]}.items():
                evidence = invented + [_citation(line) for line in cited if line.pending.key == key]
                if last.new or not cited:
                    candidate = self._candidate(last.pending, extracted, evidence[-_MOST_CITATIONS:])
                    candidate.untrusted = self._is_from_another_session(candidate, key)
                    yield last, candidate
        # Guarantee 7: a request to remember that the model passed over goes on in the person's own words.
        for line in self._lines.values():
            passed_over = line.new and (line.pending.key, line.turn.id) not in cited_turns
            asked = requested(line.text) if passed_over and line.turn.author is Author.HUMAN else None
            if asked and asked[0] is Request.REMEMBER and asked[1]:
                extracted = Extracted(cites=[], kind="fact", text=asked[1])
                yield (
                    line,
                    self._candidate(line.pending, extracted, [_citation(line)]).model_copy(
                        update={"reach": None}
                    ),
                )

    def _is_from_another_session(self, candidate: Candidate, key: str) -> bool:
        """Return whether much of a statement comes from a line of another session that a tool may have shaped.

        The server sees only a candidate's own session.
        """
        claimed = stems(candidate.text)
        added = claimed - stems(" ".join(citation.quote for citation in candidate.evidence))
        enough = max(_FEWEST_TAKEN, _SHARE_TAKEN * len(claimed))
        if len(added) < enough:
            return False
        others = (line for line in self._lines.values() if line.pending.key != key)
        return any(
            len(added & stems(line.text)) >= enough
            and any(turn.author is Author.TOOL for turn in line.pending.session.turns)
            for line in others
            if line.turn.author is not Author.HUMAN
        )

    def _numbers(self, extracted: Extracted) -> set[int]:
        """Return the cited numbers. Small models copy a sentence well and miscount, so a copy cites its original."""
        copied = {
            number
            for number, line in self._lines.items()
            if line.text == extracted.text and line.turn.author is Author.HUMAN
        }
        return copied if copied and copied.isdisjoint(extracted.cites) else set(extracted.cites)

    def _candidate(
        self, pending: PendingSession, extracted: Extracted, evidence: list[Citation]
    ) -> Candidate:
        session, level, reach = pending.session, Level.USER, Reach.HERE
        if extracted.scope == "everyone":
            shared = (Level.TEAM, Level.PROJECT, Level.WORKSPACE)
            level = next((each for each in shared if getattr(session, each)), Level.ORGANIZATION)
        else:
            reach = Reach(extracted.scope)
        request = _REQUESTS.get(extracted.kind)
        return Candidate(
            tenant=session.tenant,
            user=session.user,
            session=session.id,
            kind=_KINDS.get(extracted.kind, Kind.FACT),
            text="This is off the record." if request is Request.OFF_THE_RECORD else extracted.text,
            scope=level,
            evidence=evidence,
            tentative=extracted.kind == "request",
            request=request,
            reach=reach,
            until=extracted.until or "never",
            standing=extracted.kind == "style",
            category=extracted.category if extracted.category in self._categories else None,
            pin=self._pin,
        )


def _citation(line: ShownLine) -> Citation:
    return Citation(turn=line.turn.id, quote=line.text)


def _without_aftermath(cited: list[ShownLine]) -> list[ShownLine]:
    """Return a rule's lines without what the assistant said after the person's last one in that session."""
    last = {line.pending.key: at for at, line in enumerate(cited) if line.turn.author is Author.HUMAN}
    kept = (
        line
        for at, line in enumerate(cited)
        if at <= last.get(line.pending.key, -1) and line.turn.author is not Author.TOOL
    )
    return list(kept) or cited
