"""The keywords of a text."""

import re
import unicodedata
from functools import lru_cache

from py_rust_stemmers import SnowballStemmer

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
"""Scripts in which spaces do not bound a keyword: Thai and its neighbours, kana, Han and Hangul."""
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_WORD = rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}])+"
_TOKEN = re.compile(rf"[{_UNSPACED}]+|{_WORD}(?:(?:[-./:@']|_+){_WORD})*[+#]{{0,2}}")
_RUN = re.compile(rf"[{_UNSPACED}]")
_PART = re.compile(r"[-./:@_]+|(?<=[a-z]{2})(?=[A-Z][a-z])")
_CLITIC = re.compile(r"'(?:s|m|d|re|ve|ll)$")
_ACCENT = re.compile("[\u0300-\u036f]")
_HIRAGANA = re.compile("[\u3041-\u309f]+")
_STOP_LIST = """
    a about above after again all also am an and any anything are aren't as at be because been before being
    below between both but by can can't cannot could couldn't did didn't do does doesn't doing don't down
    during each else ever few for from had hadn't has hasn't have haven't having he her here hers herself him
    himself his how i if in into is isn't it its itself just let may me might more most much must my myself no
    nor not now of off on once only or other our ours ourselves out over own please really same shall she
    should shouldn't so some something such than that the their theirs them themselves then there these they
    this those through to too under until up us very was wasn't we were weren't what when where which while
    who whom whose why will with won't would wouldn't you your yours yourself
    的 了 是 我 你 他 她 它 们 在 有 和 吗 呢 吧 不 这 那 个 一 什 么 私 何
    我们 我的 你的 什么 怎么 一个 这个 那个 可以
"""
STOP_WORDS = frozenset(_STOP_LIST.split())
_stem = SnowballStemmer("english").stem_word


def terms(text: str) -> list[str]:
    """Stems without stop words. An identifier counts whole and by its parts."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", text).replace("’", "'"))
    return [term for token in tokens for term in _terms_of(token)]


def is_unspaced(term: str) -> bool:
    return bool(_RUN.match(term))


@lru_cache(maxsize=50_000)
def _terms_of(token: str) -> tuple[str, ...]:
    if is_unspaced(token):
        grams = [token[start : start + size] for size in (1, 2) for start in range(len(token) - size + 1)]
        return tuple(g for g in grams if g not in STOP_WORDS and (g == token or not _HIRAGANA.fullmatch(g)))
    parts = [_fold(part) for part in _PART.split(token)]
    stems = [_stem(part) for part in parts if part not in STOP_WORDS]
    return (_stem(_fold(token)), *stems) if len(parts) > 1 else tuple(stems)


def _fold(word: str) -> str:
    return _CLITIC.sub("", _ACCENT.sub("", unicodedata.normalize("NFD", word.casefold())))
