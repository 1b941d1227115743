"""Finds the parts of a human turn that someone or something else wrote, by their marks and layout."""

import re
from collections.abc import Iterator

from slowwave.records.session import BLOCK_TAG

TextSpan = tuple[int, int]

_FENCE = re.compile(r"`{3,}+|~{3,}+|\"{3}|'{3}")
_RULED = re.compile(r"^-{3,}+\r?\n(?:(?!-{3})[^\n]*+\n)++-{3,}+\r?$", re.M)
_OWN_LINE = re.compile(r"^me:", re.I | re.M)
_ALTERNATING = re.compile(r"^(\w{1,20}+): [^\n]*+\n++(?!\1:)\w{1,20}+: [^\n]*+\n++\1: ", re.M)
_OTHERS_LINE = re.compile(r"^(?![Mm]e:)\w{1,20}+(?: \w{1,20}+)?: [^\n]*+", re.M)
_TAG = re.compile(r"(?:<|&lt;)(/?)([A-Za-z][\w:.-]{0,60}+)(?:\s[^<>]{0,500}?)?(?:>|&gt;)")
_OWN_TAGS = {"b", "i", "u", "em", "strong", "kbd", "user_query", "user_message"}
_QUOTATION = re.compile(
    r"(?<![\w\"])\"[^\"]++(?:\"|\Z)|“[^“”]++(?:”|\Z)|„[^„“”\"]++[“”\"]|«[^«»]++»|»[^«»]++«|「[^「」]++」"
    r"|『[^『』]++』"
    r"|(?<![\w'’])['‘](?=\w)(?:[^'‘’\n]|(?<=\w)['’](?=\w))++['’]|`[^`\n]++`"
)
_LONG_QUOTATION = 80
_STATEMENT = re.compile(r"\w{2}[.!?](?: +[A-Z]\w* \w|.?$)|[。！？]")
"""Within quotes, the end of a sentence."""
_MAIL = re.compile(
    r"^[ \t]*+(?:[-=_*\[]{1,40}+ ?(?:forwarded|original|begin|start of|pasted|weitergeleitete"
    r"|ursprüngliche)\b"
    r"|begin forwarded message"
    r"|(?:from|von|de|发件人|差出人) ?[:：][^\n@]{0,100}+(?:@|\n(?:to|sent|date|subject|an|gesendet)\b)"
    r"|(?:subject|betreff|objet|asunto|主题|件名) ?[:：])"
    r"|(?<=\n)(?:dear|hi|hello|sehr geehrter?) [\w .]{1,30}+,\r?\n",
    re.I | re.M,
)
"""A mail's headers. Nothing marks where its body ends, so it takes the rest of the turn."""
_MACHINE_LINE = re.compile(
    r"^[ \t]*+(?:[>＞│⎿|]|&gt;|\$ |//|/\*|@@ |diff --git|\+\+\+ |[{}]|\"[\w-]++\": "
    r"|\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d|\[?\d\d:\d\d:\d\d|\[\d\d?:\d\d"
    r"|\[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL|TRACE|FAIL|FAILED)(?:\]|  | \[| [\w./]++:)"
    r"|(?:ERROR|INFO|DEBUG|FATAL|error|fatal|panic|warning|[\w.]{0,60}(?:Error|Exception)): |npm (?:ERR|WARN)"
    r"|Traceback \(|File \"|at [\w.$<>]++ ?\(|[\w./-]++:\d++:"
    r"|(?:def|func|function|fn) \w++\(|class \w++[:(]|(?:const|let|var) \w++ ?=|import [\w.]++$"
    r"|from [\w.]++ import "
    r"|[\w.\[\]]++ :?= \S|[\w.]++\([^\n]*\);?$|[^\n]*(?:\{|\);)$"
    r"|(?i:assistant|system|ai|chatgpt|claude|bot|customer|tool|interviewer|interviewee|candidate|caller"
    r"|patient|doctor|guest|speaker \w{1,2}|him|her|them): )[^\n]*+",
    re.M,
)


def pasted_spans(text: str) -> list[TextSpan]:
    """Return the spans of a turn that were pasted or quoted, sorted by start. They may overlap."""
    enclosed = sorted([*_fenced(text), *_tagged(text)])
    rest = _masked(text, enclosed)
    dialogue = _OWN_LINE.search(rest) or _ALTERNATING.search(rest)
    marks = (_MACHINE_LINE, _RULED, *([_OTHERS_LINE] if dialogue else []))
    lines = sorted(match.span() for mark in marks for match in mark.finditer(rest))
    mail = _MAIL.search(_masked(rest, lines))
    return sorted([*enclosed, *lines, *_quoted(rest), *([(mail.start(), len(text))] if mail else [])])


def _masked(text: str, spans: list[TextSpan]) -> str:
    """Overwrite the spans with filler, so that nothing in them opens a quotation or a paste outside."""
    pieces, at = [], 0
    for start, end in spans:
        if end > at:
            pieces += [text[at:start], "<" * (end - max(start, at))]
            at = end
    return "".join([*pieces, text[at:]])


def _fenced(text: str) -> Iterator[TextSpan]:
    opening = None
    for fence in _FENCE.finditer(text):
        if opening is None:
            opening = fence
        elif fence[0].startswith(opening[0]) and _closes(text, fence):
            yield opening.start(), fence.end()
            opening = None
    if opening:
        yield opening.start(), len(text)


def _closes(text: str, fence: re.Match[str]) -> bool:
    """Return whether a fence closes its block. One that names a language opens a nested block."""
    return not text[fence.end() : fence.end() + 1].isalpha() or text[fence.start() - 1] != "\n"


def _tagged(text: str) -> Iterator[TextSpan]:
    """Yield the spans of XML elements. A stray closing tag extends the last, so no document can end early."""
    opened: dict[str, list[int]] = {}
    last = {BLOCK_TAG: 0}
    for tag in _TAG.finditer(text):
        name = tag[2].lower()
        if name in _OWN_TAGS or (name == "task" and tag.start() == 0):
            continue
        if not tag[1]:
            opened.setdefault(name, []).append(tag.start())
            continue
        if opened.get(name):
            last[name] = opened[name].pop()
        if name in last:
            yield last[name], tag.end()
    if opened.get(BLOCK_TAG):
        yield opened[BLOCK_TAG][0], len(text)


def _quoted(text: str) -> Iterator[TextSpan]:
    """Yield the quotations that hold a statement. A quoted word, title or command is the person's own."""
    for quotation in _QUOTATION.finditer(text):
        start, end = quotation.span()
        before = text[max(0, start - 40) : start].rstrip(" ")[-1:]
        phrase = quotation[0].count(" ") >= 2 or (not quotation[0].isascii() and end - start > 6)
        alone = before in ("", "\n") and text[end : end + 1] in ("", "\n")
        set_off = alone or before in (":", "：") or _STATEMENT.search(quotation[0])
        if quotation[0][0] != "`" and (end - start > _LONG_QUOTATION or (phrase and set_off)):
            yield start, end
