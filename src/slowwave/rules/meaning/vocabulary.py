"""The English words that comparing two statements depends on."""

import re

from py_rust_stemmers import SnowballStemmer

from slowwave.rules.sieve import Pattern
from slowwave.text.memo import memo

_STEMMER = SnowballStemmer("english")


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def any_of(words: str) -> Pattern:
    return Pattern(rf"\b(?:{words})\b")


_SYNONYMS = """
    concise short shorter brief briefly terse succinct concisely brevity
    detailed verbose thorough wordy elaborate detail details
    answer answers reply replies response responses respond answered replying responding
    allergic allergy allergies allergisch
    movie movies film films
    chart charts graph graphs plot plots
    child children kid kids
    mother mom mum mama
    father dad papa
    manager boss supervisor
    colleague coworker
    favorite favourite
    color colour colors colours
    car cars vehicle vehicles automobile
    food foods dish dishes meal meals cuisine
    clothes clothing apparel garments
    bike bikes bicycle bicycles
    big large huge
    casual informal
    british uk
    long lengthy
    explain explanation explanations
    meeting meetings meet
    deploy deployment deployments
    example examples sample samples
    flight flights fly flying plane planes
    photo photos picture pictures
    holiday holidays vacation vacations
    doctor physician
    cheap inexpensive affordable
    quiet calm peaceful
    simple plain
    typescript ts
    javascript js
    kubernetes k8s
    documentation docs
    spelling spellings spell
    mode theme themes
    bullet bullets bulleted
    email emails mail
    phone telephone phoned
    postgres postgresql
    database databases db
    repo repos repository repositories
    production prod
    indent indents indentation indenting indented
    day days daily
    week weeks weekly
    month months monthly
    year years yearly annually
    hour hours hr hrs
    minute minutes min mins
    buy bought purchase purchased
    exercise workout workouts
    pdf pdfs
    edit editor editing
    begin start starts started began
"""
_CANONICAL = {word: line.split()[0] for line in _SYNONYMS.strip().splitlines() for word in line.split()}


@memo(20_000)
def stem(word: str) -> str:
    """One form for a word, its inflections and its synonyms."""
    return str(_STEMMER.stem_word(_CANONICAL.get(word, word)))


def stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


REWRITES = [
    (Pattern(pattern), plain)
    for pattern, plain in (
        (r"\b(?:can't|cannot|won't)", "not"),
        (r"n't\b|\bdont\b|\bdoesnt\b", " not"),
        (r"'ve\b", " have"),
        (r"'(?:m|re|ll|d|s)\b", ""),
        (
            r"\b(?:changed (?:my|our|their) minds?|scratch that|on second thoughts?|change of plans?"
            r"|my (?:mistake|bad)|i meant(?: to say)?|correction|on reflection)\b",
            "instead",
        ),
        (r"\b(?:(?:it )?turn(?:s|ed) out|after all|any day|given (?:the|a) choice|just so you know)\b", ""),
        (r"\bthese days\b|\bstarted(?= work)", "now"),
        (r"\b(?:always|usually) ask for\b", "prefer"),
        (r"^(?:(?:sorry|oops|wait|no|update|(?:big|good|some) news)[,:!] )+", ""),
        (
            r"\b(?:grown|grew|shrunk|shrank|risen|rose|fallen|fell|dropped|gone (?:up|down)|down) to(?= [$€£]?\d)",
            "now",
        ),
        (
            r"\b(?:switched|moved|migrated|changed|ported) ((?:our|my|the) [\w ]{1,30}?) from ([\w .]{1,30}?) to\b",
            r", stopped \1 \2, switched to",
        ),
        (r"\b(?:switched|changed) ((?:our|my) \w+(?: \w+)?) to\b", r"\1 is now"),
        (r"\b(?:replaced|swapped|traded) ([\w .]{1,30}?) (?:with|for)\b", r"stopped \1, switched to"),
        (r"\b(?:works?|suits?)(?: me)? (?=best|better|well)|\bgo-to\b|\bof choice\b", "prefer "),
        (r"\b(?:am|is|i) (?:really |very |totally )?into\b|\bpassionate about\b|\bhobby of mine\b", "like"),
        (r"\b(?:is|are) not (?:for me|my thing)\b|\b(?:annoys?|bothers?|irritates?) me\b", "dislike"),
        (r"\b(?:is|are) my thing\b|\blike (?:seeing|having|getting)\b", "like"),
        (r"^i (?:take|drink) my\b", "i like my"),
        (r"\bnon-?stop(?= fl)", "direct"),
        (r"\b(?:leave out|cut out|stop(?= \w+ing\b))", "not"),
        (r"\b(?:want|need)s? (?=an? )", "seek "),
        (r"\b(i|am|is|comes?)(?: originally)? from\b", r"\1 origin"),
        (r"\b(?:moved|relocated) from ([\w ]{1,30}?) to\b", r", stopped \1, moved to"),
        (r"\b(?:like|love|hate)s? my (?=\w+\W*$)", "like own "),
        (r"\bprior to\b", "before"),
        (r"\b(?:less|worse)(?= [\w ]{0,25}than (?!\d))", "not"),
        (r"\bwork(?:s|ing)? out\b", "exercise"),
        (r"\bha(?:ve|s) a (?:taste|weakness|soft spot|passion) for\b", "like"),
        (r"\b(?:long|longer|lengthy)(?= (?:answer|repl|response|explanation))", "detailed"),
        (r"\bnot be (?:too |so )?(?:verbose|wordy|long-winded)\b", "prefer concise"),
        (r"\bgo(?:es)? (?:with|for)\b(?! an? )", "prefer"),
        (r"\ban? (?:big |huge )?((?:[\w-]+ ){1,2})(?:fan|lover)\b", r"like \1"),
        (r"\bnot-so-", "un"),
        (r"\b(?:take|pick|choose)s?(?= [\w ]{1,30} over\b)", "prefer"),
        (r"\bwork(s|ing)? from home\b|\bwfh\b", "work remotely"),
        (r"\bany more(?=\W*$)", "anymore"),
        (r"\bbeats?(?= \w+ for me)", "than"),
        (r"\b(?:tele)?phone calls?\b|\bcalling(?=\W*$)", "phone"),
        (r"\bin[- ]depth\b", "detailed"),
        (r"\bus (?=english|spelling)", "american "),
        (r"\b(?:by the way|for the record|from now on|going forward|keep in mind|make sure|of course)\b", ""),
        (
            r"\b(?:in general|as a rule|at the moment|at all|a lot|to[ -]the[ -]point|not only)\b",
            "",
        ),
        (r"\b(?:ha(?:ve|s) )?an? (?:\w+ )?(?:aversion|dislike|distaste) (?:to|for|of)\b", "dislike"),
        (r"\b(?:ha(?:ve|s) )?an? (?:\w+ )?preference for\b", "prefer"),
        (r"\bha(?:ve|s) an? ((?:\w+ ){1,3}(?:allergy|intolerance))", r"\1"),
        (r"\b(?:an? )?(?:big |huge )?fan of\b|\b(?:fond of|keen on|live without)\b", "like"),
        (r"\bnot (?:stand|bear|care for)\b|\b(?:stays?|steers?) (?:away from|clear of)\b", "dislike"),
        (r"\bnot mind\b", "tolerate"),
        (
            r"\bno (?:longer|more)\b(?! than)|\bg(?:ave|iven) up\b|\bgot rid of\b|(?<!get )\bused to\b",
            "stopped",
        ),
        (r"\b(?:switched|moved|migrated|changed|upgraded|downgraded) (?:away |over )?from\b", ", stopped"),
        (r"\b(?:instead of|rather than|as opposed to|in place of|(?:better|more) than(?! \d))", "than"),
        (
            r"\b(?:ha(?:ve|s)(?: already)?(?: got)?|owns?) (?=(?:an?|any|no|one|two|three|four|five|six|\d+) )",
            "own ",
        ),
        (
            r"\b((?:sold|quit|stopped|cancell?ed) [\w ]{1,30}?) (?:last \w+|yesterday|(?:an?|\w+) \w+ ago)\b",
            r"\1",
        ),
        (r"\bbullet(?:ed)? (?:point|list)s?\b", "bullets"),
        (r"\bsci-?fi\b", "science fiction"),
        (r"\bvs code\b|\bvisual studio code\b", "vscode"),
        (r"\b(snake|camel|kebab|pascal)[ _-]case\b", r"\1case"),
        (r"\b(\w+)-free\b", r"\1free"),
        (r"\bonce(?= (?:a|per|every) )", "1 times"),
        (r"\btwice\b", "2 times"),
        (r"\ban? (?=hour\b|(?:month|year|week) now\b)", "1 "),
        (r"(?<=\d) ?([ap])\.?m\b\.?", r"\1m"),
    )
]
"""Phrases, each replaced by the plainest way to say it."""

NUMBERS = {
    word: str(value)
    for words, values in (
        ("zero one two three four five six seven eight nine ten eleven twelve", range(13)),
        ("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", range(13, 20)),
        ("twenty thirty forty fifty sixty seventy eighty ninety hundred", range(20, 101, 10)),
    )
    for word, value in zip(words.split(), values, strict=True)
}

NEGATIONS = _set("not no never neither nor none nicht kein keine keinen nie niemals jamais pas nunca 不 没")
AVERSIONS = _set(
    """dislike dislikes hate hates avoid avoids avoiding detest detests despise despises loathe loathes
    refuse refuses averse skip omit"""
)
RETRACTIONS = _set("stopped stop quit sold cancelled canceled dropped ditched abandoned anymore left")
LIKING = _set("like likes love loves enjoy enjoys adore adores dislike dislikes hate hates detest loathe")
USING = _set("use uses using used")
CHOOSING = _set(
    """prefer prefers preferred preferring preference rather favor favors favour favours choose chooses pick
    opt opts want wants"""
)
PREPOSITIONS = _set("in on at for with during when while if unless except every each per from by as about")
CLAUSE_BREAKS = _set(", ; . ! ? ( ) - but because since so although though which whereas however and")
FILLER = (
    LIKING
    | USING
    | CHOOSING
    | PREPOSITIONS
    | _set(
        """i me my mine myself we us our ours you your user users they them their he him his she her it its
        a an the this that these those there here some any all or of to into is am are was were be been being
        do does did doing have has had having will would should shall must can could please always usually
        generally typically really very much strongly definitely absolutely totally quite just also too only
        actually now currently recently lately still already again ever want wants wanted need needs keep
        keeps kept give gives given get gets got getting make makes show shown see stick go goes going
        write writes written remember note know fyi btw oh well ok okay yes yeah hey thanks thing things
        something anything kind sort type way more most better best what who where how up out far around
        approximately personally honestly possible whenever appreciate switched switch changed instead
        presented formatted provide one ones nowadays then back everything everywhere anywhere often
        mostly normally kindly decided sure"""
    )
)
FRAMING = stems(
    """answer format result data output present display put include add find easy easier clear clearer person guy
    take favorite style default option choice app form way time stuff content text message explain send share
    receive come make help helpful useful nice great good ideal tend lean toward towards try seek list set
    genre deliver talk speak address file treat method approach manner version lot bit feel think believe look going"""
)
"""Words that wrap a wish without changing what is wished for."""
ACTIVITIES = stems(
    "eat drink wear watch listen play read book order buy sit schedule follow drive travel stay contact code learn"
)
"""A wish for a thing may name what is done with it, as in "coffee" and "drinking coffee"."""
WISH = any_of(
    r"(?:like|love|enjoy|adore|hate|dislike|detest|want|appreciate|avoid|pick|choose|favou?r|opt)s?|prefer\w*"
    r"|rather|please|always|never|best|better|favou?rite|should|must|than|person|stick"
    r"|^\W*(?:do not|not|no|use|keep|give|show|explain|schedule|book|walk|set|tell|be"
    r"|make|write|format|respond|reply|answer|send|put|skip|run)"
)
ADDITIVE = any_of(r"also|too(?=\W*$)|as well|another|second|additionally|auch")

VERBS = stems("live work run own drive speak play eat drink move deploy call take read manage lead keep")
RELATIONS = stems(
    """sister brother mother father parent wife husband spouse partner girlfriend boyfriend fiance son daughter
    child baby friend colleague manager neighbor neighbour roommate cousin aunt uncle niece nephew grandma
    grandpa grandmother grandfather client customer cat dog"""
)
OPEN_ENDED = any_of(
    r"allerg\w+|intoleran\w+|likes?|loves?|enjoys?|dislikes?|hates?|avoids?|own|speaks?|plays?|knows?"
    r"|visited|been to|interested|afraid|hobby|hobbies|learning|mag|liebe|spreche"
)
"""What a person can have any number of, so that a second value does not displace the first."""
OPEN_ENDED_CHINESE = re.compile("过敏|喜欢|讨厌")
CHANGE = any_of(
    r"now|nowadays|currently|switched|moved|changed|upgraded|downgraded|migrated|instead|anymore|stopped"
    r"|went (?:up|down)|increased|raised|pushed|postponed|became|promoted|renamed|reached|replaced"
    r"|decreased|reduced|lowered|rescheduled|jetzt|umgezogen"
)
TALLY = any_of(
    r"so far|already|now|currently|since|total|up to|personal best|record|the (?:past|last)|have \w+"
)
UNREAL = any_of(
    r"if|might|(?<!\b[io]n )may(?! \d|\W*$)|maybe|perhaps|wish"
    r"|(?:planning|plans? to|hop\w+ to|think\w* (?:of|about)|wants? to|dream\w* of|going to)|considering"
)
BYGONE = any_of(
    r"(?:was|were)(?! \w+ing)|lived|worked|grew up|born|ago|yesterday|today|previously|formerly|visited"
    r"|went(?! up| down)|ran"
    r"|(?<!the )last (?:night|week|weekend|month|year)|in (?:19|20)\d\d|on \d+/\d+"
)
