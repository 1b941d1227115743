"""The words that carry no subject, and what they tell of a text's language."""

import re

from slowwave.text.memo import memo

_ENGLISH = """
    a about above after again all also am an and any anything are aren't as at be because been before being
    below between both but by can can't cannot could couldn't did didn't do does doesn't doing don't down
    during each else ever few for from had hadn't has hasn't have haven't having he her here hers herself him
    himself his how i if in into is isn't it its itself just let may me might more most much must my myself no
    nor not now of off on once only or other our ours ourselves out over own please really same shall she
    should shouldn't so some something such than that the their theirs them themselves then there these they
    this those through to too under until up us very was wasn't we were weren't what when where which while
    who whom whose why will with won't would wouldn't you your yours yourself
"""
_FOREIGN = """
    aber als auch auf aus bei bin bitte das dass dem den der des die du ein eine einem einen einer er es für
    gern gerne gibt habe haben hat heute ich ihr im immer ist kann kannst kein keine man mein meine meinem
    meinen meiner mich mir mit nach nicht noch nur oder sehr sich sie sind soll über um und uns viel viele vom
    von wann war warum welche welchen welcher welches wer wie wir wird wo zu zum zur
    au avec ce comment dans de elle est et il je la le les ma mes mon ne nous où pas pour que quel quelle qui
    suis sur un une vous
    al como cómo con cuál del dónde el en gusta las lo los mi muy para por qué se soy su tengo una y yo
    che di è io mio non sono da em eu meu minha não os qual uma een het ik mijn niet van wat
    и в во на не что как я у с по это мне меня мой моя мы где какая какой для
"""
_SHARED = """
    a also am an as do in is me no on so was will
    bin comment con den die em hat im io man mit non os pour soy um van war y
"""
STOP_WORDS = frozenset(_ENGLISH.split())
FOREIGN_STOP_WORDS = frozenset(_FOREIGN.split())
"""Some are English words with a subject ("war", "hat"), so they are only dropped from a foreign query."""

_LEANING = (
    dict.fromkeys(STOP_WORDS, 1) | dict.fromkeys(FOREIGN_STOP_WORDS, -1) | dict.fromkeys(_SHARED.split(), 0)
)
"""Words that English shares with another language tell nothing."""
_WORD = re.compile(r"[a-z\u00df-\u052f]+|[^\W\d_]")


@memo(4096)
def englishness(text: str) -> int:
    """Score a text: above 0 for English, below 0 for another language, and 0 where no word tells."""
    return sum([_LEANING.get(word, 0 if word.isascii() else -1) for word in _WORD.findall(text.lower())])
