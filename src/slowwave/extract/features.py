"""What the built-in extractor's head sees of a sentence, apart from its embedding."""

import re
from itertools import combinations, pairwise

from slowwave.rules.sieve import Pattern
from slowwave.text.sentences import normalise

# Chinese and Japanese put no spaces between words, so each of their characters is a token.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_GLANCE = 1000
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+|[?,:`/]")
_MENTION = re.compile(r'"[^"]*"|`[^`]*`')
"""Words in quotes are spoken of, not meant."""
_CODE = re.compile(
    r"`|\w\(\)|[a-z]_[a-z]|\b[a-z]{2,}[A-Z]|(?:[A-Z][a-z]+){2}[A-Z]|\s--?[a-z]|#\d|\b[A-Z]{2,5}-\d{1,4}\b|\w\.[a-z]{2,4}\b"
)


def _cue(words: str, unspaced: str = "") -> Pattern:
    return Pattern(rf"\b(?:{words})\b" + (unspaced and f"|{unspaced}"))


_ANNOUNCED = _cue(
    r"(?:^|(?<=[,:;] )|(?<=please )|(?<=you must )|(?<=you should )|(?<=remember to ))"
    r"(?:always|never) (?!mind|been|seen|had|heard|\w+(?:[^s]s|[^e]ed)\b)\w+|do(?:nt| not) ever|under no circumstances"
    r"|from (?:now|here) on|going forward|for future reference|^(?:in (?:the )?future|in general|next time)"
    r"|(?:for good|permanently)$|if you ever|(?:whenever|any ?time) you|wherever (?:possible|we can|you can)"
    r"|(?:our|the|team|company|as a) (?:general )?(?:rule|convention|policy|standard practice)(?= is| here|[,:])"
    r"|^in (?:this|our) (?:repo|repository|codebase|project)|^(?:please )?remember(?: that|(?=[,:]))"
    r"|(?<=, )ever$|rule of thumb|house rule|as you go"
    r"|(?:everywhere|anywhere|throughout|across) (?:in )?(?:this|the|our) (?:repo|codebase)"
    r"|any(?:thing| \w+(?: \w+){0,2}) you (?:notice|spot|come across|touch|write|create|add)(?! in (?:this|the)\b)"
    r"|we (?:should|must) (?:always|never)|every(?:one|body) (?:must|should|has to)"
    r"|ab (?:jetzt|sofort)|niemals|désormais|dorénavant|^ne \w+ jamais"
    r"|a partir de ahora|de ahora en adelante|^nunca \w+[ae]s",
    "从现在开始|永远不要|总是使用|所有人都必须|必ず|今後は",
)

_SETTLED = _cue(
    r"^(?:this|our) (?:repo|repository|codebase|project|monorepo) (?:is (?:still |now )?(?:on|pinned|built|written)"
    r"|uses|runs on|targets)|(?:were|are|is|im|am) (?:\w+ )?(?:pinned to|locked to|on) [a-z.]+ v?0\.0"
    r"|(?:were|we are|im|i am) (?:\w+ )?on (?:the|an?|your) (?:\w+ ){1,2}(?:plan|tier|subscription|package)"
    r"|we define|counts? (?:\w+ ){0,3}as \w+ (?:only |if|once|when)"
)
"""How a codebase or an account stands, in words that a task seldom uses."""

_REPROACH = _cue(
    r"(?:^|(?<=[,:] )|(?<=please ))(?:stop|quit) \w+ing|(?:i|ive) (?:already |have )?told you|i keep telling you"
    r"|as i said before|how many times|for the (?:\w+th|last|third) time|we (?:dont|do not) (?:\w+ ){1,6}here"
    r"|in (?:this|our) (?:repo|repository|codebase|project)"
)
"""The agent is told how things are done, or told so again."""

_AT_HAND = _cue(
    r"lets|(?:we|i) (?:will|just|already|still|now|can|could)|(?:looks?|seems?) like|a look|there$|then$"
    r"|^(?:cool|ok|okay|great|nice|good|ah|h+m+|oh|w?h?oops|yeah|yep|yes|so|and|but|because)"
    r"(?!,? (?:i|we) (?:prefer|always|never))"
    r"|(?:^|(?<=, )|(?:on|in|for|to|of|with|about|use|like|need|want|have|do) )that"
    r"|(?:this|these|those|your) (?!repo|codebase|project|team|company)\w+"
    r"|them|(?:have|got|need) one|(?:is|are) now"
    r"|right now|currently|for now|at the moment|so far|yet|again|instead|earlier|suggestions|thoughts"
    r"|other (?:places?|ideas?|names?|options?)|(?:pr|ticket|issue|line|step|phase|option) 0|(?<!-)[a-z]{2,5}-0"
    r"|(?:im|were|am|are) working on|i (?:think|feel|guess|mean|wonder)"
    r"|(?:weve|ive) (?:seen|noticed)|the (?:first|second)",
    r"\?",
)
"""It leans on the conversation around it."""

_TASTE = _cue(
    r"^(?:i|we) (?:(?:really|much|always|usually|generally|strongly|personally|dont|do not|tend to) ){0,2}"
    r"(?:prefer|like|love|hate|dislike|avoid|favou?r|cant stand)(?! (?:the|it|that|this|how|what|where|your)\b)"
)
"""A liking for a kind of thing, and not for one at hand."""

_EACH = _cue(r"each|every|per(?= (?:pr|commit|change|ticket))")

_SOFTWARE = _cue(
    r"(?:commit|merge|rebase|refactor|deploy|debug|lint)\w{0,4}|branch(?:es)?|prs?|push(?:ed)?|git\w*|ci|cli|api|ui"
    r"|(?:test|bug|hook|log|file|folder|function|method|variable|flag|endpoint|script|config|error|repo|package"
    r"|module|command|comment|ticket|session|agent|prompt|string|field|server|build|diff|doc|id|user|button)s?"
    r"|code|codebase|fix\w{0,3}|implement\w*|json|database"
)

# Each cue joins wordings of one meaning in English, German, French, Spanish, Chinese and Japanese,
# so that what is learnt from one of them holds for the rest. Apostrophes are gone when they are matched.
_CUES = {
    "self": _cue(
        r"i|im|ive|my|mine|myself|ich|meine?[mnrs]?|je|jai|jhabite|mon|ma|mes|yo|soy|mis?|tengo|vivo|trabajo",
        "我(?!们)|私(?!たち)|僕|俺",
    ),
    "group": _cue(
        r"we|weve|(?:^|(?<=[,:] )|(?<=that )|(?<=and )|(?<=but )|(?<=fyi )|(?<=btw ))our|wir|"
        r"unsere?[mnrs]?|nous|notre|nos|nuestr[oa]s?|\w{2,}[aei]mos",
        "我们|私たち|弊社|当社|うちの|チーム",
    ),
    "object": _cue(r"us|(?<=\w )(?<!that )(?<!and )(?<!but )(?<!fyi )(?<!btw )our"),
    "taste": _cue(
        r"prefer\w*|favou?r\w*|loves?|enjoy|adore|hate|dislike|detest|despise|loathe|avoid|refuse|avers\w+|fan"
        r"|(?:i|we) (?:\w+ ){0,2}like|cant stand|bevorzug\w+|mag|liebe|hasse|lieber|liebsten|gerne?|lieblings\w+"
        r"|préf[éè]r\w+|j?aime|naime|jadore|déteste|jévite|prefier\w+|preferimos|gustan?|encantan?|odio|evito",
        "喜欢|讨厌|偏好|爱|习惯|好き|好み|嫌い|苦手",
    ),
    "standing": _cue(
        r"always|never(?! mind)|ever|whenever|(?:every|each|any) time|from (?:now|here) on|going forward"
        r"|in (?:the )?future|^by default|as a rule|policy|convention"
        r"|immer(?! noch)|stets|nie|niemals|ab (?:jetzt|sofort)"
        r"|in zukunft|künftig|toujours(?! pas)|jamais|désormais|dorénavant|partir de (?:maintenant|ahora)|siempre|nunca"
        r"|jamás|en adelante",
        "永远|始终|总是|一律|每次|以后|今后|从现在|从不|禁止|一定要|必ず|常に|いつも|絶対|決して|今後|毎回|これから",
    ),
    "announced": _ANNOUNCED,
    "settled": _SETTLED,
    "reproach": _REPROACH,
    "software": _SOFTWARE,
    "account": _cue(
        r"tier|subscription|renew\w*|contract|seats|licen[cs]es|billed|(?:the|our|my) \w+ plan|\w*tarif|vertrag|abo",
        "套餐|合同|续约|订阅|契約",
    ),
    "charge": _cue(
        r"owns|owned by|owner of|responsible for|in charge of|maintains|looks after|leads|report(?:s|ing)? (?:in)?to"
        r"|zuständig|verantwortlich|responsable",
        "负责|汇报|担当",
    ),
    "meaning": _cue(
        r"means?|defined?|counts? as|stands for|we (?:call|count|treat)|for us|around here|internally"
    ),
    "general": _cue(
        r"wherever|where possible|in general|generally|as you go|any(?:thing| \w+(?: \w+){0,2}) you|remember"
        r"|grundsätzlich|generell|en général|en general",
        "尽量|原则上|基本的に|原則",
    ),
    "duty": _cue(
        r"must|ha(?:s|ve) to|required?|muss|müssen|darf|dürfen|doit|doivent|faut|deben?",
        "必须|不得|なければ|いけません|こと$",
    ),
    "all": _cue(
        r"every\w*|each|all|nobody|alle|jede[mnrs]?|chaque|tous|tout le monde|cada|todos", "所有|每|全員|毎"
    ),
    "habit": _cue(
        r"usually|often|typically|normally|mostly|tend|daily|weekly|monthly|weekends?|years?|since"
        r"|meistens|normalerweise|seit|souvent|dhabitude|depuis|suelo|normalmente|desde",
        "通常|经常|一般|普段",
    ),
    "change": _cue(
        r"no longer|any ?more|used to|moved|switched|migrated|quit|stopped|gave up|mehr|umgezogen|gezogen"
        r"|ne \w+ plus|déménagé|ya no|mudé|mudado",
        "不再|搬|改用|引っ越|やめ",
    ),
    "life": _cue(
        r"live|work (?:at|as|for|in)|\w*allerg\w+|alérgic\w|vegan\w*|veg[ae]tari\w+|végéta\w+|born|wohne|lebe|arbeite"
        r"|jhabite|vis|travaille|vivo|trabajo",
        "住|工作|过敏|素食|働|勤め|アレルギー|出身",
    ),
    "kin": _cue(
        r"wife|husband|partner|sons?|daughters?|kids?|children|mom|mum|mother|dad|father|parents|sisters?|brothers?"
        r"|family|frau|sohn|tochter|kinder|femme|mari|fils|fille|enfants|espos[oa]|marido|hij[oa]s?",
        "妻|丈夫|儿子|女儿|孩子|息子|娘|子供",
    ),
    "reply": _cue(
        r"(?:answers?|repl(?:y|ies)|resp[uoó]\w+)(?! to (?!me))|spelling|explanations?|antwort\w*|répon\w+",
        "回答|回复|答え|返答|返事",
    ),
    "pointer": _cue(
        r"this|these|those|that|thats|it|its|them|here|there|das|dies\w*|ça|ce|cet|cette|cest|est[eo]|es[eo]",
        "这|那|この|その|これ|それ",
    ),
    "moment": _cue(
        r"now|just|still|again|already|yet|today|gerade|noch|heute|encore|aujourdhui|todavía|hoy|ahora",
        "一下|刚|还是|今天|まだ|今日",
    ),
    "guess": _cue(
        r"think|guess|wonder|maybe|perhaps|probably|seems?|suspect|assume|sure|hope|bet|might|could|would"
        r"|glaube|denke|vielleicht|pense|crois|creo|quizás?",
        "觉得|可能|也许|思い|かも",
    ),
    "wish": _cue(
        r"lets|let us|should|shouldnt|needs?|want|wanted|(?:id|would) like|möchte|brauche|sollten?|voudrais"
        r"|jaimerais|besoin|quiero|necesito|gustaría",
        "帮我|需要|我想|たいです",
    ),
    "fault": _cue(
        r"errors?|bugs?|fail\w*|fix\w*|broken?|crash\w*|issues?|problems?|wrong|fehler\w*|erreur|problème|problema",
        "错|问题|失败|エラー|バグ|失敗",
    ),
    "asks": Pattern(r"\?|^(?:what|whats|who|which|where|why|how)\b"),
    "other": _cue(r"he|she|his|her|hes|shes|they|theyre"),
    "amount": Pattern(r"[$€£%]|\b0 (?:percent|dollars|euros|times)\b"),
    "you": _cue(r"you|your|youre|u"),
}


def features(sentence: str) -> set[str]:
    """Words, pairs of neighbouring words, cues and pairs of cues."""
    text = _words(sentence)
    tokens = ["^", *_TOKEN.findall(text), "$"]
    cues = [f"<{name}>" for name, cue in _CUES.items() if cue.search(text)]
    if not {"<self>", "<group>"} & set(cues):
        cues.append("<impersonal>")
    if _CODE.search(sentence):
        cues.append("<code>")
    return {*tokens[1:-1], *map(" ".join, pairwise(tokens)), *cues, *map("".join, combinations(cues, 2))}


def announced(sentence: str) -> bool:
    """Whether the person says outright that it is meant to last, or how things stand."""
    text = _words(sentence)
    return bool(_ANNOUNCED.search(text) or _SETTLED.search(text))


def reproaches(sentence: str) -> bool:
    return bool(_REPROACH.search(_words(sentence)))


def at_hand(sentence: str) -> bool:
    return bool(_AT_HAND.search(_words(sentence)))


def is_taste(sentence: str) -> bool:
    return bool(_TASTE.search(_words(sentence)))


def speaks_of_each(sentence: str) -> bool:
    return bool(_EACH.search(_words(sentence)))


def is_technical(text: str) -> bool:
    text = text[:_GLANCE]
    return bool(_SOFTWARE.search(_words(text)) or _CODE.search(text))


def _words(sentence: str) -> str:
    return re.sub(r"\d+", "0", _MENTION.sub("`", normalise(sentence)).replace("'", ""))
