"""Finds the parts of a human turn that someone or something else wrote."""

import re
from collections.abc import Iterator

from slowwave.records.session import BLOCK_TAG
from slowwave.rules.sieve import Pattern

Span = tuple[int, int]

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
_SPEAKS = re.compile(
    r"(?<![\w-])(?:I|(?i:we|my|our|ich|wir|mein\w?|je|nous|yo|mi))(?![\w-])[ '’]\w+\W+\w|[我私僕].{3}"
    r"|\w{2}[.!?] +[A-Z]\w* \w|。."
)
_SAYS = (
    r"(?:\b(?:wrote|writes|said|says|reads|replied|replies|responded|states|stated|told (?:me|us)|texted"
    r"|emailed|sent(?: me| us)?|posted|commented|claims|quote|schrieb|schreibt|sagte?|geschrieben|écrit|dit"
    r"|escribió|dijo|dice)\b|写道|说|說|書いて|言った)"
)
_REPORTED = re.compile(rf"{_SAYS}[^.!?\n\"]{{0,25}}$|[:：]\s*$", re.I)
_DOCUMENT = (
    r"(?:e-?mail|mail|message|letter|note|memo|text|article|post|review|ticket|comment|transcript|thread|page"
    r"|document|doc|excerpt|passage|paragraph|essay|bio|resume|cv|draft|reply|feedback|readme|story|tweet|dm"
    r"|chat|conversation|profile|novel|poem|speech|lyrics|sentence|caption|listing|intro|statement|nachricht|brief|courriel|texte|correo|mensaje|texto)s?"
)
_REWORK = (
    r"(?:summari[sz]e|translate|proofread|rewrite|rephrase|paraphrase|reply to|respond to|übersetze|fasse"
    r"|traduis|résume|traduce|reword|polish|shorten|spell-?check|korrigiere"
    r"|tl;?dr|make (?:this|it) (?:sound|shorter|more|less))"
)
_LANGUAGE = r"(?:[a-z]{2,9}(?:ish|ese|ian)|french|german|dutch|greek|arabic|korean|hindi|thai|latin|czech)\b"
_FIRST_PERSON = r"(?:i|we|my|our|dear|hi|hello|ich|je|yo)\b(?!['’]d| (?:prefer|want|need|would|like|think)\b)"
_NARRATION = Pattern(
    rf"(?:(?P<set_off>[.?!]?[ \t]{{0,4}}+\r?\n\s{{0,8}}+|: | [-–—] )|[.?!] |(?<=\bsay) |(?<=ish for) |(?<=\bsays) )"
    rf"(?={_FIRST_PERSON})",
    re.I,
)
"""Where words in the first person begin, unless they are a wish about the work."""
_LEAD_END = re.compile(r"[.?!] |\n")
_LANGUAGE_WORK = Pattern(
    r"\b(?:translate|proofread|rephrase|reword|paraphrase|grammar|grammatical|typos|wording|the tone|you say|i say$"
    rf"|(?:this|that|it|mean) in(?:to)? {_LANGUAGE}|{_LANGUAGE} for$|is this (?:\w+ )?(?:correct|natural)"
    r"|^(?:found|seen|saw|spotted|copied|taken)(?: this)? (?:on|in|from)"
    rf"|(?:this|his|her|their|\w+['’]s|(?:here|below) is (?:an?|the)) (?:\w+ )?{_DOCUMENT}\b)",
    re.I,
)
"""What follows such a sentence is the text that it speaks of."""
_ANY_WORK = Pattern(
    rf"\b(?:{_REWORK}\b|{_SAYS}|(?:the|an?|my) (?:\w+ ){{0,2}}{_DOCUMENT}\b|sample|classify|in(?:to)? {_LANGUAGE}"
    r"|this(?:$|,| (?:for|into|in|on|to|from|mean|please)\b))",
    re.I,
)
"""The same, but only where what follows is set off."""
_OWN_LEAD = Pattern(
    r"(?<!do )(?<!should )(?<!can )\b(?:i|we)\b(?! (?:need|want|got|found|saw|received|copied)\b)|\b(?:remember|note"
    r"|mind|know|about me|is this$|forget|save|store|thanks?|sorry|excuse|as you say|tickets?|help with"
    r"|(?:answer|reply|respond) (?:me )?in|(?:write|draft) (?:me )?(?:an?|my)"
    r"(?! reply| response))\b",
    re.I,
)
_INTRODUCTION = Pattern(
    rf"(?<!\bi )(?<!\bwe ){_SAYS}(?: (?:this|the following|back|to \w+|in \w+ \w+|yesterday|today))? ?[:：]"
    r"|\b(?:this|following|here(?:['’]s| is| are)|pasting|pasted|forwarding|got|received|diese[nr]?"
    r"|folgende[nr]?"
    rf"|hier ist|voici|cet?|este)\b (?:[\w'’]++ ){{0,3}}{_DOCUMENT}\b[^.!?:\n]{{0,60}}+(?::(?!//)|[.?]?\n)"
    rf"|\b{_DOCUMENT} (?:from|below|von|i got|i received)\b[^.!?:\n]{{0,60}}+(?::(?!//)|[.?]?\n)"
    rf"|(?:^|(?<=[.!?] )|\bplease |\byou ){_REWORK}\b[^.!?:\n]{{0,60}}+:"
    rf"|(?:^|\bplease |\byou ){_REWORK} (?:this|the following|that)\b[^.!?:\n]{{0,60}}+[.?]?\n"
    r"|\b(?:see|pasted|copied) below[.:]?\n"
    rf"|(?<!\bi )(?<!\bwe )(?<!\bthat )(?<!\bbeing ){_SAYS}(?: me)?(?: this)?(?:,| -) (?=(?:i|we|my)\b)"
    rf"|^(?!note|feedback|memo)(?:{_DOCUMENT}|fwd?|forwarded|pasted):"
    r"|\b(?:got|received|found|copied|saw|read) (?:this|the following)\b[^.!?:\n]{0,60}+:(?!//)"
    rf"|(?<!\bi )(?<!\bwe ){_SAYS}[^.!?:\n]{{0,20}}+[.?]?\n\s{{0,4}}+[-=_]{{3}}"
    r"|(?:润色|改写|校对|邮件|翻译|总结|メール|翻訳|要約)[^。：:\n]{0,20}+[：:]",
    re.I | re.M,
)
_HANDED_OVER = Pattern(
    rf"(?:(?<=[.!?] )|(?<=\n))(?:please |can you |could you |now )*+(?:translate|proofread|rephrase|reword"
    rf"|(?:put|say|how do (?:you|i) say)(?= \w++ in(?:to)? {_LANGUAGE})) (?:that|this|it|the above)"
    rf"(?: (?:in|to|into) {_LANGUAGE}| for me|,? please)*+[.?!]?\s*+\Z",
    re.I,
)
"""A closing request to rework all that came before."""
_ASKED_ABOUT = Pattern(
    rf"\n\r?\n[^\n]{{0,40}}?(?:(?<=\n)\^+ ?from|\b(?:"
    rf"(?:is|does|was|of|on|about|rate|score) (?:this|that) (?:{_DOCUMENT}|guy|person)\b"
    rf"|the (?:{_DOCUMENT} )?above\b|(?:i|we) (?:reply|respond|(?:say|write) back)\b|(?:is|was) (?:this|that) (?:an? )?"
    r"(?:scam|spam|fake|legit|phishing)|who wrote))[^\n]{0,60}+\s*+\Z",
    re.I,
)
"""A closing paragraph that speaks of the ones before it as a text."""
_SIGNED = Pattern(
    r"\n(?:(?:kind |best |warm )?regards|best(?: wishes)?|sincerely|yours(?: \w+)?|cheers),?\s{1,4}+[^\n]{1,40}+"
    r"(?=\n\r?\n(?!p\.?s\b)[^\n]{0,200}\?\s*+\Z)",
    re.I,
)
"""A letter that is signed and then asked about. One that ends the turn may be the person's own."""
_DELIMITED = re.compile(r"\s*+(?:[>\"“„«「『<]|```|~~~)")
_MAIL = Pattern(
    r"^[ \t]*+(?:[-=_*\[]{1,40}+ ?(?:forwarded|original|begin|start of|pasted|weitergeleitete"
    r"|ursprüngliche)\b"
    r"|begin forwarded message"
    r"|(?:from|von|de|发件人|差出人) ?[:：][^\n@]{0,100}+(?:@|\n(?:to|sent|date|subject|an|gesendet)\b)"
    r"|(?:subject|betreff|objet|asunto|主题|件名) ?[:：])"
    r"|(?<=\n)(?:dear|hi|hello|sehr geehrter?) [\w .]{1,30}+,\r?\n",
    re.I | re.M,
)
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


def pasted_spans(text: str) -> list[Span]:
    """Sorted by start. They may overlap."""
    enclosed = sorted([*_fenced(text), *_tagged(text)])
    rest = _masked(text, enclosed)
    dialogue = _OWN_LINE.search(rest) or _ALTERNATING.search(rest)
    marks = (_MACHINE_LINE, _RULED, *([_OTHERS_LINE] if dialogue else []))
    lines = sorted(match.span() for mark in marks for match in mark.finditer(rest))
    return sorted([*enclosed, *lines, *_quoted(rest), *_introduced(_masked(rest, lines))])


def _masked(text: str, spans: list[Span]) -> str:
    """What lies inside a block must not open a quotation or a paste outside it."""
    pieces, at = [], 0
    for start, end in spans:
        if end > at:
            pieces += [text[at:start], "<" * (end - max(start, at))]
            at = end
    return "".join([*pieces, text[at:]])


def _fenced(text: str) -> Iterator[Span]:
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
    """A fence that names a language opens a block within the block."""
    return not text[fence.end() : fence.end() + 1].isalpha() or text[fence.start() - 1] != "\n"


def _tagged(text: str) -> Iterator[Span]:
    """Elements. A stray closing tag extends the last one, so that a document cannot close itself early."""
    opened: dict[str, list[int]] = {}
    last = {BLOCK_TAG: 0}
    for tag in _TAG.finditer(text):
        name = tag[2].lower()
        if name in _OWN_TAGS:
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


def _quoted(text: str) -> Iterator[Span]:
    """Quotations that hold a statement. A quoted word, title or command is part of the person's sentence."""
    for quotation in _QUOTATION.finditer(text):
        start, end = quotation.span()
        before = text[max(0, start - 40) : start]
        phrase = quotation[0].count(" ") >= 2 or (not quotation[0].isascii() and end - start > 6)
        alone = before.rstrip(" ")[-1:] in ("", "\n") and text[end : end + 1] in ("", "\n")
        if quotation[0][0] == "`":
            if phrase and _SPEAKS.match(quotation[0], 1):
                yield start, end
        elif end - start > _LONG_QUOTATION or (
            phrase and (alone or _SPEAKS.search(quotation[0]) or _REPORTED.search(before))
        ):
            yield start, end


def _introduced(text: str) -> Iterator[Span]:
    """Nothing marks where an announced paste ends, so it takes the rest of the turn."""
    if request := _HANDED_OVER.search(text) or _ASKED_ABOUT.search(text):
        yield 0, request.start()
    if signature := _SIGNED.search(text):
        yield 0, signature.end()
    if mail := _MAIL.search(text):
        yield mail.start(), len(text)
    if narration := next((at for at in _NARRATION.finditer(text) if _hands_over(text, at)), None):
        yield narration.end(), len(text)
    for introduction in _INTRODUCTION.finditer(text):
        if not _DELIMITED.match(text, introduction.end()):
            yield introduction.end(), len(text)
            return


def _hands_over(text: str, narration: re.Match[str]) -> bool:
    lead = _LEAD_END.split(text[max(0, narration.start() - 120) : narration.start()])[-1]
    works = _LANGUAGE_WORK.search(lead) or (narration["set_off"] and _ANY_WORK.search(lead))
    return bool(works) and not _OWN_LEAD.search(lead)
