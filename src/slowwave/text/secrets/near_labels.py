"""Finds a secret by the label near it, such as "password" or "токен".

The more a word looks like a password, the less it takes: a plain word must be stated as the label's value,
while `Tr0ub4dor&3` only has to be close by.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from slowwave.text.secrets.resemblance import Resemblance, is_literal, is_random, is_unusual, resemblance
from slowwave.text.secrets.wordlists import LABEL_KINDS, LETTERS, UNSPACED, label_pattern, listed

_MARKED_AS = {
    "maybe password": "password",
    "phrase": "password",
    "login": "password",
    "key": "api_key",
    "maybe key": "api_key",
}
_WORDS_AFTER, _WORDS_BEFORE, _CHARACTERS = 30, 14, 400
_FEWEST_IN_A_PHRASE = {"phrase": 1, "password": 4, "login": 12}
_SIGNS = (":", "：", "=", ":=", "=>", "->", ">", "→", "-", "–", "—")
_STOPS = (".", "?", "!", "。", "\n", "\\n")
_TOKEN = re.compile(
    rf"""```\w* | \\?"([^"\n]{{1,200}}?)\\?" | '([^'\n]{{1,200}})'(?!\w) | `([^`\n]{{1,200}})`
    | [“«„‘「]([^”»“’」\n]{{1,200}})[”»“’」] | \*\*
    | \0+ | := | [=-]> | ==+ | ['’]s\b | \\n
    | (?![(\[:=>,;.?]) (?: (?!\\n|</|\*\*(?!\w)|[&;]\w+=) [^\s\0"'`|{UNSPACED}] | (?<=\w)'(?=\w) )+ (?<![.,;:?)\]}}\\])
    | [\u3040-\u309f]+ | [\u30a0-\u9fff\uac00-\ud7af]+ | [^\s*\\] | \n""",
    re.VERBOSE,
)
"""A quotation (as a group), a word without its closing punctuation, or a sign."""
_REST_OF_LABEL = re.compile(r"""(?:[_-][A-Za-z_-]{1,40})?(?:(?!'s\b)["'`*\]\\]){0,3}""")
_PAIR = re.compile(r"([\w.@-]+)([:/=])([^/]+)")
_MEETS_POLICIES = re.compile(r"(?=.*[A-Z])(?=.*[a-z])(?=.*\d).{13,}")
"""What strict password policies ask for. Near a password's label such a word is one, wherever it stands."""
_KEY = re.compile(r"(?=.*[A-Za-z])[^'()\[\]{}]{8,}")
_LONG_KEY = re.compile(r"(?![\da-f]{8}-)[\w+/=-]{20,}", re.ASCII)
_CODE = re.compile(
    r"(?=(?:[A-Za-z-]*\d){3})[A-Za-z\d]{3,10}(?:-[A-Za-z\d]+| \d{3,4}\b){0,5}(?![.,:/]?\w)", re.A
)
_ID_NUMBER = re.compile(
    r"[^\d\n.\0]{0,25}?\.? ?(?<![A-Za-z\d])(?!\d{4}-\d\d-\d\d\b|\d\d?[./]\d\d?[./]\d+\b(?![./]\d))"
    r"([A-Z]{0,6}-?\d[A-Z\d]*+(?:(?:[ ./]|-[A-Z]{0,2})\d[A-Z\d]*+){0,7}+)"
)

_Span = tuple[int, int]


class _Word(NamedTuple):
    text: str
    span: _Span
    quoted: bool = False

    def is_in(self, *headings: str) -> bool:
        return not self.quoted and listed(self.text, *headings)

    def joins(self) -> bool:
        """Return whether it joins a label to its value, as "is" and a colon do."""
        return self.text in _SIGNS or self.is_in("is")

    def ends_clause(self) -> bool:
        return not re.match(r"[\w:=(\0]", self.text) or self.is_in("conjunction", "after a value")


_EDGE = _Word("", (0, 0))


def secrets_near_labels(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield each secret's start, end and kind. A label looks no further than the next one of its kind."""
    labels = defaultdict(list)
    for match in label_pattern().finditer(text.replace("İ", "i").lower()):
        if _starts_a_word(text, match.start()) or len(match[0]) >= len("password"):
            labels[next(kind for kind in LABEL_KINDS if listed(match[0], kind))].append(match.span())
    for kind, spans in labels.items():
        edges = [(0, 0), *spans, (len(text), len(text))]
        for earlier, label, later in zip(edges, spans, edges[2:], strict=False):
            if kind != "government_id":
                found = _Label(text, kind, label, (earlier[1], later[0]))
                for start, end in (*found.secrets_after(), *found.secrets_before()):
                    yield start, end, _MARKED_AS.get(kind, kind)
            elif (number := _ID_NUMBER.match(text, label[1], label[1] + _CHARACTERS)) and len(number[1]) >= 7:
                yield number.start(1), number.end(1), kind


class _Label:
    """One label, with the words around it."""

    def __init__(self, text: str, kind: str, span: _Span, bounds: _Span) -> None:
        self._text, self._kind, self._label = text, kind, text[span[0] : span[1]]
        start, end = span
        if kind == "maybe password":  # Only the next few words of its line count.
            bounds = start, min(bounds[1], end + len(text[end : end + 30].partition("\n")[0]))
        rest = _REST_OF_LABEL.match(text, end) or [""]
        end += len(rest[0])
        self._after = [_EDGE, *_words(text, end, min(bounds[1], end + _CHARACTERS)), _EDGE, _EDGE]
        earlier = _words(text, max(bounds[0], start - _CHARACTERS // 2), start)
        self._before = [word for word in earlier if word.span[1] <= start][-_WORDS_BEFORE:]
        self._has_value, self._in_capitals = False, self._label.isupper()
        self._in_a_name = rest[0].startswith(("_", "-"))
        self._is_topic = self._in_a_name or self._after[1].is_in("topic")
        """The talk is of something like a "password policy"."""

    def secrets_after(self) -> Iterator[_Span]:
        words, stops, last_found = self._after, 0, 0
        for n, word in enumerate(words):
            if word.text in _STOPS and not words[n - 1].joins() and words[n - 1].text not in _STOPS:
                stops += 1
            if stops > 2 or n - last_found > _WORDS_AFTER:
                break
            if len(word.text) >= 3 or word.quoted:
                stated = self._stated_value(n) if not stops and self._is_stated(n) else None
                if stops <= 1 and not stated and self._has_a_line_of_its_own(n):
                    stated = word.span
                if span := stated or self._near_value(words[:n], word, words[n + 1]):
                    stops, last_found, self._has_value = min(stops, 1), n, True
                    yield span

    def secrets_before(self) -> Iterator[_Span]:
        words = [_EDGE, *self._before, _EDGE]
        for n in range(1, len(words) - 1):
            if span := self._near_value(words[:n], words[n], words[n + 1]):
                yield span
        if self._kind in ("password", "phrase") and not self._is_topic:
            yield from self._value_used_as_label()

    def _value_used_as_label(self) -> Iterator[_Span]:
        """Find the plain words in "X as my password", and the quotation in "'X' is the password"."""
        words = [_EDGE, *self._before]
        for n in range(max(len(words) - 4, 2), len(words) - 1):
            if not words[n + 1].is_in("before a name"):
                continue
            if words[n].is_in("is", "as") and words[n - 1].quoted and is_unusual(words[n - 1].text):
                yield words[n - 1].span
            elif words[n].is_in("as"):
                run = list(takewhile(_may_be_plain_value, reversed(words[:n])))
                opener = words[n - len(run) - 1]
                if run and (opener.is_in("with", "to") or len(run) >= 3 or len(run[0].text) >= 11):
                    yield run[-1].span[0], run[0].span[1]

    def _between(self, n: int) -> list[_Word]:
        """Return the words between the label and the nth, without fillers and without an aside."""
        words = [word for word in self._after[1:n] if word.text != "\n" and not word.is_in("filler")]
        marks = [at for at, word in enumerate(words) if word.text in (",", "(", ")", "—", "–")]
        has_aside = len(marks) > 1 and any(word.joins() for word in words[marks[-1] + 1 :][:1])
        return words[: marks[0]] + words[marks[-1] + 1 :] if has_aside else words

    def _is_stated(self, n: int) -> bool:
        """Return whether the words between the label and the nth word make that the label's value."""
        between = self._between(n)
        if self._in_a_name or len(between) > 9:
            return False
        if not between:
            return True
        first, last = between[0], between[-1]
        changed = last.is_in("to") and any(word.is_in("change") for word in (*self._before, *between))
        listing = last.is_in("conjunction") and len(between) == 3 and first.is_in("are")
        is_verb = first.is_in("change") and last.is_in("is", "to")
        is_noun = re.match("[A-Za-z,]", first.text) and not (
            is_verb or first.is_in("is", "before a name", "to")
        )
        return (is_verb or not (is_noun or self._is_topic)) and (last.joins() or changed or listing)

    def _has_a_line_of_its_own(self, n: int) -> bool:
        previous, word, following = self._after[n - 1 : n + 2]
        alone = previous.text == "\n" and following.text in ("\n", "")
        if not alone or self._is_topic or self._kind not in ("password", "phrase"):
            return False
        is_heading = word.text.istitle() and word.text.isalpha()
        return (
            bool(resemblance(word.text)) and not is_heading and word.text.isascii() and is_unusual(word.text)
        )

    def _stated_value(self, n: int) -> _Span | None:
        previous, word, following = self._after[n - 1 : n + 2]
        joined, rating = bool(self._between(n)), resemblance(word.text)
        assigned = previous.text in ("=", ">") and " " not in self._text[previous.span[0] - 1 : word.span[0]]
        if self._kind == "pin":
            code = _CODE.match(self._text, word.span[0])
            return code.span() if code and (joined or word.text.isdigit()) else None
        if joined and self._kind in _FEWEST_IN_A_PHRASE and (phrase := self._phrase(n)):
            return phrase
        if word.text.lower() == "password" and any(w.is_in("is") for w in self._after[1:n]):
            return word.span if self._kind == "password" and following.ends_clause() else None
        is_value = is_literal if assigned or word.quoted else is_unusual
        if self._kind == "login" or not is_value(word.text) or listed(word.text, "technical"):
            return None
        if self._kind == "maybe key":
            found = bool(self._in_capitals and _LONG_KEY.fullmatch(word.text) and rating > Resemblance.PLAIN)
        elif self._kind == "key":
            is_setting = (assigned and self._in_capitals) or (
                joined and word.quoted and len(word.text) >= 12 and word.text.isalpha()
            )
            least = Resemblance.MIXED if re.search("[-.]", word.text) else Resemblance.NUMBERED
            convincing = is_setting or rating >= least or is_random(word.text)
            found = bool(rating and convincing and _KEY.fullmatch(word.text))
        elif self._kind == "maybe password":
            found = rating >= (Resemblance.PLAIN if assigned else Resemblance.NUMBERED)
        elif assigned or (word.quoted and (joined or re.fullmatch(r"\w+( \w+){1,3}", word.text))):
            found = True
        elif rating is Resemblance.PLAIN and not word.quoted:
            found = self._is_plain_password(previous, word.text, following, joined=joined)
        else:
            found = bool(rating)
        return word.span if found else None

    def _is_plain_password(self, previous: _Word, value: str, following: _Word, *, joined: bool) -> bool:
        if len(value) > 5 and re.search(r"\d", value) and (value.isdigit() or previous.is_in("is")):
            return True
        if (
            not value.isascii()
            or "'" in value
            or (previous.text in ("=", ":=", "=>") and value.isidentifier())
        ):
            return False
        if not joined:  # As in "user bob, password sunflower" and "with the password sunflower".
            names_a_user = any(word.is_in("login", "account") for word in self._before[-4:-2])
            is_pair = names_a_user and not self._before[-1].is_in("before a name")
            is_given = any(word.is_in("with", "has") for word in self._before[-2:]) and len(value) >= 8
            if self._is_topic or not (is_pair or is_given):
                return False
        return following.ends_clause()

    def _phrase(self, n: int) -> _Span | None:
        """Find a secret of several words from the nth on. Commas may part only a long one."""
        run = list(
            takewhile(lambda w: w.text == "," or (w.text.isalpha() and not w.ends_clause()), self._after[n:])
        )
        if len(run) < 20:
            run = list(takewhile(lambda word: word.text != ",", run))
        texts = [word.text for word in run if word.text != ","]
        if len(texts) < _FEWEST_IN_A_PHRASE[self._kind] or any(
            w.is_in("before a name", "to", "is") for w in run
        ):
            return None
        if self._kind != "phrase" and not re.fullmatch(r"(?!\w+(?:ed|ly) )[a-z ]+", " ".join(texts)):
            return None
        ordinary = sum(not is_unusual(text) for text in texts)
        return (run[0].span[0], run[-1].span[1]) if ordinary <= len(texts) // 4 else None

    def _near_value(self, earlier: list[_Word], word: _Word, following: _Word) -> _Span | None:
        """Judge a word that is only close to the label. Of `name:value` or `name / value`, judge the value."""
        if self._kind == "pin":
            return word.span if self._is_near_pin(earlier, word, following) else None
        name, sign, value = "", "", word.text
        if pair := _PAIR.fullmatch(value):
            name, sign, value = pair.groups()
        elif earlier[-1].text == "/":
            name, sign = earlier[-2].text, " / "
        if self._is_run_together(earlier[-1], word, following):
            return word.span
        is_prose = value.isalpha() and value[1:].islower() and not sign
        if is_prose or listed(name, "technical") or not (rating := resemblance(value)):
            return None
        if self._kind in ("key", "maybe key"):
            found = (
                _LONG_KEY.fullmatch(value)
                and is_random(value)
                and sign in ("", ":")
                and not _names_a_thing(earlier)
            )
        elif sign in ("", "=") or self._is_topic:
            found = rating >= (
                Resemblance.SCRAMBLED if sign else self._least_resemblance(earlier, word, following)
            )
        else:
            is_account = listed(name, "account") or (
                sign == " / " and name.islower() and following.ends_clause()
            )
            found = rating >= Resemblance.NUMBERED or (is_account and not value.isdigit())
        return (word.span[1] - len(value), word.span[1]) if found and is_unusual(value) else None

    def _is_run_together(self, previous: _Word, word: _Word, following: _Word) -> bool:
        """Return whether a long word with no usual ending stands apart, as in "the same password, tealkettle."."""
        stands_apart = (
            previous.text in (*_SIGNS, ",", "(", ")") or previous.is_in("filler")
        ) and following.text in (*_STOPS, ",", ")", "")
        is_long = re.fullmatch(r"[a-z]{10,40}(?<!s)", word.text) and _may_be_plain_value(word)
        return self._kind == "password" and not self._is_topic and stands_apart and bool(is_long)

    def _is_near_pin(self, earlier: list[_Word], word: _Word, following: _Word) -> bool:
        """Return whether a word is a short number that counts nothing, near a label that is not the verb "pin"."""
        if not re.fullmatch(r"\d{4,8}", word.text) or self._is_topic or _names_a_thing(earlier):
            return False
        is_owned = any(w.is_in("before a name") for w in self._before[-3:])
        is_verb = self._label in ("pin", "pins", "Pin") and not is_owned
        return not is_verb and (following.ends_clause() or following.is_in("is", "as", "before a name"))

    def _least_resemblance(self, earlier: list[_Word], word: _Word, following: _Word) -> Resemblance:
        """Return how much a word in this place must look like a password to be taken for one."""
        previous = earlier[-1]
        if (
            self._kind in ("password", "phrase")
            and not self._is_topic
            and _MEETS_POLICIES.fullmatch(word.text)
        ):
            return Resemblance.NUMBERED
        if self._is_topic or _names_a_thing(earlier):
            return Resemblance.SCRAMBLED
        if self._kind not in ("password", "phrase"):
            if previous.is_in("conjunction") and any(w.joins() or w.is_in("with", "to") for w in earlier):
                return Resemblance.NUMBERED
            return Resemblance.MIXED if previous.is_in("with") else Resemblance.SCRAMBLED
        after_a_sign = previous.text in (*_SIGNS, ",", "(", "\n")
        continues_a_list = self._has_value and previous.is_in("conjunction", "ordinary")
        introduced = (
            after_a_sign
            or continues_a_list
            or word.quoted
            or previous is _EDGE
            or previous.is_in("is", "with")
        )
        if not introduced or not (
            following.ends_clause() or following.is_in("is", "as", "to", "filler", "before a name")
        ):
            return Resemblance.MIXED
        return (
            Resemblance.PLAIN if after_a_sign and re.fullmatch(r"\d{6,}", word.text) else Resemblance.NUMBERED
        )


def _may_be_plain_value(word: _Word) -> bool:
    is_word = re.fullmatch(r"[A-Za-z][\w-]{2,}", word.text, re.ASCII) and is_unusual(word.text)
    return bool(is_word) and not word.is_in("with", "change", "filler", "topic", "technical", "login")


def _names_a_thing(earlier: list[_Word]) -> bool:
    """Return whether the name of a thing comes next, as it does after "on" and after "on web1 and"."""
    in_a_list = len(earlier) > 2 and earlier[-1].is_in("conjunction") and not earlier[-2].text.isalpha()
    return earlier[-3 if in_a_list else -1].is_in("before a name")


def _starts_a_word(text: str, at: int) -> bool:
    """Return whether a word starts here, also within a name such as `apiToken`."""
    pair = text[at - 1 : at + 1] if at else ""
    return not re.match(f"[{LETTERS}]{{2}}", pair.lower()) or (pair[0].islower() and pair[1].isupper())


def _words(text: str, start: int, end: int) -> list[_Word]:
    """Split text into words, quotations and signs. A word that begins before `end` is kept whole."""
    tokens = takewhile(
        lambda token: token.start() <= end, _TOKEN.finditer(text, start, end + _CHARACTERS // 2)
    )
    return [
        _Word(token[token.lastindex or 0], token.span(token.lastindex or 0), quoted=bool(token.lastindex))
        for token in tokens
        if not token[0].startswith(("```", "**"))
    ]
