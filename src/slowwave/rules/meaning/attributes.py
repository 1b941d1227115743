"""Attributes that hold one value at a time, and how people state them."""

import re
from collections.abc import Iterator

from slowwave.rules.meaning.vocabulary import RELATIONS, stem, stems
from slowwave.rules.sieve import Pattern

_END = (
    r"(?=$|[,;!?()]|\.(?:\s|$)| (?:and|but|with|since|for|as|because|so|where|which|last|in|at|on|from|-)\b)"
)
_VALUE = rf"(?P<value>[^,;!?()]{{1,60}}?){_END}"
_NOW = r"(?:(?:now|currently|still|just|recently) )?"
_OWNED = (
    r"favou?rite \w+(?: \w+)?|(?:first |last |full |user)?name|(?:e-?mail|home|billing|shipping) address|e-?mail"
    r"|address|(?:phone|mobile) number|time ?zone|(?:job )?title|role|manager|boss|birthday|pronouns|budget"
    r"|(?:main|primary|default|preferred) \w+(?: \w+)?|renewal date|deadline|region|editor|doctor|dentist|bank"
)
_JOBS = (
    r"engineer|developer|programmer|designer|teacher|nurse|doctor|lawyer|accountant|analyst|scientist|chef"
    r"|manager|consultant|architect|pharmacist|electrician|journalist|professor|director"
)
_PATTERNS = [
    (name, Pattern(r"\b" + pattern.replace("VALUE", _VALUE)))
    for name, pattern in (
        ("home", r"(?:lives?|living|resides?|residing|based|settled) in VALUE"),
        ("home", r"(?:moved|relocated) (?:back |house |over |out )?to VALUE"),
        ("home", r"(?P<value>\w+(?: \w+)?) is (?:now |still )?(?:where i live|(?:my |our )?(?:new )?home\b)"),
        ("home", rf"home (?:city )?is {_NOW}(?:in )?VALUE"),
        ("home", r"(?:wohne|wohnt|lebe|lebt) (?:jetzt )?in VALUE"),
        ("home", r"(?:bin|sind) (?:\w+ )?nach (?P<value>\w+) (?:um)?gezogen"),
        ("home", r"(?:vivo en|j'habite à|je vis à|me mudé a|j'ai déménagé à) VALUE"),
        ("home", r"我们?(?:现在|目前|已经|最近|刚)?(?:住在|搬到了?|搬去了?)(?P<value>[^\W了]{2,8})"),
        ("employer", r"(?:works?|working|employed) (?:as an? [\w ]{1,30} )?(?:at|for|by) VALUE"),
        ("employer", rf"(?:employer is|(?:new|a) (?:job|position|role) (?:at|with)) {_NOW}VALUE"),
        ("employer", rf"(?:an? (?:\w+ ){{0,2}})?(?:{_JOBS}) at VALUE"),
        ("employer", r"(?:started(?: work| working)? at|hired by|switched (?:jobs|companies) to) VALUE"),
        ("employer", r"joined (?P<value>\w+(?: \w+)?) as\b"),
        ("employer", r"arbeite (?:jetzt )?(?:bei|für) VALUE"),
        ("job", r"(?:was |got )?promoted to (?:an? )?VALUE"),
        ("manag", r"(?:reports?|reporting) to VALUE"),
        ("manag", r"^(?P<value>\w+(?: \w+)?) is (?:now )?my (?:new )?(?:manager|boss)\b(?!')"),
        (
            "",
            rf"^(?P<value>\w+(?: \w+)??) {_NOW}(?P<name>(?:owns|leads|maintains) (?!an? )[\w/ -]+?)(?: now)?\W*$",
        ),
        ("time zone", r"in (?:the )?(?P<value>\w+) time ?zone"),
        ("job", r"(?:works?|working) (?:(?:at|for) [\w ]{1,30} )?as an? VALUE"),
        ("job", rf"(?:i|am|is) {_NOW}an? (?P<value>(?:\w+ ){{0,2}}(?:{_JOBS}))\b"),
        (
            "plan",
            r"(?:on|to|has|have|using|uses?) (?:the|an?|your) (?P<value>\w+) (?:plan|tier|subscription)\b",
        ),
        ("plan", rf"(?:plan|tier|subscription) is {_NOW}(?!to )VALUE"),
        (
            "plan",
            r"(?:(?:up|down)graded|changed|switched) (?:our |my |their )?(?:plan|subscription) to VALUE",
        ),
        ("nickname", r"(?:call me|be called|go(?:es)? by) (?!at |on |by |when |if |after |before )VALUE"),
        ("age", r"(?:i|am|is|turned) (?:now )?(?P<value>\d{1,3})(?: years? old| now|(?=[.,]?$))"),
        ("car", r"drives? an? VALUE"),
        ("region", r"(?:deploys?|hosts?|hosted) (?:in|to) (?P<value>[a-z]+-[a-z]+-?\d)"),
        ("", rf"(?P<name>{_OWNED}) (?:is|are|(?:has )?changed to) {_NOW}VALUE"),
    )
]
_ALIAS = re.compile(r"(?<=mail) address|(?<=phone) number|job (?=title)|(?<=e)-")
HINTS = {
    "home": Pattern(r"\b(?:liv(?:e|es|ing)|mov(?:ed|ing)|relocat\w+|home|settled|apartment|flat)\b"),
    "employer": Pattern(r"\b(?:joined|hired|job|employer|offer|started)\b"),
    "plan": Pattern(r"\b(?:(?:up|down)graded|plan|tier|subscription)\b"),
}
"""Words that may change an attribute in a way that no pattern reads."""
FREE_VALUES = re.compile(r"(?:favorit|main|primari|default|prefer) |(?:job|role|titl|plan|car|pronoun)$")
"""The others take a name or a number: "lives in Lisbon" is a home, and "lives in fear" is not."""


_EQUATION = Pattern(
    r"\b(?:[Mm]y|[Oo]ur|[Tt]he user's|^The) (?P<thing>(?:[\w'-]+ ){1,4}?)is (?:now |actually |called |named )*"
    r"(?P<article>an? )?(?P<value>[a-z]?[A-ZÀ-Þ][\w'&-]*(?: [A-ZÀ-Þ\d][\w'.&-]*){0,3})(?: now| these days)?[.!]?$"
)
_ONE_OF_MANY = RELATIONS - stems("manager") | stems(
    """hobby interest goal project product stack backend frontend app api service code codebase site team company
    problem issue error bug answer result example winner plan family name vendor
    supplier competitor teammate pet language background"""
)
"""Things of which a person has several, or that several names describe at once."""
_SEVERAL = stems("other old former previous first second last next")
_NATIONALITY = re.compile(r"\w{2,}(?:ish|ese|[ci]an)|French|German|Dutch|Greek|Swiss|Korean|Thai")


def named_thing(text: str) -> tuple[str, str] | None:
    """The thing and its name in "my accountant is Noor" or "our printer is a Brother", where there is but one."""
    match = _EQUATION.search(text)
    if not match or _NATIONALITY.fullmatch(match["value"]):
        return None
    thing = [stem(word.removesuffix("'s")) for word in match["thing"].lower().split()]
    if thing[-1] in _ONE_OF_MANY or not _SEVERAL.isdisjoint(thing):
        return None
    return " ".join(
        [*(word for word in thing if word not in ("new", "current")), "is", "a" * bool(match["article"])]
    ), match["value"]


def stated_attributes(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each attribute that a lower-case text gives a value, with the match, whose group `value` holds it."""
    for name, pattern in _PATTERNS:
        if match := pattern.search(text):
            yield name or _ALIAS.sub("", match["name"]).replace("timezone", "time zone"), match
