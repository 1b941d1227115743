"""The keywords of a text, and of a query."""

import re
import unicodedata
from itertools import chain

from py_rust_stemmers import SnowballStemmer

from slowwave.search.language import FOREIGN_STOP_WORDS, STOP_WORDS, englishness
from slowwave.text.memo import memo

_HAN = "\u3005\u3400-\u9fff\U00020000-\U0003134f"
_HIRAGANA = "\u3041-\u309f"
_GRAMS = {
    _HAN: (1, 2),
    "\uac00-\ud7af": (2,),  # Hangul
    _HIRAGANA: (2,),
    "\u30a1-\u30fa\u30fc": (3,),  # Katakana
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff": (4,),  # Thai, Lao, Burmese and Khmer
}
"""Scripts in which spaces do not bound a keyword, and how many characters stand in for one."""
_RUNS = {re.compile(f"[{script}]+"): sizes for script, sizes in _GRAMS.items()}
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_WORD = rf"(?:[^\W_{''.join(_GRAMS)}]|[{_MARKS}])+"
_TOKEN = re.compile(
    "|".join([rf"{_WORD}(?:(?:[-./:@']|_+){_WORD})*[+#]{{0,2}}", *(run.pattern for run in _RUNS)])
)
_PART = re.compile(r"[-./:@_]+|(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=\b[cdjl])'")
_IDENTIFIER = re.compile(r"_|[a-z]{2}[A-Z][a-z]|\w\w[.@][A-Za-z]{2}|[A-Za-z]-?\d|\d{5}|\d\.\d+\.\d")
_CLITIC = re.compile(r"'(?:s|m|d|re|ve|ll)$")
_ACCENT = re.compile("[\u0300-\u036f]")
_GRAMMAR = re.compile(
    "怎么样|为什么|什么|怎么|如何|多少|可以|应该|喜欢|知道|今天|今日|一[个下些]|哪[里个些]?"
    "|[的了是我你他她它们在有和吗呢吧不这那请对很想私僕何]"
    f"|(?<![{_HAN}])[{_HAN}](?![はがをのにもとでへ])[{_HIRAGANA}]+|[{_HIRAGANA}]+"
    r"|[습입합]니[다까]|[하세어아해에예]+요|\b[나저][는의]\b"
)
"""Chinese, Japanese and Korean particles, pronouns, question words and inflections."""
_LONGEST_CACHED = 40
_stem = SnowballStemmer("english").stem_word


class Query:
    def __init__(self, text: str) -> None:
        self.englishness = englishness(text)
        tokens = _tokens(text)
        if self.englishness < 0:
            subjects = [token for token in _tokens(_GRAMMAR.sub(" ", text)) if not _is_foreign_stop(token)]
            telling = [term for token in subjects for term in _longest(token)]
            tokens = subjects or tokens
        else:
            telling = [term for token in tokens if _is_name(token) for term in _longest(token)]
        self.terms = list(dict.fromkeys(chain.from_iterable(map(_terms_of, tokens))))
        self.telling = frozenset(telling)
        """Terms that make a text relevant by themselves, because a vector may not see them."""


def terms(text: str) -> list[str]:
    """Return the stems, without stop words. An identifier counts whole and by its parts."""
    chunks = text.split()
    return [term for c in chunks for term in (_cached(c) if len(c) <= _LONGEST_CACHED else _chunk_terms(c))]


def _chunk_terms(chunk: str) -> tuple[str, ...]:
    return tuple(chain.from_iterable(map(_terms_of, _tokens(chunk))))


_cached = memo(50_000)(_chunk_terms)


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).replace("’", "'"))


def _terms_of(token: str) -> list[str]:
    if sizes := _gram_sizes(token):
        return [gram for size in sizes for gram in _grams(token, size)] or [token]
    parts = [_fold(part) for part in _PART.split(token)]
    stems = [_stem(part) for part in parts if part not in STOP_WORDS]
    return [_stem(_fold(token)), *stems] if len(parts) > 1 else stems


def _longest(token: str) -> list[str]:
    """Return the terms that stand for the whole of a token."""
    if sizes := _gram_sizes(token):
        return _grams(token, sizes[-1]) or [token]
    return _terms_of(token)[:1]


def _is_name(token: str) -> bool:
    return bool(_IDENTIFIER.search(token) or _gram_sizes(token))


def _is_foreign_stop(token: str) -> bool:
    return token.lower() in FOREIGN_STOP_WORDS


def _gram_sizes(token: str) -> tuple[int, ...]:
    return () if token.isascii() else next((sizes for run, sizes in _RUNS.items() if run.match(token)), ())


def _grams(run: str, size: int) -> list[str]:
    return [run[start : start + size] for start in range(len(run) - size + 1)]


def _fold(word: str) -> str:
    folded = word.casefold()
    if not folded.isascii():
        folded = _ACCENT.sub("", unicodedata.normalize("NFD", folded))
    return _CLITIC.sub("", folded) if "'" in folded else folded
