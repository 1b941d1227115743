"""Finds the sentences that a person typed but did not say of themselves, from what stands around them.

A classifier reads what each sentence does to its neighbours ("Translate this.", "Just kidding."). Code
works out how far that reaches.
"""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from slowwave.records.candidate import Reason
from slowwave.records.extraction import Bookmark
from slowwave.records.session import Author, Turn
from slowwave.text.classifier import classifier, screened
from slowwave.text.cues import requested
from slowwave.text.memo import batch_memo
from slowwave.text.sentences import Sentence, own_sentences, sentences


class Frame(StrEnum):
    PLAIN = "plain"
    HANDOVER = "handover"
    """A text to work on follows, in this turn or the next."""
    HANDBACK = "handback"
    """What came before in this turn was a text to work on."""
    INVITATION = "invitation"
    """The assistant asks for such a text."""
    PRETENCE = "pretence"
    """From here on the person speaks as somebody else: in a game, or on a relative's behalf."""
    EARNEST = "earnest"
    """The pretence is over."""
    RETRACTION = "retraction"
    """What came just before was not meant."""
    SCRIPT = "script"
    """A program or a template wrote this turn."""
    SPEAKER = "speaker"
    """A name before a colon."""


class Framed(NamedTuple):
    sentence: Sentence
    disowned: Reason | None


LIKELY, CERTAIN = 0.7, 0.85
"""The chances from which a frame counts: for choosing a sentence, and for overruling whoever chose it."""
WORTH_EMBEDDING = 0.15
SUSPECT_MARGIN = 0.25
"""A sentence that comes this near to opening some frame counts as a handover, whose reach is short."""
_MAYBE = 0.3
_AT_ONCE = 200

_FRAMING = [frame for frame in Frame if frame is not Frame.PLAIN]
_OPENING = (Frame.HANDOVER, Frame.PRETENCE, Frame.SCRIPT)
_LEAD = re.compile(r"(.{1,160}?)(?::(?!\S)|：)", re.S)
_SPEAKER = re.compile(r"^(<\w{1,30}(?=> )|[^\s:：][^\n:：,.]{0,30}(?=: |：))", re.M)
_HEADING = re.compile(r"^#{1,4} \Z", re.M)
"""A turn with several headings is a document."""
_DELIMITED = re.compile(r"\s*+(?:[>\"“„«「『<]|```|~~~)")
"""A text that is handed over in a fence or in quotes ends there, and what follows is the person's again."""
_ANNOUNCEMENT = 30
"""A handover with no more characters after it than this ("It's short.") has not yet been followed by its text."""


def framed(turns: Sequence[Turn], sure: float = LIKELY) -> dict[int, list[Framed]]:
    """Return the own sentences of each of the person's turns, by its position."""
    return framed_from(Bookmark(), turns, sure)[0]


def framed_from(
    bookmark: Bookmark, turns: Sequence[Turn], sure: float = LIKELY
) -> tuple[dict[int, list[Framed]], Bookmark]:
    """Return the same from a bookmark on, and the bookmark of the person's last turn."""
    found: dict[int, list[Framed]] = {}
    pretending, announced = bookmark.pretending, bookmark.announced
    human = [at for at in range(bookmark.position, len(turns)) if turns[at].author is Author.HUMAN]
    for number, position in enumerate(human):
        if number % _AT_ONCE == 0:  # The embedder is twice as fast on a batch, and what it gives is cached.
            ahead = human[number : number + _AT_ONCE]
            _chances(
                [text for at in ahead for text in (*_asked(turns, at), *_leads(turns[at].text).values())]
            )
        turn, bookmark = (
            turns[position],
            Bookmark(position=position, pretending=pretending, announced=announced),
        )
        read = _frames(turn.text, sure)
        invited = Frame.INVITATION in _read(_asked(turns, position), sure)
        whole = _whole_turn(turn.text, read, announced or invited)
        announced = handed_over = False
        earlier, said = found[next(reversed(found))] if found else [], list[Framed]()
        for sentence, frame in read:
            if frame in (Frame.PRETENCE, Frame.EARNEST) and not (handed_over or whole):
                pretending = frame is Frame.PRETENCE
            elif frame is Frame.HANDOVER and not _DELIMITED.match(turn.text, sentence.end):
                announced = not handed_over and _awaits_text(turn.text, sentence)
                handed_over = True
            elif frame is Frame.HANDBACK:
                said = _disown(said, Reason.PASTED)
            elif frame is Frame.RETRACTION:
                meant = said or earlier
                meant[:] = _disown(meant, Reason.NOT_ASSERTED)
            reason = Reason.PASTED if handed_over else Reason.NOT_ASSERTED if pretending else None
            said.append(Framed(sentence, whole or reason))
        found[position] = said
    return found, bookmark


def needed_from(bookmark: Bookmark, turns: Sequence[Turn]) -> int:
    """Return the first position that bears on the turns from a bookmark on. Speakers' names take the whole session."""
    first = min(_spoken_before(turns, bookmark.position), default=0)
    return (
        0
        if any(turn.author is Author.HUMAN and _SPEAKER.match(turn.text) for turn in turns[first:])
        else first
    )


def _spoken_before(turns: Sequence[Turn], position: int) -> list[int]:
    """Return the positions of the two exchanges before a turn."""
    spoken = (at for at in reversed(range(position)) if turns[at].author in (Author.HUMAN, Author.ASSISTANT))
    return sorted(islice(spoken, 4))


def follows_another(turns: Sequence[Turn], position: int, sentence: Sentence) -> bool:
    """Return whether another person came up before a sentence, in its turn or the two exchanges before."""
    earlier = [turns[at] for at in _spoken_before(turns, position)]
    texts = [*(turn.text[-300:] for turn in earlier), turns[position].text[: sentence.start]]
    before = [one.text for text in texts for one in sentences(text)][-12:]
    return any(chance["other"] >= _MAYBE for chance in classifier("other-person").chances(before))


def with_speakers(turns: Sequence[Turn]) -> list[Turn]:
    """Return the turns with their speakers' names, where several people each open theirs with "Name: "."""
    openings = {
        position: opening[1]
        for position, turn in enumerate(turns)
        if turn.author is Author.HUMAN and not turn.name and (opening := _SPEAKER.match(turn.text))
    }
    names = _names(list(openings.values()))
    return [
        turn.model_copy(update={"name": re.sub(r"^\w+\[|^[<\[@]|\]$", "", openings[position])})
        if openings.get(position) in names
        else turn
        for position, turn in enumerate(turns)
    ]


def _names(labels: list[str]) -> set[str]:
    """Return the labels that name a speaker, if there are several."""
    if len(distinct := sorted(set(labels))) < 2:
        return set()
    names = {
        label
        for label, frame in zip(distinct, _read([label.strip("<[]") for label in distinct], 0.5), strict=True)
        if frame is Frame.SPEAKER
    }
    return names if len(names) > 1 else set()


def _whole_turn(text: str, read: list[tuple[Sentence, Frame]], announced: bool) -> Reason | None:
    """Return why none of a turn is the person's own, if so."""
    if announced:
        return Reason.PASTED
    if any(frame is Frame.SCRIPT for _, frame in read):
        return Reason.NOT_HUMAN
    if sum(bool(_HEADING.search(text, max(one.start - 6, 0), one.start)) for one, _ in read) > 1:
        return Reason.PASTED
    return Reason.OTHER_SPEAKER if _names(_SPEAKER.findall(text)) else None


def _disown(said: list[Framed], reason: Reason) -> list[Framed]:
    return [one._replace(disowned=one.disowned or reason) for one in said]


def _awaits_text(text: str, handover: Sentence) -> bool:
    lead = _LEAD.match(handover.text)
    rest = text[handover.start + lead.end() if lead else handover.end :].strip()
    return not rest or (not lead and len(rest) <= _ANNOUNCEMENT)


def _asked(turns: Sequence[Turn], position: int) -> list[str]:
    """Return the assistant's last sentence before a turn, which may ask for a text."""
    if position == 0 or turns[position - 1].author is not Author.ASSISTANT:
        return []
    return [one.text for one in sentences(turns[position - 1].text[-300:])[-1:]]


def _leads(text: str) -> dict[Sentence, str]:
    """Return a turn's own sentences, each with the part that is classified: all of it, or up to a colon."""
    return {one: lead[1] if (lead := _LEAD.match(one.text)) else one.text for one in own_sentences(text)}


def _frames(text: str, sure: float) -> list[tuple[Sentence, Frame]]:
    leads = _leads(text)
    return [
        (one, Frame.PLAIN if frame is not Frame.PLAIN and requested(one.text) else frame)
        for one, frame in zip(leads, _read(list(leads.values()), sure), strict=True)
    ]


@batch_memo(8192)
def _chances(texts: list[str]) -> list[dict[str, float]]:
    return screened("frame", texts, _FRAMING, WORTH_EMBEDDING)


def _read(texts: list[str], sure: float) -> Iterator[Frame]:
    for text, chance in zip(texts, _chances(texts), strict=True):
        frame = max(_FRAMING, key=chance.__getitem__)
        if chance[frame] >= sure:
            yield frame
        else:
            # A question that only comes near is most often about the work.
            margin = 0 if text.endswith("?") else SUSPECT_MARGIN
            suspect = sum(chance[opening] for opening in _OPENING) >= sure - margin
            yield Frame.HANDOVER if suspect else Frame.PLAIN
