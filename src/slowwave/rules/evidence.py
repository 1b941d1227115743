"""Guarantee 2: finds the words that a candidate cites, and who wrote them."""

import re
from bisect import bisect_left
from typing import NamedTuple

from slowwave.records.candidate import Citation, Reason
from slowwave.records.session import Author
from slowwave.rules.dialogue import Dialogue
from slowwave.rules.language.framing import FORGET, OFF_THE_RECORD, PUZZLE, TAKEN_BACK, UNMEANT
from slowwave.rules.language.lasting import GAME, IN_EARNEST, JEST, PRETENCE, is_question
from slowwave.rules.language.patterns import Cues, folded
from slowwave.text.memo import memo
from slowwave.text.redaction import redact
from slowwave.text.sentences import Sentence, sentences

_NOT_LETTERS = re.compile(r"[\W_]+")
_ELLIPSIS = re.compile(r"\.{3}|…")
_BARE_REQUEST = 80
_BACKWARDS = Cues("that|it|above|said|told|das")
_TELLS_MORE = Cues(r"(?:(?<=[,:.] )|(?<=but )|(?<=that )|^)(?:i|we|my|our)(?!'d| would| do)")
_sentences = memo(32)(sentences)


class Cited(NamedTuple):
    position: int
    """The turn's index in its session."""
    sentence: Sentence

    @property
    def text(self) -> str:
        return self.sentence.text


def locate(citation: Citation, dialogue: Dialogue) -> list[Cited] | Reason:
    """The whole sentences that a quote touches. Those of a human turn are the person's own."""
    position = dialogue.positions.get(citation.turn)
    if position is None:
        return Reason.QUOTE_NOT_FOUND
    turn = dialogue.turns[position]
    if turn.author not in (Author.HUMAN, Author.ASSISTANT):
        return Reason.NOT_HUMAN
    if dialogue.is_bystander(turn):
        return Reason.OTHER_SPEAKER
    own = dialogue.own_sentences(position) if turn.author is Author.HUMAN else _sentences(turn.text)
    found = _quoted(citation.quote, own, turn.text)
    if found is Reason.QUOTE_NOT_FOUND:
        found = _quoted(redact(citation.quote), own, turn.text)
    return found if isinstance(found, Reason) else [Cited(position, sentence) for sentence in found]


def _quoted(quote: str, own: list[Sentence], text: str) -> list[Sentence] | Reason:
    if found := _touched(quote, own):
        return found
    if not _touched(quote, _sentences(text)):
        return Reason.QUOTE_NOT_FOUND
    letters = _letters(quote)
    beside_paste = [one for one in own if _letters(one.text) in letters and one.text[-1] in ".!。！"]
    return beside_paste or Reason.PASTED


def preceding_question(cited: Cited, dialogue: Dialogue) -> Cited | None:
    """The last question of the assistant's turn just before, if the sentence opens the reply to it."""
    if cited.sentence not in dialogue.own_sentences(cited.position)[:2]:
        return None
    for position in reversed(range(cited.position)):
        turn = dialogue.turns[position]
        if turn.author is Author.ASSISTANT:
            asked = [one for one in _sentences(turn.text)[-3:] if is_question(one.text)]
            return Cited(position, asked[-1]) if asked else None
        if turn.author is Author.HUMAN:
            break
    return None


def sentence_before(cited: Cited, dialogue: Dialogue) -> Cited | None:
    own = dialogue.own_sentences(cited.position)
    index = own.index(cited.sentence)
    return Cited(cited.position, own[index - 1]) if index else None


def off_the_record(cited: Cited, dialogue: Dialogue) -> bool:
    """Whether the person asked not to have it kept: in its turn, or in a turn beside it that says no more."""
    own = dialogue.own_sentences(cited.position)
    index = own.index(cited.sentence)
    place = bisect_left(dialogue.human, cited.position)
    before, after = (
        [text for at in turns if len(text := dialogue.turns[at].text) <= _BARE_REQUEST]
        for turns in (dialogue.human[max(0, place - 1) : place], dialogue.human[place + 1 : place + 2])
    )
    near = [one.text for one in own[max(0, index - 20) : index + 21]]
    near += [text for text in before if not _BACKWARDS(folded(text)) and not _TELLS_MORE(folded(text))]
    near += [text for text in after if _BACKWARDS(folded(text)) and not _TELLS_MORE(folded(text))]
    later = [one.text for one in own[index + 1 : index + 2]] + after
    return (
        FORGET(folded(cited.text))
        or any(OFF_THE_RECORD(folded(text)) for text in near)
        or any(TAKEN_BACK(folded(text)) for text in later)
    )


def in_pretence(cited: Cited, dialogue: Dialogue) -> bool:
    """Whether a game, puzzle or supposition is still open, or the next sentence takes it back as a joke."""
    own = dialogue.own_sentences(cited.position)
    index = own.index(cited.sentence)
    after = [folded(one.text) for one in own[index + 1 : index + 2] if len(one.text) < 30]
    if any(JEST(text) or UNMEANT(text) for text in after):
        return True
    if any(PUZZLE(folded(one.text)) for one in own[max(0, index - 5) : index + 6]):
        return True
    place = bisect_left(dialogue.human, cited.position)
    frames = [(dialogue.turns[at].text[:500], GAME) for at in dialogue.human[max(0, place - 10) : place]]
    frames += [(one.text, PRETENCE) for one in own[max(0, index - 9) : index + 1]]
    since: list[str] = []
    for text, opens in reversed(frames):
        since.append(folded(text))
        if opens(since[-1]):
            return not any(map(IN_EARNEST, since))
    return False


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
