"""A short answer, which takes its subject from the assistant's question."""

import re

from slowwave.records.candidate import Reason
from slowwave.rules import support
from slowwave.rules.language.lasting import asserted, is_supposed, needs_context
from slowwave.rules.language.patterns import Cues, folded
from slowwave.rules.language.words import is_relation, language_of, words

_YES = Cues(
    """yes|yeah|yep|yup|sure|ok|okay|correct|right|exactly|indeed|absolutely|definitely|of course|always|please do|i do|i am
    we do|we are|that's (?:right|correct)|sounds good|go ahead|ja|genau|klar|oui|sí|si|claro""",
    "是的|对|好的|嗯|はい|ええ|そうです",
)
_NO = Cues("no|nope|nah|never|not really|i don't|i do not|i'm not|nein|non", "不|没有|いいえ")
_EVADES = Cues(
    r"not sure|no idea|(?:don't|do not) know|dunno|maybe|rather not|weiß nicht|sais pas|no sé", "不知道"
)
_SHORT = 5
"""The most words of substance in a short answer, and in a question that lends no more than a subject."""


def is_short(answer: str) -> bool:
    return _size(answer) <= _SHORT


def read_answer(text: str, question: str, answer: str) -> tuple[str, bool] | Reason:
    """The text to keep, and whether it rests on the assistant's words and so needs review."""
    if not asserted(answer) or is_supposed(question) or _EVADES(folded(answer)):
        return Reason.NOT_ASSERTED
    both = f"{question} {answer}"
    reason = support.objection(text, both)
    if reason in (Reason.UNRELATED, Reason.ADDS_DETAIL):
        return reason
    language = language_of(both)
    claim, asked = words(text, language), words(question, language)
    if {word.stem for word in claim if is_relation(word.form)} != {
        word.stem for word in words(both, language) if is_relation(word.form)
    }:
        return Reason.SUBJECT_CHANGED
    refuses = _NO.opens(folded(answer))
    agrees = _YES.opens(folded(answer))
    bare = (" " in answer and needs_context(answer)) or (
        (agrees or refuses) and not support.shared(text, answer)
    )
    if bare and not (agrees or refuses or support.shared(answer, answer)):
        return Reason.NEEDS_CONTEXT
    if not bare and not support.shared(text, answer):
        return Reason.UNRELATED
    denies = any(word.denied for word in asked) != (
        refuses if bare else any(w.denied for w in words(answer, language))
    )
    if any(word.denied for word in claim) != denies:
        return Reason.NEGATION_CHANGED
    stems = {word.stem for word in claim if word.weighty}
    given = {word.stem for word in words(answer, language) if word.weighty}
    faithful = stems <= given | {word.stem for word in asked} and (bare or given <= stems)
    chooses = bool(re.search(r"\b(?:or|oder|ou|o)\b|还是", question)) and _size(text) > len(given) + 1
    lends_much = _size(question) > _SHORT and (not faithful or _size(text) - len(given) > _SHORT - 2)
    return (text if faithful and not chooses else both), bare or lends_much


def _size(text: str) -> int:
    """Two characters make a word where there are no spaces."""
    language = language_of(text)
    return sum(word.weighty for word in words(text, language)) // (2 if language == "cjk" else 1)
