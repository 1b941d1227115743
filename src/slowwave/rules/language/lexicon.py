"""The closed classes of words that checking a statement against its sentence depends on."""

import re

from slowwave.rules.language.patterns import wordset
from slowwave.rules.meaning import vocabulary
from slowwave.rules.sieve import Pattern

LIGHT = {
    "en": wordset(
        """i me my mine myself we us our ours you your user users they them their theirs he him his she her
        it its
        themselves himself herself a an the this that these those there here some any all of am is are be been
        being do does doing please always usually generally typically really very much strongly definitely
        absolutely totally quite just also too actually now currently still already ever so oh well ok okay
        yes
        yeah yep hey hi hello thanks btw fyi honestly personally remember note what which who where how either
        entirely completely strictly truly super wow haha lol per got preference"""
    ),
    "de": wordset(
        """ich mich mir mein meine meinen meinem meiner wir uns unser unsere du dein deine er sie es sein
        seine
        ihr ihre der die das den dem des ein eine einen einem einer bin ist sind bist bitte immer sehr auch
        jetzt
        nutzer nutzerin benutzer benutzerin übrigens ja welche welchen welcher welches wo wie was hast habe
        hat haben"""
    ),
    "fr": wordset(
        """je j me m moi mon ma mes nous notre nos tu vous votre ton ta il elle son sa ses le la les l un
        une des
        du de d suis est sont sommes êtes toujours très aussi utilisateur utilisatrice ne n s se c ce que
        qu oui
        quel quelle où plaît te"""
    ),
    "es": wordset(
        """yo me mi mis nosotros nuestro nuestra tu tus te él ella su sus le se el la los las un una de del
        soy es
        son somos eres estoy está estás siempre muy también usuario usuaria favor al que sí qué cuál dónde"""
    ),
    "cjk": wordset("我 的 是 很 也 都 请 你 您 们 吗 呢 吧 啊 个 哪 私 僕 俺 は が を の です ます だ か"),
}
TELLTALES = {
    "en": LIGHT["en"] | wordset("to and for with on at not have"),
    "de": LIGHT["de"] | wordset("und nicht kein keine mit für bei"),
    "fr": LIGHT["fr"] | wordset("et pas à avec pour dans"),
    "es": LIGHT["es"] | wordset("y en con para como tengo gusta"),
}
SELF = wordset("i we user ich wir nutzer benutzer je j nous utilisateur yo soy usuario 我 私 僕 俺")
POSSESSIVES = wordset("my our mein meine unser unsere mon ma mes notre mi mis")
THIRD_PERSONS = wordset("he she they er il elle él ella 他 她 彼 彼女")
RELATIONS = wordset(
    """sister brother sibling mother mom mum father dad parent wife husband spouse partner girlfriend
    boyfriend
    fiance fiancee fiancé fiancée son daughter child children kid baby friend buddy colleague coworker
    teammate
    manager boss neighbor neighbour roommate flatmate cousin aunt uncle niece nephew grandma grandpa
    grandmother
    grandfather grandparent grandson granddaughter client customer cat dog ex landlord cofounder intern
    schwester bruder mutter vater eltern frau mann freund freundin sohn tochter kollege kollegin oma opa
    sœur soeur frère mère père femme mari fils fille ami amie collègue copain copine
    hermana hermano madre padre esposa esposo marido hijo hija amigo amiga jefe jefa novia novio colega
    姐 妹 哥 弟 妈 爸 母 父 姉 兄 妻 夫 娘 息子 朋友 同事 老板 老婆 老公 女儿 儿子 友達 友人 同僚 上司"""
)
ROLES = wordset(
    """doctor dentist teacher therapist trainer coach lead cto ceo cfo vp team company someone somebody
    everyone
    everybody people others guy"""
)
"""Someone else where they open a clause, and often the speaker elsewhere."""

NEGATIONS = wordset("not no never neither nor none nothing nobody non hardly rarely seldom") | (
    vocabulary.AVERSIONS | wordset("disliked hated avoided stopped stop quit against opposed")
)
CLAUSE_NEGATIONS = wordset(
    """nicht kein keine keinen keinem keiner nie niemals nichts hasse hasst pas jamais aucun aucune déteste
    nunca
    jamás ningún ninguna tampoco odio odia 不 没 别 无 讨厌 ない ません なかっ 嫌い"""
)
"""These can follow what they deny."""
EXCLUSIONS = wordset("without than except ohne statt sans sin")
IMPLIED_NEGATION = re.compile(
    r"\b(?:allerg|intoleran|afraid|fear|scared|phobi|lack|struggl|hard|difficult|unable|un[a-z]{4}"
    r"|dis[a-z]{4}"
    r"|forbid|prohibit|ban|off\b|exclu|omit|miss|los[est]|fail|bad|poor|terribl|awful|annoy|tired|sick"
    r"|only|less"
    r"|few|minim|reject|declin|left|over\b|away|gross|bor[ei]|wish|too\b)|free\b|less\b"
)
"""Words by which a paraphrase can carry a negation."""

CLAUSE_BREAKS = wordset(
    """, ; : . ! ? ( ) - 。 、 and but because since so although though which who whereas however while if
    when
    whenever unless und aber weil sondern wenn et mais car si quand y pero porque cuando 但 けど"""
)
PREPOSITIONS = wordset("in on at for with to as by about during bei für mit im à en dans pour avec con para")
ENGLISH_TOO = wordset("car pour con para mit")
"""Small words of other languages that carry meaning in English."""
ADJUNCTS = wordset("from before after until last next every yesterday today tomorrow recently")
"""They open a phrase and carry meaning."""
RESTRICTIONS = wordset(
    "if when whenever unless except until for during while only wenn für si quand pour cuando para"
)
DEPENDENT = RESTRICTIONS | wordset("that which who")
HEDGES = wordset(
    """might may maybe perhaps probably sometimes occasionally think guess wish hope kidding joking said says
    thinks claims told wait anymore mean sorry wrong false untrue stopped formerly"""
)
MANNERS = {
    word: manner
    for manner, words in (
        ("~like", "like likes love loves enjoy enjoys adore adores prefer prefers preferring favors favours"),
        ("~like", "dislike dislikes hate hates detest detests loathe loathes"),
        ("~want", "want wants need needs"),
        ("~use", "use uses using give show keep"),
        ("~have", "have has having own owns"),
        ("~past", "was were had did"),
        ("~will", "will would can could should must"),
    )
    for word in words.split()
}
"""Verbs that say how someone relates to a thing. Two statements that share only these are unrelated."""

IRREGULAR = {
    form: line.split()[0]
    for line in [
        "go went gone",
        " eat ate eaten",
        " run ran",
        " write wrote written",
        " take took taken",
        " make made",
        "\n    see saw seen\n    ",
        " drive drove driven",
        " grow grew grown",
        " teach taught",
        " win won",
        " lose lost",
        " find found",
        " meet met",
        " feel felt\n    ",
        " speak spoke",
        " sing sang",
        " swim swam",
        " fly flew",
        " build built",
        " sell sold",
        " pay paid",
        " leave left",
        " drink drank\n    ",
        " work job career employed",
        " live reside resides",
        " marry married wife husband spouse",
        " study student school college\n    ",
        " essen esse isst",
        " pet dog cat puppy kitten",
        " old age",
        " name call called",
        " child son daughter",
    ]
    for form in line.split()
}
"""Forms and near-synonyms, which show that two statements are related but not that they agree."""

NUMBERS = vocabulary.NUMBERS | {
    word: str(value)
    for words in (
        "zwei drei vier fünf sechs sieben acht neun zehn",
        "deux trois quatre cinq six sept huit neuf dix",
        "dos tres cuatro cinco seis siete ocho nueve diez",
        "二 三 四 五 六 七 八 九 十",
        "两",
        "twice",
    )
    for value, word in enumerate(words.split(), 2)
}
IMPLIED_NUMBERS = {
    word: str(value)
    for words in (
        "second third fourth fifth sixth seventh eighth ninth tenth",
        "both",
        "couple",
        "pair",
        "twins",
    )
    for value, word in enumerate(words.split(), 2)
} | {"decade": "10", "dozen": "12", "noon": "12", "a": "1", "an": "1", "first": "1", "once": "1"}

REWRITES: list[tuple[Pattern, str]] = [
    (Pattern(pattern), replacement)
    for pattern, replacement in (
        (r"\b(?:can'?t|cannot|couldn't) (?:wait|believe|get enough of|live without|stop|help)\b", "eager"),
        (r"\b(?:can'?t|cannot) (?:stand|bear)\b|\b(?:do not|don't) care for\b", "dislike"),
        (r"\b(?:can'?t|cannot)\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n['’ ]t\b|(?:(?<=\bdo)|(?<=\bdoes)|(?<=\bdid)|(?<=\bis))nt\b", " not"),
        (r"(?:'d| would) prefer\b", " prefer"),
        (r"(?:'d| would) (?:like|rather)\b", " want"),
        (r"'(?:ll|d)\b", " will"),
        (r"(?:'ve| have| has) been\b|'(?:m|re|s)\b", ""),
        (r"'ve\b", " have"),
        (r"\bim\b(?= (?:an?|not|\w+ing)\b)", "i"),
        (r"\b(?:by the way|for the record|from now on|going forward|keep in mind|make sure|of course)\b", ""),
        (r"\b(?:in general|as a rule|these days|at all|a lot|not only|for future reference|por favor)\b", ""),
        (r"\b(?:no (?:wonder|doubt|matter|worries|problem)|nothing (?:like|beats|better than))\b", ""),
        (r"^(?:no|nope)\b(?= ?,| i\b| we\b| my\b)", ""),
        (r"\b(?:ha(?:ve|s) )?an? (?:\w+ )?(?:aversion|dislike|distaste) (?:to|for|of)\b", "dislike"),
        (r"\b(?:ha(?:ve|s) )?an? (?:\w+ )?preference for\b", "prefer"),
        (r"\b(?:big |huge )?fan of\b|\b(?:fond of|keen on)\b", "like"),
        (r"\b(?:stays?|steers?) (?:away from|clear of)\b", "avoid"),
        (r"\bno longer\b|\bg(?:ave|iven) up\b", "stopped"),
        (r"(?<!get )\bused to\b", "formerly"),
        (r"\b(?:instead of|rather than|as opposed to|in place of)\b", "than"),
        (r"\b(prefer\w* (?!to |not )(?:(?!to )[\w-]+ ){1,6}?)(?:to|over)\b", r"\1than"),
        (r"\b(more|less|fewer|older|younger|longer|shorter) than(?= [$€£]?\d)", r"\1"),
        (r"\b(?:more|better) than\b", "than"),
        (r"\bworks? as (?=an? )", ""),
        (r"(?<=\d),(?=\d{3}\b)|(?<=\d):00\b|(?<=\d)(?:st|nd|rd|th)\b", ""),
        (r"(?<=\d)k\b", "000"),
        (r"用户|ユーザー", "我"),
        (r"不错|不仅|不过|特别|别人|别的|少ない|危ない", "~"),
    )
]
