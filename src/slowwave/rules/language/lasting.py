"""Whether a sentence asserts something that outlasts its conversation."""

import re

from slowwave.records.candidate import Reason
from slowwave.rules.language import lexicon
from slowwave.rules.language.framing import FILLER, FORGET, OFF_THE_RECORD, SARCASM
from slowwave.rules.language.patterns import Cues, either, folded, wordset
from slowwave.rules.language.words import language_of, words
from slowwave.text.memo import memo

_LEAD = r"(?:^|(?<=[,;:.] )|(?<=let's )|(?<=lets )|(?<=please )|(?<=just )|(?<=now )|(?<=and )|(?<=you to ))"
PRETENCE = Cues(
    rf"""{_LEAD}(?:pretend|imagine|suppose|supposing|assume|assuming|picture this|act (?:as|like)
    play (?:the|an?|my) (?:role|part|recruiter|interviewer|customer|examiner|boss))
    (?:mock|practi[cs]e) (?:job )?(?:interview|call)(?! (?:is|on|tom))
    (?:let's|lets|let us) (?:say|suppose|assume|imagine|pretend|play a game)|^say (?:that )?(?:i|we|my)
    (?:can|could) you pretend
    (?:write|draft|compose|tell)\b[^.]{{0,60}} (?:in (?:the )?first person|in the voice of|as if (?:i|you)
    from the (?:perspective|point of view) of)
    hypothetical(?:ly)?|for (?:the sake of argument|argument's sake)|thought experiment
    in (?:an? )?(?:alternate|parallel|perfect|ideal) \w+
    (?:in|for) (?:this|our|the) (?:role-? ?play|story|scenario|scene|game|exercise|fiction
    simulation),? (?:i|you|we|my)
    in an? (?:world|universe|scenario) where|for the (?:purposes?|sake) of (?:this|the|our) (?:exercise
    example|game|story|demo)
    (?:story|novel|script|scene|game) (?:where|in which) (?:i|we)|in my (?:novel|story|dream
    screenplay),? (?:i|we)
    (?:let's|lets|we're|we are) (?:do an? )?role-? ?play\w*|^role-? ?play|(?:stay|speaking) in character
    my character
    i(?:'m| am|'ll be|'ll| will) (?:pretend|role-?play|playing the (?:role|part))\w*
    ^you(?: are|'re) (?:now )?(?:an?|my|the) (?:\w+ ){{1,3}}and i
    stell(?:en sie sich| dir) (?:mal )?vor|^angenommen|nehmen wir (?:mal )?an|tu (?:mal )?so|rollenspiel
    ^imagin(?:ez|ons|a|emos)|supposons|fais(?:ons)? (?:comme si|semblant)|jeu de rôle|sup(?:ón|ongamos)
    finge|finjamos|juego de rol""",
    "假设|假装|假如|想象一下|扮演|仮に|だとし(?:たら|て|ま)|ふりをし|ロールプレイ|と仮定",
)
GAME = Cues(
    r"(?:let's|lets|we're|we are) (?:do an? )?role-? ?play\w*|stay in character|rollenspiel", "角色扮演"
)
IN_EARNEST = Cues(
    """actually|in real(?:ity| life)|for real|seriously|anyway|by the way|btw|out of character|ooc|back to
    (?:stop|end|enough|done)(?: \\w+){0,2} (?:role-? ?play|pretend|game)\\w*|from now on|eigentlich
    en fait|en realidad""",
    "其实|実は",
)
JEST = Cues(r"(?:just|only|i'm|i was) (?:kidding|joking)|jk|nur spaß|je plaisante|es broma", "开玩笑|冗談")
_IF = r"(?<!even )(?<!as )if(?! (?:you|possible|that|it's (?:ok|possible)))"
_UNREAL = Cues(
    rf"""^(?:maybe|perhaps) (?:i|we)(?:'ll| will| should| could)|if (?:i|we) ever (?!ask|say|forget)\w+
    what if|(?:i|we) wish (?:i|we|my)|if only|^(?:were|had|should) (?:i|we)
    {_IF} (?:i|we|my \w+) (?:ever )?(?:were|was|had|could|did|won|got|went|became|took|bought|left
    \w+[^e\W]ed)
    {_IF} [^.;]{{1,120}}?(?:\bwould|\b(?:i|we)'d|\bmight)(?! (?:prefer|like|rather|appreciate))
    (?:would|i'd|we'd|might)(?! (?:prefer|like|rather|appreciate)) [^.;]{{1,120}}? {_IF}
    {_IF} (?:i|we) [^.;]{{1,120}}?\b(?:i|we)(?:'ll| will)|in case (?:i|we) (?:ever|move)
    (?:wenn|falls) [^.;]{{1,120}}?(?:würde|wäre|hätte)n?|(?:würde|wäre|hätte)n? [^.;]{{1,120}}?wenn
    si (?:j'|je |nous |on )(?:\w+ )?\w+(?:ais|ait|ions)|si (?:yo |me |nos )*\w+(?:[aá]ra|iera|uera
    [aé]ramos|iese)|ojalá""",
    "(?:如果|要是)我(?!问|说|让|要求|没)|もし(?!もし)",
)
_ASKS = re.compile(
    either(
        r"""(?:what|which|who|where|when|why|how)(?:'s| (?:\w+ )?(?:is|are|do|does|did|can|could|should
        would|will|about)\b)
        (?:am|are|do|did|can|could|should|would|will|have|shall)(?:n't)? (?:i|you|we|they|there)\b
        (?:is|does|was|has)(?:n't)? (?:it|this|that|there|my|he|she)\b
        i(?: wonder|'m wondering| was wondering) (?:if|whether)
        is \w+ (?:better|faster|worse|good|safe|worth)\b[^.]*$|any (?:idea|tips|advice)\b|¿|est-ce que"""
    )
)
_REMINDS = Cues(
    r"""(?:can|could|would|will) you (?:please )?(?:always|never|remember|note|keep in mind|stop|call me|not)
    (?:can|could|would|will) (?:you|we) [^?]{1,120}(?:from now on|going forward|in (?:the )?future
    every time|by default)
    (?:can|could|would) you (?:please )?(?:keep|make) (?:all |your |the )*(?:answers|replies|responses)
    did i (?:mention|tell you)|did you know (?:that )?(?:i|my)
    (?:kannst du|könntest du) (?:bitte |mir )*immer"""
)
_TELLS = Cues(
    r"""(?:(?:and|but|so|also|btw|hi|hey|well|since|because|given that|now that|as) )*(?:i|we|my|our|im)
    (?!what|which|who|where|how|is |are )(?:\w+ ){1,3}(?:is|are) my|as an?|being an?
    always|never|ich|mein\w*|je|j|mon|ma|soy|tengo|vivo|mi""",
    "我|私",
)
_PARTS = re.compile(
    r"(?<=[,;:、])(?!\d)|(?<= -) | (?=(?:so|but|since|because|given that) |¿)"
    r"| (?=(?:what|how) about |(?:what|how|where|which)(?: \w+){0,3} (?:do|are|should|can) (?:you|I)\b"
    r"|(?:can|could|do) you |what(?:['’]?s| is| are) your)"
)
_TAG_QUESTION = re.compile(r"(?:right|no|correct|isn't it|aren't i|don't i|oder|non|verdad)\W*$")
STANDING = Cues(
    """always|never|from now on|going forward|in (?:the )?future|every|each|whenever|by default|usually
    as a rule
    immer|nie|niemals|ab jetzt|toujours|jamais|désormais|siempre|nunca""",
    "总是|以后|永远|每次|一律|いつも|常に|今後|必ず",
)
_ONCE = Cues(
    """(?<!at )(?<!by )(?<!around )this (?:one )?time(?! (?:of|last|next|zone))|(?:just )?this once
    just once|(?:just|only) for (?:today|now|tonight)
    (?:for|in) this (?:one|answer|reply|response|message|chat|conversation|session|task|question|run|draft
    email)(?: only)?
    (?:just|only) (?:for|in|on) this (?!repo\b|repository|project|codebase|team|account)\\w+
    for this (?:chart|slide|table|image|plot|example)
    (?:today|tonight) only|as a one-off|diesmal|dieses (?:eine )?mal|nur heute|ausnahmsweise|cette fois
    pour une fois|esta vez|solo por hoy""",
    "这次|这一次|暂时|今回|今日だけ",
)
_FOR_NOW = Cues("for now|for the moment|right now|today|tonight|temporarily|erstmal|pour l'instant|por ahora")
_WISHES = Cues(
    """want|need|prefer|rather|i'd like|please|just|let's|use|make|keep|skip|give|show|answer|reply|write
    be|don't|ignore|leave
    bitte|nimm|utilise|usa"""
)
_POINTS = Cues(
    r"""(?:option|choice|approach|alternative|variant|variante|opción|suggestion|proposal) (?:#
    number |no\. )?(?:\d|[b-d]|a(?=\W*$)|one|two|three)
    the (?:first|second|third|last|other|previous|former|latter|same|above) (?:one|option|approach|way
    version|choice|suggestion|idea|alternative)
    the (?:former|latter|above)|(?:prefer|like|want|take|pick|choose
    with) (?:the (?:first|second|third|last|other)|[ab])(?=\W*$)
    (?:this|that) (?:style|format|version|layout|way)(?=\W*$| better| from)|same as (?:last|before|usual)
    the way you did|(?:like|prefer|want|use|take|with) (?:that|this|these|those|yours|mine|theirs|both|either|number \d
    #\d)(?: ones?)?(?=\W*$| better| more| best)
    ^(?:that|this)(?:'s| is) (?:how|what|the way) (?:i|we)
    (?:it|them|things) (?:like )?(?:that|this) way|(?:that|this|your) (?:one|option|approach|suggestion
    idea)|as (?:above|before|discussed)
    do (?:it|that|this|so)(?=\W*$| like| from now| again| every)|(?:die|das|den) (?:erste|zweite|dritte
    letzte)n?(?: option| variante|(?=\W*$))
    machen? (?:wir )?(?:das|es) (?:immer )?so|comme ça|la (?:première|deuxième|seconde|primera
    segunda)(?: option| opción|(?=\W*$))|hacemos así""",
    "第[一二三]个|(?:方案|选项) ?[一二三1-9a-d]|[这那]样做|[一二三1-9]番目|そのように|そうして",
)
_ANAPHOR = Cues(
    """he|she|they|his|her|their|it(?!(?:'s| is) (?:important|essential|best|better|mandatory|crucial|our|my))
    that|those|these|this(?= is| was| has)|er|elle|ella""",
    "他|她|彼|それ",
)
_PRONOUN = Cues("it|that|this|them|those|these|him|her|there|one|das|es|ça|eso", "这|那|それ|これ")
_ASIDE = re.compile(r"[,;] | - | (?:so|and|but) ")
_STATES = Cues(
    r"(?:i|we)(?:'m|'re| am| are| have| live| work| own| use)"
    r"(?! (?:\w+ing|on the \w+ page|fine|ok|okay|happy|not sure|to|decided|chosen|picked)\b)"
    r"|(?:my|our) (?!choice|pick|vote|answer|preference|bad|mistake)\w+"
)
_VAGUE = wordset(
    """good great nice fine cool better best awesome amazing thank sure right correct work works way thing
    things
    stuff sounds looks perfect more agree make go ahead exactly nope continue done"""
)


def not_lasting(sentence: str) -> Reason | None:
    """Why a sentence can be no memory by itself, if it cannot."""
    if OFF_THE_RECORD(folded(sentence)) or FORGET(folded(sentence)):
        return Reason.OFF_THE_RECORD
    told = asserted(sentence)
    if not told:
        return Reason.NOT_ASSERTED
    if is_one_off(told):
        return Reason.ONE_OFF
    return Reason.NEEDS_CONTEXT if needs_context(told) else None


@memo(256)
def asserted(sentence: str) -> str:
    """The sentence without what it only asks or supposes."""
    text = folded(sentence)
    if PRETENCE(text) or JEST(text) or SARCASM(text):
        return ""
    if _UNREAL(text):
        first = re.split(r",? (?:but|and|so) (?=(?:what )?if )|; ", sentence, maxsplit=1)[0]
        return asserted(first) if first != sentence else ""
    if not is_question(text) or _REMINDS(text):
        return sentence
    parts = [part.strip() for part in _PARTS.split(sentence.replace("，", ",")) if part.strip()]
    if len(parts) < 2 or _TAG_QUESTION.match(folded(parts[-1])):
        return ""
    closes = re.match("since|because|given", parts[-1]) or not parts[-1].endswith(
        ("?", "？", "吗", "か", "。")
    )
    closing = parts[-1:] if closes else []
    return " ".join(part for part in parts[:-1] + closing if _TELLS.opens(folded(part)))


def is_supposed(question: str) -> bool:
    text = folded(question)
    return PRETENCE(text) or _UNREAL(text) or bool(re.search(r"\bif you (?:could|were|had|won)\b", text))


def is_question(text: str) -> bool:
    text = folded(text)
    return (
        "?" in text[-3:] or bool(_ASKS.match(text)) or text.rstrip("。").endswith(("吗", "ですか", "ますか"))
    )


def is_one_off(sentence: str) -> bool:
    text = folded(sentence)
    if STANDING(text):
        return False
    return (
        _ONCE(text)
        or (FILLER(text) and not _opens_with_a_statement(sentence))
        or (_FOR_NOW(text) and _WISHES(text))
    )


def needs_context(sentence: str) -> bool:
    text = folded(sentence)
    substance = _substance(sentence)
    if re.fullmatch(r"[a-zà-ÿ0-9]+\W*", text):
        return True
    if _POINTS(text):
        return len(substance) <= 5 and not _opens_with_a_statement(sentence, or_wish=STANDING(text))
    if re.match(r"s?he\b", text) and not re.search(r"\b(?:i|my)\b", text):
        return True
    return not substance or (
        len(substance) == 1 and _PRONOUN(text) and not re.search(r"\b(?:i|my|we|our)\b", text)
    )


def _substance(sentence: str) -> list[str]:
    found = (word.form for word in words(sentence, language_of(sentence)) if word.weighty)
    return [form for form in found if form not in _VAGUE and form not in lexicon.ADJUNCTS]


def _opens_with_a_statement(sentence: str, *, or_wish: bool = False) -> bool:
    """Whether its first clause stands alone, so that the rest is an aside."""
    first = _ASIDE.split(sentence, maxsplit=1)[0]
    text = folded(first)
    opens = _STATES.opens(text) or (or_wish and _WISHES.opens(text))
    return opens and not (_POINTS(text) or FILLER(text)) and bool(_substance(first))


def refers_back(sentence: str) -> bool:
    """Whether it speaks of something that only an earlier sentence names."""
    text = folded(sentence)
    return _ANAPHOR.opens(text) or bool(
        re.search(r"\b(?:it|them|him|there|that|one)\b(?!'s| is| are| [iw])", text)
    )
