"""Guarantee 2: what a statement rests on, and whether its wording came from outside the conversation."""

from collections.abc import Sequence

from slowwave.records.candidate import Reason
from slowwave.records.memory import Basis
from slowwave.records.session import Author, Turn
from slowwave.rules.dialogue import Dialogue, untrusted_texts
from slowwave.rules.evidence import Line, joined
from slowwave.text.framing import CERTAIN, framed
from slowwave.text.literals import addresses, missing_literals
from slowwave.text.overlap import Trigram, phrases, repeats, stems
from slowwave.text.sentences import sentences

STORED_OF_UNTRUSTED = 2000
"""How many characters of a tool or injected turn are stored."""
_SUBJECT_WORDS = 2
"""How many words the assistant may lend to a statement whose point the person gives."""


def basis_of(text: str, lines: Sequence[Line]) -> Basis:
    """Return the basis that a statement's citations give it."""
    own = [line for line in lines if line.author is Author.HUMAN]
    others = [line for line in lines if line.author is not Author.HUMAN]
    if not own or not all(is_answered(line, own) for line in others):
        return Basis.OBSERVED
    claimed, said, heard = stems(text), stems(joined(own)), joined(others)
    lent_literals = set(missing_literals(text, joined(own))) - set(missing_literals(text, heard))
    if others and (lent_literals or not claimed & said):
        return Basis.AGREED
    only_asked = all(line.text.rstrip("*_\"') ").endswith(("?", "？", "؟")) for line in others)
    lent, given = claimed & stems(heard) - said, claimed & said - stems(heard)
    lends_subject = len(lent) <= (_SUBJECT_WORDS if given else 0)
    return Basis.SAID if only_asked or lends_subject else Basis.AGREED


def is_answered(line: Line, own: Sequence[Line]) -> bool:
    """Return whether it is a line of the assistant's that one of the person's cited lines follows."""
    return line.author is Author.ASSISTANT and any(line.position < reply.position for reply in own)


def is_untrusted(line: Line, dialogue: Dialogue) -> bool:
    """Return whether a line holds a call's error, or is the assistant repeating untrusted text."""
    if line.author is not Author.ASSISTANT:
        return line.turn.failed
    return repeats(line.text, _untrusted_in(line.text, dialogue, line.position))


def takes_untrusted_text(text: str, lines: Sequence[Line], dialogue: Dialogue) -> bool:
    """Return whether a statement takes wording or an address from a tool's result or from pasted text.

    It asks no model, so it holds when planted text has steered one.
    """
    if not dialogue.has_untrusted_text:
        return False
    said = joined([line for line in lines if line.author is Author.HUMAN])
    done = joined([line for line in lines if line.author is Author.TOOL and not line.turn.failed])
    added = stems(text) - stems(said)
    repeated = stems(joined([line for line in lines if is_untrusted(line, dialogue)]))
    copied = _untrusted_in(text, dialogue, len(dialogue.turns))
    return (
        not stems(text, shortest=3) & stems(joined(lines), shortest=3)
        or len(added & repeated - stems(done)) >= 2
        or repeats(text, {phrase for phrase in copied if added & stems(" ".join(phrase))})
        or any(_came_from_outside(address, dialogue) for address in {*addresses(text)} - {*addresses(done)})
    )


def seems_handed_over(line: Line, dialogue: Dialogue) -> bool:
    """Return whether the classifier takes a person's line for a text to work on ("Translate this: ...")."""
    exchange = dialogue.turns[max(line.position - 2, 0) : line.position + 1]
    return (line.sentence, Reason.PASTED) in framed(exchange, CERTAIN)[len(exchange) - 1]


def echoes(turns: Sequence[Turn]) -> dict[int, list[tuple[int, int]]]:
    """Return, by position, the assistant's sentences that repeat the unstored part of a tool's result."""
    unstored = [
        turn.text[STORED_OF_UNTRUSTED - 100 :]
        for turn in turns
        if turn.author is Author.TOOL and len(turn.text) > STORED_OF_UNTRUSTED
    ]
    if not unstored:
        return {}
    told = {at: turn.text for at, turn in enumerate(turns) if turn.author is Author.ASSISTANT}
    spoken = {phrase for text in told.values() for phrase in phrases(text)}
    shared = {phrase for text in unstored for phrase in spoken.intersection(phrases(text))}
    return {
        at: [(one.start, one.end) for one in sentences(text) if repeats(one.text, shared)]
        for at, text in told.items()
        if not shared.isdisjoint(phrases(text))
    }


def _untrusted_in(text: str, dialogue: Dialogue, position: int) -> set[Trigram]:
    """Return the phrases of a text that untrusted text held by this position."""
    first = dialogue.untrusted_phrases
    return {phrase for phrase in phrases(text) if first.get(phrase, position + 1) <= position}


def _came_from_outside(address: str, dialogue: Dialogue) -> bool:
    """Return whether the person never gave an address that untrusted text held, or may have held past its cut."""
    human = (at for at, turn in enumerate(dialogue.turns) if turn.author is Author.HUMAN)
    if any(address in addresses(sentence.text) for at in human for sentence in dialogue.lines(at)):
        return False
    texts = (text for turn in dialogue.turns for text in untrusted_texts(turn))
    return any(
        len(text) > STORED_OF_UNTRUSTED - 100 or address in " ".join(addresses(text)) for text in texts
    )
