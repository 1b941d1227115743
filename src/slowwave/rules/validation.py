"""Turns a candidate into a draft memory, or says why it is none."""

import calendar
import re
from collections.abc import Sequence
from typing import NamedTuple

from slowwave.records.candidate import MAX_TEXT, Candidate, Reason
from slowwave.records.memory import Episode, Evidence, Hold, Kind, Memory, Status
from slowwave.records.policy import Rule
from slowwave.records.scope import DEFAULT_TENANT, Level, Scope
from slowwave.records.session import Author, Session
from slowwave.rules import answers, evidence, support
from slowwave.rules.dialogue import Dialogue
from slowwave.rules.evidence import Cited
from slowwave.rules.language import topics
from slowwave.rules.language.instructions import is_instruction
from slowwave.rules.language.lasting import asserted, is_one_off, needs_context, not_lasting, refers_back
from slowwave.rules.language.patterns import folded
from slowwave.rules.language.words import tokens
from slowwave.rules.routing import IsEditor, nobody, route
from slowwave.text import dates
from slowwave.text.redaction import MARKER, redact
from slowwave.text.sentences import normalise


class _Reading(NamedTuple):
    text: str
    cited: list[Cited]
    question: Cited | None = None
    held: Hold | None = None
    episode: Episode | None = None


def validate(
    candidate: Candidate,
    session: Session | Dialogue,
    *,
    policy: Sequence[Rule] = (),
    source: str | None = None,
    is_editor: IsEditor = nobody,
) -> Memory | Reason:
    """`session` is stored and redacted. The memory has no id yet.

    For several candidates of one session, pass the same `Dialogue`.
    """
    dialogue = session if isinstance(session, Dialogue) else Dialogue(session)
    reading = _malformed(candidate) or _read(candidate, dialogue)
    if isinstance(reading, Reason):
        return reading
    if MARKER.search(reading.text):
        return Reason.SECRET
    if len(reading.text) > MAX_TEXT:
        return Reason.TOO_LONG
    scope = scope_for(
        candidate.scope, dialogue.session, reading.text, *(cited.text for cited in reading.cited)
    )
    if scope is None:
        return Reason.NO_SUCH_SCOPE
    return route(
        _draft(candidate, dialogue, reading, scope), policy=policy, source=source, is_editor=is_editor
    )


def scope_for(level: Level, session: Session, text: str, *quotes: str) -> Scope | None:
    """Guarantee 3: a candidate chooses the level, and the session gives the values."""
    tenant = session.tenant or DEFAULT_TENANT
    if level is Level.ORGANIZATION:
        return Scope(tenant=tenant)
    if not (value := getattr(session, level.value)):
        return None
    if level is not Level.USER:
        return Scope.model_validate({"tenant": tenant, level.value: value})
    everywhere = not session.project or _about_the_person(folded(text), folded(" ".join(quotes)))
    return Scope(tenant=tenant, user=value, project=None if everywhere else session.project)


def _about_the_person(text: str, said: str) -> bool:
    if topics.EVERYWHERE(said):
        return True
    return (topics.PERSON(text) or topics.HEALTH(text)) and not topics.HERE(said)


def _malformed(candidate: Candidate) -> Reason | None:
    if len(candidate.text) > MAX_TEXT or any(len(one.quote) > 10 * MAX_TEXT for one in candidate.evidence):
        return Reason.TOO_LONG
    if not candidate.text.strip():
        return Reason.MALFORMED
    if not any(citation.quote.strip() for citation in candidate.evidence):
        return Reason.NO_EVIDENCE
    return Reason.SECRET if redact(candidate.text) != candidate.text else None


def _read(candidate: Candidate, dialogue: Dialogue) -> _Reading | Reason:
    located = [evidence.locate(citation, dialogue) for citation in candidate.evidence]
    refusals = [result for result in located if isinstance(result, Reason)]
    if Reason.QUOTE_NOT_FOUND in refusals:
        return Reason.QUOTE_NOT_FOUND
    found = sorted({cited for result in located if not isinstance(result, Reason) for cited in result})
    own = [cited for cited in found if dialogue.turns[cited.position].author is Author.HUMAN]
    if not own:
        return refusals[0] if refusals else Reason.NOT_HUMAN
    own, overheard = _of_one_speaker(candidate.text, own, dialogue)
    if not own:
        return Reason.OTHER_SPEAKER
    if sum(len(cited.text) for cited in own) > 2 * MAX_TEXT:
        return Reason.TOO_LONG
    if any(evidence.off_the_record(cited, dialogue) for cited in own):
        return Reason.OFF_THE_RECORD
    text = " ".join(candidate.text.split())
    if candidate.kind is Kind.EPISODE and not is_instruction(text):
        return _read_episode(text, own, [cited for cited in found if cited not in own], dialogue)
    reading = _read_answer(text, own, dialogue) or _read_statement(text, own, overheard, dialogue)
    return refusals[0] if refusals and isinstance(reading, Reason) else reading


def _of_one_speaker(text: str, cited: list[Cited], dialogue: Dialogue) -> tuple[list[Cited], set[str]]:
    """Where several people are cited: the sentences of the one whom the text names first, and the others' words."""
    said_by = {one: dialogue.turns[one.position].name for one in cited}
    names = {name for name in said_by.values() if name}
    if len(names) < 2:
        return cited, set()
    subject = min((name for name in sorted(names) if name in text), key=text.index, default=None)
    own = [one for one in cited if subject and said_by[one] == subject]
    return own, set(tokens(" ".join([*names, *(one.text for one in cited if one not in own)])))


def _read_statement(
    text: str, own: list[Cited], overheard: set[str], dialogue: Dialogue
) -> _Reading | Reason:
    claim = _impersonal(text, own, dialogue)
    own = _with_antecedents(claim, own, dialogue)
    earnest = [one for one in own if asserted(one.text) and not evidence.in_pretence(one, dialogue)]
    lasting = [one for one in earnest if not is_one_off(asserted(one.text))]
    verbatim = normalise(text) == normalise(_joined(lasting))
    cited = lasting if verbatim else _bearing_on(claim, lasting)
    told = " ".join(asserted(one.text) for one in cited)
    drawn = support.shared(claim, told)
    if not cited or (not verbatim and 2 * len(drawn) < len(support.shared(claim, _joined(own)))):
        return _why_baseless(claim, own, earnest)
    if not verbatim and (reason := support.objection(claim, told, _known(own, dialogue) | overheard)):
        return reason
    if verbatim or not support.supports(claim, told) or needs_context(text):
        text = _joined(cited)
    return Reason.NEEDS_CONTEXT if needs_context(text) else _Reading(text, cited)


def _why_baseless(claim: str, own: list[Cited], earnest: list[Cited]) -> Reason:
    if not support.related(claim, _joined(own)):
        return not_lasting(_joined(own)) or Reason.UNRELATED
    once = any(is_one_off(one.text) and support.related(claim, one.text) for one in earnest)
    return Reason.ONE_OFF if once else Reason.NOT_ASSERTED


def _read_answer(text: str, own: list[Cited], dialogue: Dialogue) -> _Reading | Reason | None:
    """None unless the text takes something from the question that the person's short answer lacks."""
    question = evidence.preceding_question(own[0], dialogue)
    answer = _joined(own)
    if question is None or len(question.text) > MAX_TEXT or not answers.is_short(answer):
        return None
    claim = _impersonal(text, own, dialogue)
    if not support.shared(claim, question.text) - support.shared(claim, answer):
        return None
    if is_one_off(answer):
        return Reason.ONE_OFF
    if evidence.in_pretence(own[0], dialogue):
        return Reason.NOT_ASSERTED
    result = answers.read_answer(claim, question.text, answer)
    if isinstance(result, Reason):
        return result
    wording, borrowed = result
    return _Reading(text if wording == claim else wording, own, question, Hold.BARE_YES if borrowed else None)


def _read_episode(text: str, own: list[Cited], account: list[Cited], dialogue: Dialogue) -> _Reading | Reason:
    """The person's words give the task. What the assistant said of it is kept apart from the text."""
    claim = _impersonal(text, own, dialogue)
    told = _joined(account)[:MAX_TEXT]
    if not support.related(claim, _joined(own)):
        return Reason.UNRELATED
    if reason := support.objection(claim, f"{_joined(own)} {told}", _known(own, dialogue)):
        return reason
    positions = sorted(cited.position for cited in own + account)
    episode = Episode(turns=[dialogue.turns[at].id for at in (positions[0], positions[-1])], account=told)
    return _Reading(text if support.supports(claim, _joined(own)) else _joined(own), own, episode=episode)


def _impersonal(text: str, own: list[Cited], dialogue: Dialogue) -> str:
    """The text with "user" for the speaker's name, unless the sentence holds that name too."""
    names = dialogue.own_names(dialogue.turns[own[0].position])
    names = (names | {"customer", "speaker"}) - set(re.findall(r"\w+", _joined(own).lower()))
    return re.sub(
        r"\b[A-ZÀ-Þ]\w+|^\w+|(?<=^The )\w+",
        lambda word: "user" if word[0].lower() in names else word[0],
        text,
    )


def _with_antecedents(claim: str, own: list[Cited], dialogue: Dialogue) -> list[Cited]:
    """Adds the sentence before one that says "she" or "it", where the text draws on both."""
    found = set(own)
    for cited in own:
        before = evidence.sentence_before(cited, dialogue) if refers_back(cited.text) else None
        if before and len(before.text) <= MAX_TEXT and (drawn := support.shared(claim, cited.text)):
            found |= {before} if support.shared(claim, before.text) - drawn else set()
    return sorted(found)


def _bearing_on(claim: str, own: list[Cited]) -> list[Cited]:
    """The fewest sentences that hold what the text draws on, and any later one that may take it back."""
    drawn = {cited: support.shared(claim, asserted(cited.text)) for cited in own}
    chosen, covered = list[Cited](), set[str]()
    for cited in sorted(own, key=lambda one: -len(drawn[one])):
        if drawn[cited] - covered or (drawn[cited] and cited > chosen[0] and support.denies(cited.text)):
            chosen.append(cited)
            covered |= drawn[cited]
    return sorted(chosen)


def _joined(cited: list[Cited]) -> str:
    """Each sentence once, closed so that it does not run into the next."""
    texts = list(dict.fromkeys(one.text for one in cited))
    return " ".join([*(text + "." * text[-1].isalnum() for text in texts[:-1]), *texts[-1:]])


def _known(cited: list[Cited], dialogue: Dialogue) -> set[str]:
    """What the text may spell out without being wrong: the date meant, and the person spoken to."""
    said = _joined(cited)
    known = set(tokens(said))
    for one in cited:
        if day := dates.event_date(one.text, dialogue.session.time_of(dialogue.turns[one.position])):
            known |= {str(day.year), str(day.month), str(day.day), calendar.month_name[day.month].lower()}
    if not known.isdisjoint(("you", "your", "we", "us", "our", "let")):
        known.update(*(tokens(name) for name in dialogue.speakers))
    return known


def _draft(candidate: Candidate, dialogue: Dialogue, reading: _Reading, scope: Scope) -> Memory:
    session = dialogue.session
    pieces = [
        Evidence(
            user=session.user,
            session=session.id,
            turn=dialogue.turns[cited.position].id,
            span=(cited.sentence.start, cited.sentence.end),
            quote=cited.text,
            question=cited is reading.question,
            private=scope.user is not None,
            wording=reading.text,
            agent=session.agent,
            said_at=session.time_of(dialogue.turns[cited.position]),
            position=cited.position,
            pin=candidate.pin,
        )
        for cited in filter(None, [reading.question, *reading.cited])
    ]
    said = [piece for piece in pieces if not piece.question]
    return Memory(
        kind=candidate.kind,
        text=reading.text,
        status=Status.TENTATIVE if candidate.tentative else Status.ACTIVE,
        scope=scope,
        evidence=pieces,
        speaker=dialogue.guest(dialogue.turns[reading.cited[0].position]),
        pin=candidate.pin,
        held=reading.held,
        episode=reading.episode,
        event_date=next(filter(None, (dates.event_date(piece.quote, piece.said_at) for piece in said)), None),
        expires_at=dates.end_of(reading.text, said[-1].said_at) if len(said) == 1 else None,
    )
