"""A short answer, which takes its subject from the assistant's question."""

from slowwave.records.candidate import Reason
from slowwave.rules import support
from slowwave.rules.language.lasting import asserted, is_supposed, needs_context
from slowwave.rules.language.patterns import Cues, folded
from slowwave.rules.language.words import is_relation, language_of, words
from slowwave.rules.support import Row

_YES = Cues(
    """yes|yeah|yep|yup|sure|ok|okay|correct|right|exactly|indeed|absolutely|definitely|of course|always
    please do|i do|i am
    we do|we are|that's (?:right|correct)|sounds good|go ahead|ja|genau|klar|oui|sí|si|claro""",
    "是的|对|好的|嗯|はい|ええ|そうです",
)
_NO = Cues("no|nope|nah|never|not really|i don't|i do not|i'm not|nein|non", "不|没有|いいえ")
_EVADES = Cues(
    r"not sure|no idea|(?:don't|do not) know|dunno|maybe|rather not|weiß nicht|sais pas|no sé", "不知道"
)
_CHOICE = Cues("or|oder|ou|o", "还是")
_BORROWED = 3
_SHORT = 5
"""The most words of substance in a short answer, and in a question that lends no more than a subject."""


def is_short(answer: str) -> bool:
    return _size(words(answer, language_of(answer))) <= _SHORT


def read_answer(text: str, question: str, answer: str) -> tuple[str, bool] | Reason:
    """The text to keep, and whether it rests on the assistant's words and so needs review."""
    if not asserted(answer) or is_supposed(question) or _EVADES(folded(answer)):
        return Reason.NOT_ASSERTED
    both = f"{question} {answer}"
    if (reason := support.objection(text, both)) in (Reason.UNRELATED, Reason.ADDS_DETAIL):
        return reason
    claim, asked, given = (words(part, language_of(both)) for part in (text, question, answer))
    if _relatives(claim) != _relatives(asked + given):
        return Reason.SUBJECT_CHANGED
    bare = not support.shared(text, answer)
    if bare and not (_YES.opens(folded(answer)) or _NO.opens(folded(answer))):
        return Reason.NEEDS_CONTEXT if needs_context(answer) else Reason.UNRELATED
    refuses = _NO.opens(folded(answer)) if bare else _denies(given)
    if _denies(claim) != (_denies(asked) != refuses):
        return Reason.NEGATION_CHANGED
    stems, own = _stems(claim), _stems(given)
    faithful = stems <= own | _stems(asked) and (bare or own <= stems)
    if faithful and not (_CHOICE(folded(question)) and len(stems - own) > 1):
        return text, bare or _lends_much(
            [word for word in asked if word.stem in stems - own], asked, _BORROWED
        )
    return both, bare or _lends_much(asked, asked, _SHORT)


def _lends_much(lent: Row, asked: Row, limit: int) -> bool:
    """A question lends a subject and no more: a few words, from the clause that asks."""
    asking = {word.stem for word in asked if word.clause == asked[-1].clause}
    return _size(lent) > limit or not _stems(lent) <= asking


def _stems(row: Row) -> set[str]:
    return {word.stem for word in row if word.weighty}


def _relatives(row: Row) -> set[str]:
    return {word.stem for word in row if is_relation(word.form)}


def _denies(row: Row) -> bool:
    return any(word.denied for word in row)


def _size(row: Row) -> float:
    """Two characters make a word where there are no spaces."""
    return sum(0.5 if len(word.form) == 1 and not word.form.isascii() else 1 for word in row if word.weighty)
