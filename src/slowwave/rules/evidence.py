"""Guarantee 2: finds the words that a candidate cites, and who wrote them."""

import re
from typing import NamedTuple

from slowwave.records.candidate import Citation, Reason
from slowwave.records.session import Author, Session, Turn
from slowwave.rules.language.lasting import GAME, IN_EARNEST, JEST, PRETENCE, is_question
from slowwave.rules.language.patterns import folded
from slowwave.rules.memo import memo
from slowwave.rules.redaction import redact
from slowwave.rules.sentences import Sentence, own_sentences, sentences

_NOT_LETTERS = re.compile(r"[\W_]+")
_ELLIPSIS = re.compile(r"\.{3}|…")
_INTRODUCES = re.compile(
    r"(?i:my name is|my name's|call me|i'm|i am|ich heiße|je m'appelle|me llamo) ([A-ZÀ-Þ]\w+)"
)


class Cited(NamedTuple):
    position: int
    """The turn's index in its session."""
    sentence: Sentence

    @property
    def text(self) -> str:
        return self.sentence.text


def locate(citation: Citation, session: Session) -> list[Cited] | Reason:
    """The whole sentences that a quote touches. Those of a human turn are the person's own."""
    position = next((index for index, turn in enumerate(session.turns) if turn.id == citation.turn), None)
    if position is None:
        return Reason.QUOTE_NOT_FOUND
    turn = session.turns[position]
    if turn.author not in (Author.HUMAN, Author.ASSISTANT):
        return Reason.NOT_HUMAN
    if _other(turn, session):
        return Reason.OTHER_SPEAKER
    found = _quoted(citation.quote, turn)
    if found is Reason.QUOTE_NOT_FOUND:
        found = _quoted(redact(citation.quote), turn)
    return found if isinstance(found, Reason) else [Cited(position, sentence) for sentence in found]


def _quoted(quote: str, turn: Turn) -> list[Sentence] | Reason:
    own = _split(turn.text, own=turn.author is Author.HUMAN)
    if found := _touched(quote, own):
        return found
    if not _touched(quote, _split(turn.text, own=False)):
        return Reason.QUOTE_NOT_FOUND
    letters = _letters(quote)
    beside_paste = [one for one in own if _letters(one.text) in letters and one.text[-1] in ".!。！"]
    return beside_paste or Reason.PASTED


def speakers(session: Session) -> set[str]:
    return {turn.name for turn in session.turns if turn.author is Author.HUMAN and turn.name}


def guest(turn: Turn, session: Session) -> str | None:
    """The speaker's name, where several people spoke and this is not the session's owner."""
    several = len(speakers(session)) > 1
    return turn.name if several and not _is_owner(turn.name, session) else None


def own_names(turn: Turn, session: Session) -> set[str]:
    """What a statement may call the person who spoke this turn, in lower case."""
    theirs = (other for other in session.turns if other.author is Author.HUMAN and other.name == turn.name)
    given = [name for other in theirs for name in _INTRODUCES.findall(other.text[:500])]
    account = "" if guest(turn, session) else (session.user or "").partition("@")[0]
    return set(re.findall(r"[^\W\d_]{2,}", " ".join([account, turn.name or "", *given]).lower()))


def preceding_question(cited: Cited, session: Session) -> Cited | None:
    """The last question of the assistant's turn just before, if the sentence opens the reply to it."""
    if cited.sentence not in _split(session.turns[cited.position].text, own=True)[:2]:
        return None
    for position in reversed(range(cited.position)):
        turn = session.turns[position]
        if turn.author is Author.ASSISTANT:
            asked = [one for one in _split(turn.text, own=False)[-3:] if is_question(one.text)]
            return Cited(position, asked[-1]) if asked else None
        if turn.author is Author.HUMAN:
            break
    return None


def sentence_before(cited: Cited, session: Session) -> Cited | None:
    own = _split(session.turns[cited.position].text, own=True)
    index = own.index(cited.sentence)
    return Cited(cited.position, own[index - 1]) if index else None


def in_pretence(cited: Cited, session: Session) -> bool:
    """Whether a game or supposition is still open, or the next sentence takes it back as a joke."""
    own = _split(session.turns[cited.position].text, own=True)
    index = own.index(cited.sentence)
    if any(len(one.text) < 30 and JEST(folded(one.text)) for one in own[index + 1 : index + 2]):
        return True
    earlier = [turn.text[:500] for turn in session.turns[: cited.position] if turn.author is Author.HUMAN]
    frames = [(text, GAME) for text in earlier[-10:]] + [
        (one.text, PRETENCE) for one in own[: index + 1][-10:]
    ]
    for text, opens in reversed(frames):
        if IN_EARNEST(folded(text)):
            return False
        if opens(folded(text)):
            return True
    return False


def _is_owner(name: str | None, session: Session) -> bool:
    return (name or "").casefold() == (session.user or "").casefold()


def _other(turn: Turn, session: Session) -> bool:
    owner_spoke = any(_is_owner(name, session) for name in speakers(session))
    return turn.author is Author.HUMAN and owner_spoke and guest(turn, session) is not None


@memo(32)
def _split(text: str, *, own: bool) -> list[Sentence]:
    return own_sentences(text) if own else sentences(text)


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", folded(text))


def _touched(quote: str, among: list[Sentence]) -> list[Sentence]:
    """Case, spacing and punctuation do not count, and an ellipsis stands for anything."""
    if exact := [sentence for sentence in among if sentence.text == quote]:
        return exact[:1]
    letters = [_letters(sentence.text) for sentence in among]
    whole, spans, at = "".join(letters), [], 0
    for piece in filter(None, map(_letters, _ELLIPSIS.split(quote)[:10])):
        if (start := whole.find(piece, at)) < 0:
            return []
        at = start + len(piece)
        spans.append((start, at))
    touched, left = [], 0
    for sentence, own in zip(among, letters, strict=True):
        if any(start < left + len(own) and left < end for start, end in spans):
            touched.append(sentence)
        left += len(own)
    return touched
